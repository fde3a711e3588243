package proc

import (
	"sync"
	"time"
)

// A Census lists what a running [Command] consists of. Its zero value is ready, and is safe for concurrent use.
// On macOS it misses a process that has left both its parent and its session.
type Census struct {
	mu     sync.Mutex
	family *family
}

// A Member is a process, told apart from any later one with the same id.
type Member struct {
	pid     int
	started time.Duration
}

// Take returns the program and its living descendants, and nothing unless it is running.
func (c *Census) Take() (living []Member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.family == nil {
		return nil
	}
	for _, p := range c.family.members() {
		if !p.zombie {
			living = append(living, Member{pid: p.PID, started: p.Started})
		}
	}
	return living
}

func (c *Census) follow(f *family) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.family = f
	}
}
