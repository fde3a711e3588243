package mirror

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/rota-agents/rota/internal/events"
	"github.com/rota-agents/rota/internal/projects"
	"github.com/rota-agents/rota/threads"
)

const (
	stateFile    = "mirror.json"
	stateVersion = 1
)

// A state saves a pass from reading what has not changed. Without it, files and turns are matched afresh.
type state struct {
	origin
	// Cursor is the last record on the bus that the files and the inbox reflect. It is nil at first.
	Cursor  *uint64                `json:"cursor"`
	Threads map[string]*threadFile `json:"threads"`
	Retired []retired              `json:"retired,omitempty"`

	// stamp is that of the file when it was read or written.
	stamp stamp
}

// An origin is what a state is good for.
type origin struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	Store   int64  `json:"store"`
	Dir     string `json:"dir"`
}

// A threadFile is a thread's file as the last pass left it.
type threadFile struct {
	Name string `json:"name"`
	// Stamp is zero if the file may hold something that has not been taken in.
	Stamp stamp `json:"stamp,omitzero"`
	// Behind is set while the bus may have something that the file lacks.
	Behind bool `json:"behind,omitempty"`
	// Through is the last turn that has been put into it.
	Through int `json:"through"`
	// Tail is the turn that stood last when all was taken in. Text added there continues a turn,
	// and text added further up is an edit of history.
	Tail int `json:"tail,omitempty"`
	// Rough is set if it ends in such a way that a turn cannot simply be appended.
	Rough bool `json:"rough,omitempty"`
	// Status and Ticks are what the file showed, which tells its changes from those on the bus.
	Status threads.Status `json:"status,omitempty"`
	Ticks  threads.Ticks  `json:"ticks,omitempty"`
	// Edited lists the turns whose text somebody has changed, and has been warned of.
	Edited []int `json:"edited,omitempty"`
	Row    row   `json:"row"`
}

// loadState makes m.state the file's, unless it is already. The caller holds the mutex.
func (m *Mirror) loadState() *state {
	name := filepath.Join(m.Root, projects.Dir, runtimeDir, stateFile)
	info, err := os.Lstat(name)
	if err == nil && m.state != nil && m.state.stamp == stampOf(info) {
		return m.state
	}
	if m.state = (&state{}); err == nil && info.Mode().IsRegular() {
		if data, _ := os.ReadFile(name); json.Unmarshal(data, m.state) != nil || !m.state.valid() {
			m.state = &state{}
		}
		m.state.stamp = stampOf(info)
	}
	return m.state
}

func (s *state) valid() bool {
	for _, file := range s.Threads {
		if file == nil || !isThreadName(file.Name) {
			return false
		}
	}
	return s.Version == stateVersion && s.Threads != nil
}

func isThreadName(name string) bool {
	return strings.EqualFold(path.Ext(name), ".md") && name[0] != '.' && name[0] != '_' && len(name) <= 255 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || unicode.IsControl(r) })
}

// usualName is the name of a thread's file, unless another has that.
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
	for id, known := range m.loadState().Threads {
		if known.Name == filepath.Base(file) {
			return id
		}
	}
	return ""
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
