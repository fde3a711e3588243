package importer

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"
)

// GromeName is what grome calls the project in root.
func GromeName(root string) string {
	var config struct{ ProjectName string }
	var manifest struct{ Name string }
	// grome too goes on to the next of these if one cannot be read.
	_ = readJSON(filepath.Join(root, ".grome", "config.json"), &config)
	_ = readJSON(filepath.Join(root, "package.json"), &manifest)
	return cmp.Or(config.ProjectName, manifest.Name, filepath.Base(root))
}

// A SessionNote is a handoff that an agent wrote under grome.
type SessionNote struct {
	Name, Text string
	Written    time.Time
}

// ReadSessionNote dates a note by its name if that is earlier than the file, which may be a copy.
func ReadSessionNote(path string) (SessionNote, error) {
	text, err := ReadText(path)
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("it is empty")
	}
	// rota passes over names that start so.
	name := strings.TrimLeft(filepath.Base(path), "._")
	note := SessionNote{Name: strings.TrimSuffix(name, filepath.Ext(name)) + ".md", Text: text, Written: modified(path)}
	for _, layout := range []string{"2006-01-02-1504", time.DateOnly} {
		if named, err := time.Parse(layout, name[:min(len(name), len(layout))]); err == nil {
			if named.Before(note.Written) {
				note.Written = named
			}
			break
		}
	}
	return note, err
}
