package gitcmd

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/rota-agents/rota/internal/base/paths"
)

// Composed returns the other name under which git may track a file. A Mac's disk can hold an accent as a
// character of its own, which git there joins to its letter, by the setting core.precomposeUnicode.
func Composed(name string) string { return norm.NFC.String(name) }

// Namer returns a function that gives the name which the user's git would record for a path from top, by the
// settings of the repository at dir. Git itself leaves a path as it is if it reads it from its input.
func Namer(dir, top string) func(name string) string {
	composes := sync.OnceValue(func() bool {
		value, _ := Ask(dir, os.Environ(), "config", "--type=bool", "core.precomposeUnicode")
		return value == "true"
	})
	return func(name string) string {
		composed := Composed(name)
		if composed == name || !composes() {
			return name
		}
		// The setting may have come from a Mac to a disk that tells the two names apart.
		if paths.Exists(filepath.Join(top, name)) != paths.Exists(filepath.Join(top, composed)) {
			return name
		}
		return composed
	}
}
