package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/keeper"
)

// standingContext is what an agent is shown at each turn besides the thread.
func (a *App) standingContext(ctx context.Context, tags []string, turn agents.Assignment) (string, error) {
	handoff, err := a.Handover(ctx, turn)
	if err != nil {
		return "", err
	}
	notes, err := a.KeeperContext(ctx, tags)
	return paragraphs(notes, handoff), err
}

// KeeperContext is the section that an agent's keeper_tags give it.
func (a *App) KeeperContext(ctx context.Context, tags []string) (string, error) {
	if len(tags) == 0 {
		return "", nil
	}
	lasting, err := a.Lasting(ctx)
	if err != nil {
		return "", err
	}
	notes, err := lasting.Notes.Pull(ctx, tags...)
	if err != nil {
		return "", err
	}
	if missing := missingTags(tags, notes); len(missing) > 0 {
		a.warnOnce("keeper_tags: there is no note under " + hashed(missing))
	}
	text, cut := keeperSection(notes)
	if len(cut) > 0 {
		a.warnOnce(fmt.Sprintf("keeper_tags bring more than %d bytes, so the agent gets only part or none of %.300s", mostInjected, hashed(cut)))
	}
	return text, nil
}

func missingTags(tags []string, notes []keeper.Note) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		tag, _ = keeper.ParseTag(tag)
		return slices.ContainsFunc(notes, func(n keeper.Note) bool { return strings.HasPrefix(n.Tag+"/", tag+"/") })
	})
}

func hashed(tags []string) string {
	return strings.ReplaceAll("#"+strings.Join(tags, ", #"), "##", "#")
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
	if text = keeperHeading + keeper.Brief(notes); len(text) <= mostInjected {
		return text, nil
	}
	const roomForNotice = 500
	room, used := mostInjected-roomForNotice, len(keeperHeading)
	for i, note := range notes {
		if used += len(keeper.Brief(notes[i : i+1])); used > room {
			cut = append(cut, note.Tag)
		}
		used += len(keeper.Separator)
	}
	named := hashed(cut)
	if len(named) > 300 {
		named = named[:strings.LastIndex(named[:300], ", ")] + fmt.Sprintf(" and others, %d in all", len(cut))
	}
	return clip.Head(text, room) + "\n\n[Cut here, at the limit of 5 KB. Missing in whole or in part: " + named + ". keeper_read has the full text.]", cut
}

func (a *App) warnOnce(message string) {
	if _, said := a.warned.LoadOrStore(message, true); !said {
		a.Warn(message)
	}
}
