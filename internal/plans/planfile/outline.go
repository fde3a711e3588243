package planfile

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/internal/base/clip"
)

// An outline is the headings and the plain bullets under which the line that is being read stands.
type outline struct {
	headings [6]entry
	bullets  []entry
}

// An entry is one heading or bullet.
type entry struct {
	// words are for the agent to read, and gist is for a key. Either is empty where the entry tells it nothing.
	words, gist string
	indent      int
}

// Some headings say nothing of the work, or only when it is due. A task that moves between them is the same task.
var (
	emptyHeadings = []string{"tasks", "todo", "to do", "implementation steps"}
	stageHeadings = []string{"backlog", "plan", "now", "next", "later", "doing", "in progress", "done"}
)

func newEntry(words string) entry {
	// People add ticks and stars to a heading as the work goes on.
	gist := strings.Join(strings.FieldsFunc(fold(words), isDecoration), " ")
	switch {
	case slices.Contains(emptyHeadings, gist):
		return entry{}
	case slices.Contains(stageHeadings, gist):
		return entry{words: words}
	}
	return entry{words: words, gist: gist}
}

// isDecoration leaves + and #, which tell C from C++ and C#.
func isDecoration(r rune) bool {
	if unicode.Is(unicode.Variation_Selector, r) {
		return true
	}
	return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && r != '+' && r != '#'
}

func (o *outline) takeHeading(level int, words string, isTitle bool) {
	heading := newEntry(words)
	if isTitle {
		// The plan has the title, so no task repeats it.
		heading.words = ""
	}
	o.headings[level-1] = heading
	clear(o.headings[level:])
	o.bullets = nil
}

// takeLine takes a line of text that is no part of a task.
func (o *outline) takeLine(l line) {
	const deepest = 6
	o.closeBullets(l.indent)
	if l.bullet && l.box == nil && len(o.bullets) < deepest {
		bullet := newEntry(shortened(l.text[len(bulletStart().FindString(l.text)):]))
		bullet.indent = l.indent
		o.bullets = append(o.bullets, bullet)
	}
}

func (o *outline) closeBullets(indent int) {
	o.bullets = slices.DeleteFunc(o.bullets, func(bullet entry) bool { return indent < bullet.indent+2 })
}

// above returns the words and the gists of what a task with this indent stands under.
func (o *outline) above(indent int) (section, context string) {
	o.closeBullets(indent)
	var words, gists []string
	for _, e := range slices.Concat(o.headings[:], o.bullets) {
		if e.words != "" {
			words = append(words, e.words)
		}
		if e.gist != "" {
			gists = append(gists, e.gist)
		}
	}
	return strings.Join(words, " > "), strings.Join(gists, " > ")
}

// shortened bounds a heading, which is repeated in each task under it.
func shortened(words string) string {
	const longest = 200
	return clip.Ellipsis(oneLine(words), longest)
}
