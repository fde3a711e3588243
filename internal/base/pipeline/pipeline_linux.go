package pipeline

import "github.com/rota-agents/rota/internal/base/proc"

func pipeWriter(own lineage, table []proc.Process) Writer {
	pipe := proc.OwnDescriptor(0).Target()
	var holders []proc.Process
	for _, p := range table {
		if writesTo(p, pipe) {
			holders = append(holders, p)
		}
	}
	return judgeHolders(own, holders)
}

// judgeHolders decides what to expect of a pipe, given the processes that hold its write end.
func judgeHolders(own lineage, holders []proc.Process) Writer {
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

func writesTo(p proc.Process, pipe string) bool {
	for _, d := range p.Descriptors() {
		if d.Target() == pipe && d.Writable() {
			return true
		}
	}
	return false
}
