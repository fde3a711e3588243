package proc

import (
	"sync"
	"time"
)

// A Tracker lists the processes of a running [Command]. Its zero value is ready, and is safe for concurrent use.
// On macOS it misses a process that has left both its parent and its session.
type Tracker struct {
	mu   sync.Mutex
	tree *processTree
}

// An Identity tells a process from any later one with the same id.
type Identity struct {
	pid     int
	started time.Duration
}

// Processes returns the program and its living descendants. It returns nothing unless the program is running.
func (c *Tracker) Processes() (living []Identity) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree == nil {
		return nil
	}
	for _, p := range c.tree.members() {
		if !p.zombie {
			living = append(living, Identity{pid: p.PID, started: p.Started})
		}
	}
	return living
}

func (c *Tracker) follow(f *processTree) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.tree = f
	}
}
