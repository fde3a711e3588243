package proc

import (
	"sync"
	"time"
)

// A Tracker lists what a running [Command] consists of. Its zero value is ready, and is safe for concurrent use.
// On macOS it misses a process that has left both its parent and its session.
type Tracker struct {
	mu          sync.Mutex
	processTree *processTree
}

// An Identity is a process, told apart from any later one with the same id.
type Identity struct {
	pid     int
	started time.Duration
}

// Processes returns the program and its living descendants. It returns nothing unless the program is running.
func (c *Tracker) Processes() (living []Identity) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.processTree == nil {
		return nil
	}
	for _, p := range c.processTree.members() {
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
		c.processTree = f
	}
}
