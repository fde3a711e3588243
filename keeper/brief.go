package keeper

import (
	"fmt"
	"strings"
)

// Brief joins notes into one text, each under its tag.
func Brief(notes []Note) string {
	sections := make([]string, len(notes))
	for i, note := range notes {
		sections[i] = heading(note) + note.Content
	}
	return strings.Join(sections, Separator)
}

func heading(note Note) string { return "## #" + note.Tag + "\n\n" }

// BriefWithin is [Brief] in at most limit bytes. What does not fit is cut from the end, and a last
// line names the notes that lost text. It is empty if not even that line fits.
func BriefWithin(notes []Note, limit int) string {
	whole := Brief(notes)
	if len(whole) <= limit {
		return whole
	}
	kept, notice, start := 0, "", 0
	for i, note := range notes {
		next := cutNotice(notes[i:], limit)
		room := limit - len(next)
		previousEnd, body := max(0, start-len(Separator)), start+len(heading(note))
		if previousEnd > room {
			break
		}
		if kept, notice = previousEnd, next; room > body {
			kept = min(room, body+len(note.Content)-1)
		}
		start = body + len(note.Content) + len(Separator)
	}
	// The cut may fall inside a character.
	return strings.TrimSpace(strings.ToValidUTF8(whole[:kept], "") + notice)
}

// cutNotice names as many notes as fit in a quarter of the limit, and counts the others.
func cutNotice(cut []Note, limit int) string {
	list, named := "#"+cut[0].Tag, 1
	for ; named < len(cut) && len(list)+len(cut[named].Tag) < limit/4; named++ {
		list += ", #" + cut[named].Tag
	}
	if named < len(cut) {
		list += fmt.Sprintf(" and %d more", len(cut)-named)
	}
	return fmt.Sprintf("\n\n[Cut at %d bytes. Incomplete or left out: %s]", limit, list)
}
