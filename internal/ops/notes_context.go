package ops

import (
	"context"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/keeper"
)

// NotesContext returns the section that an agent's keeper_tags give it. It calls openNotes only if there are tags.
func NotesContext(ctx context.Context, tags []string, openNotes func(context.Context) (*Notes, error), warn func(string)) (string, error) {
	if len(tags) == 0 {
		return "", nil
	}
	store, err := openNotes(ctx)
	if err != nil {
		return "", err
	}
	notes, err := store.Pull(ctx, tags...)
	if err != nil {
		return "", err
	}
	if missing := missingTags(tags, notes); len(missing) > 0 {
		warn("keeper_tags: there is no note under " + Hashtags(missing))
	}
	text, cut := keeperSection(notes)
	if len(cut) > 0 {
		warn(fmt.Sprintf("keeper_tags bring more than %d bytes, so the agent gets only part or none of %.300s", mostInjected, Hashtags(cut)))
	}
	return text, nil
}

const (
	mostInjected  = 5000
	keeperHeading = "# Keeper Context\n\nThe user keeps these notes for you.\n\n"
)

// keeperSection also returns the tags that did not fit whole.
func keeperSection(notes []keeper.Note) (text string, cut []string) {
	if len(notes) == 0 {
		return "", nil
	}
	text = keeperHeading + keeper.Brief(notes)
	if len(text) <= mostInjected {
		return text, nil
	}
	const roomForNotice = 500
	room := mostInjected - roomForNotice
	used := len(keeperHeading)
	for i, note := range notes {
		used += len(keeper.Brief(notes[i : i+1]))
		if used > room {
			cut = append(cut, note.Tag)
		}
		used += len(keeper.Separator)
	}
	named := Hashtags(cut)
	if len(named) > 300 {
		named = named[:strings.LastIndex(named[:300], ", ")] + fmt.Sprintf(" and others, %d in all", len(cut))
	}
	return clip.Head(text, room) + "\n\n[Cut here, at the limit of 5 KB. Missing in whole or in part: " + named + ". keeper_read has the full text.]", cut
}
