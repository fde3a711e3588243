// Package pipeline tells what is at the other ends of this process's standard streams.
//
// [StdinWriter] tells a slow command before a pipe from a stdin that was merely left open. Linux
// shows in /proc which process holds which pipe. macOS shows only the process table, so there the
// answer is a guess from process groups.
package pipeline

import (
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/proc"
)

// headStart is how long before this process another may have started, and still be part of the same command.
const headStart = 5 * time.Second

// A Kind says whether input is to be expected from a [Writer].
type Kind int

const (
	// LeftOpen is an ancestor, a long-lived process, or the other end of anything but a pipe.
	// It may never write, and never close.
	LeftOpen Kind = iota
	// SameCommand is a program that started together with this process.
	SameCommand
	// Unseen is a process of another user, or in another pid namespace.
	Unseen
)

// A Writer is whoever holds the write end of stdin.
type Writer struct {
	Kind Kind
	// Program is the writer's name, and is set only for [SameCommand].
	Program string
}

// StdinWriter returns who holds the write end of stdin. It reads the whole process table.
// A pipe that nobody holds any more looks like one whose writer is [Unseen].
func StdinWriter() Writer {
	if fileType(os.Stdin) != fs.ModeNamedPipe {
		return Writer{Kind: LeftOpen}
	}
	table := proc.Table()
	own := lineageOf(os.Getpid(), table)
	if len(own) == 0 {
		return Writer{Kind: Unseen}
	}
	return pipeWriter(own, table)
}

func fileType(file *os.File) fs.FileMode {
	info, err := file.Stat()
	if err != nil {
		return fs.ModeIrregular
	}
	return info.Mode().Type()
}

// A lineage is a process followed by its ancestors, nearest first.
type lineage []proc.Process

// lineageOf follows parents for as long as they are in table. It is empty if pid is not.
func lineageOf(pid int, table []proc.Process) lineage {
	var found lineage
	// The table is not read in one instant, so an id that was reused could close a circle.
	for !found.has(pid) {
		i := slices.IndexFunc(table, func(p proc.Process) bool { return p.PID == pid })
		if i < 0 {
			break
		}
		found = append(found, table[i])
		pid = table[i].Parent
	}
	return found
}

func (l lineage) has(pid int) bool {
	return slices.ContainsFunc(l, func(p proc.Process) bool { return p.PID == pid })
}

// startedWith reports whether p is young enough to be part of the command that started self.
func startedWith(p, self proc.Process) bool {
	return p.Started >= self.Started-headStart
}
