package acp

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/rota-agents/rota/internal/base/bounded"
)

// recordPatience bounds the wait for a CLI's own record of a turn.
const recordPatience = 30 * time.Second

// isPlainID reports whether a session's id is safe in a query and in a path.
func isPlainID(id string) bool { return regexp.MustCompile(`^[\w-]+$`).MatchString(id) }

// A follower reads a file of lines to which a CLI goes on adding. It holds how much of each it has seen.
type follower map[string]int64

// skip passes over the file's present content, so that only later lines are read.
func (f follower) skip(path string) {
	if info, err := os.Stat(path); err == nil {
		f[path] = info.Size()
	}
}

// newLines returns the whole lines that have been added. A file that is not there yet has none.
func (f follower) newLines(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, f[path], bounded.Large))
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	f[path] += int64(len(text))
	return text
}

// lastBytes returns the end of a record that may be long, and nothing if it cannot be read.
func lastBytes(path string) []byte {
	const most = 16 << 20
	tail := follower{}
	tail.skip(path)
	tail[path] = max(0, tail[path]-most)
	return tail.newLines(path)
}

// regularFileText is empty for what cannot be read, and for a pipe or a device, which might never end.
func regularFileText(path string) string {
	text, _ := bounded.ReadFile(path, bounded.Large)
	return string(text)
}
