package live

import "context"

// A process is one of this user's, as the system shows it.
type process struct {
	pid, parent int
	// started only compares with that of other processes.
	started int64
	args    []string
	// terminal is set if it has a controlling one.
	terminal bool
}

// ProcessSession is a session that is open for as long as the process with this id lives.
func ProcessSession(pid int, wake func(context.Context) error) Session {
	first, _ := inspect(pid)
	return Session{Wake: wake, Open: func() bool {
		p, ok := inspect(pid)
		return ok && p.started == first.started
	}}
}
