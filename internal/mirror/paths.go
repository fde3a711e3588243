package mirror

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// longestStem leaves room in a file's name for what rota adds to it.
const longestStem = 200

func isThreadName(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && name[0] != '.' && name[0] != '_' && len(name) <= 255 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) })
}

// usualName returns the name that a thread's file gets unless another file has taken it.
func usualName(s *threads.State) string {
	if isThreadName(s.File) {
		return s.File
	}
	return FileName(s.Created, cmp.Or(Slug(s.Subject), s.ID))
}

// FileName is the name of a thread's or a session note's file.
func FileName(at time.Time, slug string) string {
	return at.UTC().Format("2006-01-02-1504-") + slug + ".md"
}

// Slug is the part of a file's name that comes from a subject. It may be empty.
func Slug(subject string) string {
	words := strings.FieldsFunc(strings.ToLower(subject), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slug := []rune(strings.Join(words, "-"))
	return strings.TrimRight(string(slug[:min(len(slug), 50)]), "-")
}

// ThreadPath returns where a thread's file is, or would usually be, from the project's root.
func (m *Mirror) ThreadPath(s *threads.State) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.threadPath(m.loadState(), s)
}

func (m *Mirror) threadPath(known *state, s *threads.State) string {
	if file := known.Threads[s.ID]; file != nil {
		return path.Join(m.ThreadsDir, file.Name)
	}
	return path.Join(m.ThreadsDir, usualName(s))
}

// ThreadAt returns the id of the thread whose file has this name or path, or "".
func (m *Mirror) ThreadAt(file string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loadState().threadAt(filepath.Base(file))
}

func (m *Mirror) locate(known *state, e *events.Event) {
	switch {
	case e.State != nil:
		e.Path = m.threadPath(known, e.State)
	case e.Tag != "":
		e.Path = path.Join(projects.Dir, notesDir, e.Tag+".md")
	default:
		e.Path = path.Join(projects.Dir, sessionsDir, e.File)
	}
}
