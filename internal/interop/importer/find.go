// Package importer finds and reads what grome, gro and groove's Keeper left in files. It stores nothing.
package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
)

// Sources are the paths of what can be imported.
type Sources struct {
	// Threads and SessionNotes are grome's files.
	Threads, SessionNotes []string
	// Sessions and Keepers are folders, of gro and of groove.
	Sessions, Keepers []string
	// Failures are the folders that could not be searched.
	Failures []Failure
}

// A Failure is something that was not imported.
type Failure struct {
	Path  string `json:"path"`
	Cause string `json:"cause"`
}

// Failed names the file only once.
func Failed(path string, err error) Failure {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		path = pathErr.Path
		err = pathErr.Err
	}
	return Failure{Path: path, Cause: err.Error()}
}

const (
	groMessages = "messages.json"
	groMeta     = "meta.json"
	keeperIndex = "index.json"
)

// Find returns what is at path, which may be a project, a tool's own folder, a part of that, or one file.
func Find(path string) (Sources, error) {
	var s Sources
	info, err := os.Stat(path)
	if err != nil {
		failure := Failed(path, err)
		return s, fmt.Errorf("%s: %s", failure.Path, failure.Cause)
	}
	// Folders are known by their names, which "." does not show.
	full, err := filepath.Abs(path)
	if err != nil {
		return s, err
	}
	if (info.IsDir() && (s.addProject(path) || s.addFolder(path, filepath.Base(full)))) || (!info.IsDir() && s.addFile(path, filepath.Base(filepath.Dir(full)))) {
		return s, nil
	}
	return s, fmt.Errorf("%s holds nothing that rota can import: give a project with .grome, .gro or .groove, a folder in one of those, or a thread's file", path)
}

func (s *Sources) addProject(root string) (found bool) {
	for _, name := range []string{".grome", ".gro", ".groove"} {
		if dir := filepath.Join(root, name); paths.IsDir(dir) {
			found = s.addFolder(dir, name) || found
		}
	}
	return found
}

// addFolder goes by more than a subfolder's name, since any project may have one called threads or context.
func (s *Sources) addFolder(dir, name string) bool {
	in := func(names ...string) string { return filepath.Join(append([]string{dir}, names...)...) }
	switch {
	case name == ".grome" || paths.Exists(in("connections.json")) || paths.Exists(in("threads", "_index.md")):
		s.Threads = append(s.Threads, s.markdownIn(in("threads"))...)
		s.SessionNotes = append(s.SessionNotes, s.notesIn(in("sessions"))...)
	case name == ".gro" || holdsSessions(in("context")):
		s.addSessions(in("context"))
	case name == ".groove" || paths.Exists(in("keeper", keeperIndex)):
		if paths.Exists(in("keeper")) {
			s.Keepers = append(s.Keepers, in("keeper"))
		}
	case paths.Exists(in(groMessages)):
		s.Sessions = append(s.Sessions, dir)
	case holdsSessions(dir):
		s.addSessions(dir)
	case name == "keeper" || isKeeperIndex(in(keeperIndex)):
		s.Keepers = append(s.Keepers, dir)
	case name == "sessions":
		s.SessionNotes = s.notesIn(dir)
	default:
		s.Threads = s.markdownIn(dir)
		return name == "threads" || paths.Exists(in("_index.md")) || len(s.Failures) > 0 ||
			slices.ContainsFunc(s.Threads, func(path string) bool { return titled(path, "thread") })
	}
	return true
}

func (s *Sources) addFile(path, folder string) bool {
	switch name := strings.ToLower(filepath.Base(path)); {
	case name == groMessages || name == groMeta:
		s.Sessions = []string{filepath.Dir(path)}
	case name == keeperIndex:
		s.Keepers = []string{filepath.Dir(path)}
	case filepath.Ext(name) != ".md":
		return false
	case folder == "sessions" || titled(path, "session"):
		s.SessionNotes = []string{path}
	default:
		s.Threads = []string{path}
	}
	return true
}

func (s *Sources) list(dir string) []os.DirEntry {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Failures = append(s.Failures, Failed(dir, err))
	}
	return entries
}

func (s *Sources) markdownIn(dir string) (paths []string) {
	for _, entry := range s.list(dir) {
		if name := entry.Name(); isMarkdown(name) && name[0] != '.' && !strings.EqualFold(name, "_index.md") {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// notesIn leaves out history.md, which is no handoff.
func (s *Sources) notesIn(dir string) []string {
	return slices.DeleteFunc(s.markdownIn(dir), func(path string) bool { return filepath.Base(path) == "history.md" })
}

func (s *Sources) addSessions(dir string) {
	for _, entry := range s.list(dir) {
		if path := filepath.Join(dir, entry.Name()); paths.IsDir(path) {
			s.Sessions = append(s.Sessions, path)
		}
	}
}

func holdsSessions(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return paths.Exists(filepath.Join(dir, e.Name(), groMessages)) && paths.Exists(filepath.Join(dir, e.Name(), groMeta))
	})
}

var titleWord = regexp.MustCompile(`(?m)^#\s+(\w+)`)

func titled(path, word string) bool {
	text, _ := ReadText(path)
	title := titleWord.FindStringSubmatch(text)
	return title != nil && strings.EqualFold(title[1], word)
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }
