package threadfile

import (
	"strings"
	"time"
	"unicode"
)

// A Heading starts a turn: "## project @ stamp [agent]".
type Heading struct {
	Project string
	// Stamp is the time as it was written. It never decides the order of turns.
	Stamp string
	// Agent may be empty.
	Agent string
}

// NewHeading is the heading that rota writes.
func NewHeading(project string, at time.Time, agent string) Heading {
	return Heading{Project: Name(project), Stamp: stamp(at), Agent: agent}
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// Name is a project's name as a file spells it: on one line, and without what would split a list.
func Name(project string) string { return oneLine(strings.ReplaceAll(project, ",", " ")) }

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func (h Heading) String() string {
	if h.Agent == "" {
		return "## " + h.Project + " @ " + h.Stamp
	}
	return "## " + h.Project + " @ " + h.Stamp + " [" + h.Agent + "]"
}

// parseHeading tells a turn's heading from prose such as "## Meet @ noon": it names a known
// project, or has a time that a program wrote, or has a time and an agent.
func parseHeading(line string, known func(project string) bool) (Heading, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(line, bom), "##")
	if !ok || (!strings.HasPrefix(rest, " ") && !strings.HasPrefix(rest, "\t")) {
		return Heading{}, false
	}
	h, ok := parseSignature(rest)
	if !ok || known(h.Project) {
		return h, ok
	}
	_, isTime := ParseTime(h.Stamp)
	return h, isTime && (h.Agent != "" || (strings.Contains(h.Stamp, ":") && !strings.Contains(h.Stamp, " ")))
}

func parseSignature(text string) (h Heading, ok bool) {
	text = oneLine(text)
	if open := strings.LastIndexByte(text, '['); open >= 0 && strings.HasSuffix(text, "]") {
		h.Agent = strings.TrimSpace(text[open+1 : len(text)-1])
		text = text[:open]
	}
	at := strings.LastIndexByte(text, '@')
	if at < 0 {
		return Heading{Project: strings.TrimSpace(text), Agent: h.Agent}, false
	}
	h.Project = strings.TrimSpace(text[:at])
	h.Stamp = strings.TrimSpace(text[at+1:])
	return h, h.Project != "" && h.Stamp != ""
}

// ParseTime reads the spellings of a time that leave no doubt about day and month.
// One without a zone is local.
func ParseTime(text string) (time.Time, bool) {
	if len(text) > 64 {
		return time.Time{}, false
	}
	text = strings.ToUpper(oneLine(strings.ReplaceAll(text, ",", " ")))
	if t, err := time.ParseInLocation(time.UnixDate, text, time.Local); err == nil {
		return t, true
	}
	dates := []string{"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "2.1.2006 ", "2 Jan 2006 ", "2 January 2006 ", "Jan 2 2006 ", "January 2 2006 ", "Mon 2 Jan 2006 ", "Mon Jan 2 2006 "}
	for _, date := range dates {
		if t, err := time.ParseInLocation(strings.TrimSpace(date), text, time.Local); err == nil {
			return t, true
		}
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04PM"} {
			for _, zone := range []string{"Z07:00", "", "Z0700", " Z07:00", " Z0700", " MST"} {
				if t, err := time.ParseInLocation(date+clock+zone, text, time.Local); err == nil {
					return t, true
				}
			}
		}
	}
	return time.Time{}, false
}
