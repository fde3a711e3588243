package live

import (
	"context"

	"github.com/rota-agents/rota/internal/base/proc"
)

// A process is a living process of this user's.
type process struct {
	proc.Process
	args []string
}

// findProcess reports false for a process that is gone, or is another user's.
func findProcess(pid int) (process, bool) {
	p, ok := proc.Find(pid)
	if !ok || !p.SameUser() {
		return process{}, false
	}
	return process{Process: p, args: p.Args()}, true
}

func userProcesses() []process {
	var all []process
	for _, p := range proc.Table() {
		if p.SameUser() {
			all = append(all, process{Process: p, args: p.Args()})
		}
	}
	return all
}

// ProcessSession is a session that is open for as long as the process with this id lives.
func ProcessSession(pid int, wake func(context.Context) error) Session {
	first, _ := findProcess(pid)
	return Session{Wake: wake, Open: func() bool {
		p, ok := findProcess(pid)
		return ok && p.Started == first.Started
	}}
}
