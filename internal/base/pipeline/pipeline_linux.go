package pipeline

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/rota-agents/rota/internal/base/proc"
)

const ownDescriptors = "/proc/self/fd"

func pipeWriter(own lineage, table []proc.Entry) Writer {
	pipe := target(filepath.Join(ownDescriptors, "0"))
	var holders []proc.Entry
	for _, p := range table {
		if writesTo(p.PID, pipe) {
			holders = append(holders, p)
		}
	}
	return judgeHolders(own, holders)
}

// judgeHolders decides what to expect of a pipe, given the processes that hold its write end.
func judgeHolders(own lineage, holders []proc.Entry) Writer {
	if len(holders) == 0 {
		return Writer{Kind: Unseen}
	}
	writer := Writer{Kind: LeftOpen}
	deepest := 0
	for _, holder := range holders {
		if own.has(holder.PID) {
			return Writer{Kind: LeftOpen}
		}
		// A child is judged by the holder that it inherited the pipe from. Otherwise each new
		// "sleep" of a long-lived loop would pass for part of this command.
		heirs := lineageOf(holder.PID, holders)
		origin := heirs[len(heirs)-1]
		// The deepest holder is the program at work, and those above it are shells and wrappers.
		if startedWith(origin, own[0]) && len(heirs) > deepest {
			deepest = len(heirs)
			writer = Writer{Kind: SameCommand, Program: holder.Name}
		}
	}
	return writer
}

func writesTo(pid int, pipe string) bool {
	for _, link := range descriptors(pid) {
		if target(link) == pipe && isForWriting(link) {
			return true
		}
	}
	return false
}

func descriptorsDir(pid int) string {
	return filepath.Join("/proc", strconv.Itoa(pid), "fd")
}

// descriptors returns the links in /proc to a process's open files, and none for another user's process.
func descriptors(pid int) []string {
	dir := descriptorsDir(pid)
	entries, _ := os.ReadDir(dir)
	var links []string
	for _, entry := range entries {
		links = append(links, filepath.Join(dir, entry.Name()))
	}
	return links
}

// target returns a descriptor's path, or a name such as "pipe:[42]" that both ends of a pipe share.
// It is empty if the descriptor cannot be read.
func target(link string) string {
	name, _ := os.Readlink(link)
	return name
}

// isForWriting reads how a descriptor was opened from the permissions of its link.
func isForWriting(link string) bool {
	info, err := os.Lstat(link)
	return err == nil && info.Mode()&0o200 != 0
}
