package pipeline

import (
	"io/fs"
	"os"
	"slices"

	"github.com/rota-agents/rota/internal/base/proc"
)

func outputFiles() []string {
	var found sinks
	found.add(proc.OwnDescriptor(1))
	found.add(proc.OwnDescriptor(2))
	if len(found.pipes) == 0 {
		return found.files
	}
	readers := readersByStdin()
	// The list of pipes grows as they are followed.
	for i := 0; i < len(found.pipes); i++ {
		for _, reader := range readers[found.pipes[i]] {
			for _, link := range reader.Descriptors() {
				found.add(link)
			}
		}
	}
	return found.files
}

// sinks are the regular files and the pipes that output goes to.
type sinks struct {
	files, pipes []string
}

// add notes what a descriptor writes to, if that is a regular file or a pipe.
func (s *sinks) add(link proc.Descriptor) {
	if !link.Writable() {
		return
	}
	info, err := os.Stat(string(link))
	name := link.Target()
	if err != nil || name == "" {
		return
	}
	switch {
	case info.Mode().IsRegular() && isAt(info, name):
		s.files = append(s.files, name)
	case info.Mode().Type() == fs.ModeNamedPipe && !slices.Contains(s.pipes, name):
		s.pipes = append(s.pipes, name)
	}
}

// readersByStdin returns all processes but this one and its ancestors, by the target of their stdin.
func readersByStdin() map[string][]proc.Process {
	table := proc.Table()
	own := lineageOf(os.Getpid(), table)
	readers := map[string][]proc.Process{}
	for _, p := range table {
		if own.has(p.PID) {
			continue
		}
		stdin := p.Stdin().Target()
		readers[stdin] = append(readers[stdin], p)
	}
	return readers
}
