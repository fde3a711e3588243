package ops

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/rota-agents/rota/bus"
)

var (
	address = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:[a-z][a-z0-9+.-]*://|mailto:)\S+$`) })
	// placeInFile is a section or a line after a file's name, as in plan.md#goals or main.go:12.
	placeInFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:#[^/]*|(?::\d+)+(?:-\d+)?)$`) })
)

// findDocument returns a link as it is to be stored. A path is looked for from the project's root, and then from
// the working directory. Quotes around it and a full stop after it are dropped, unless they are part of the name.
func (n *Notes) findDocument(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return "", bus.ErrInvalid.With("there is nothing to link to: give a file's path or an address")
	}
	for _, document := range []string{typed, strings.Trim(strings.TrimRight(typed, ".,;!"), "\"'`")} {
		if address().MatchString(document) {
			return document, nil
		}
		for _, place := range []string{"", placeInFile().FindString(document)} {
			if file, found := n.findFile(strings.TrimSuffix(document, place)); found {
				return file + place, nil
			}
		}
	}
	return "", bus.ErrInvalid.With("there is no file %.200q to link to: give its path from the project's root, or an address such as https://example.com",
		n.store.As(ChatAuthor).Redact(typed))
}

func (n *Notes) findFile(name string) (stored string, found bool) {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		home, err := os.UserHomeDir()
		return name, err == nil && exists(filepath.Join(home, rest))
	}
	if name == "" || filepath.IsAbs(name) {
		return name, exists(name)
	}
	if exists(filepath.Join(n.files.Root, name)) {
		return name, true
	}
	absolute, absErr := filepath.Abs(name)
	relative, relErr := filepath.Rel(n.files.Root, absolute)
	return filepath.ToSlash(relative), absErr == nil && relErr == nil && filepath.IsLocal(relative) && exists(absolute)
}
