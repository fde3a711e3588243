package agents

import (
	"context"
	"sync"
	"time"
)

const (
	failuresBeforeCooldown = 3
	firstCooldown          = time.Minute
	longestCooldown        = 16 * time.Minute
)

// cooldowns delays the turns of an agent that fails again and again, so that it does not fail every thread
// that waits for it. The turns stay unclaimed meanwhile, which costs them no attempt and no time.
type cooldowns struct {
	mu     sync.Mutex
	agents map[string]cooldown
	// ended is closed when a cooldown is ended early. It is nil while nobody waits.
	ended chan struct{}
}

type cooldown struct {
	failures int
	until    time.Time
}

func (c *cooldowns) record(agent string, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !failed {
		delete(c.agents, agent)
		return
	}
	if c.agents == nil {
		c.agents = map[string]cooldown{}
	}
	next := cooldown{failures: c.agents[agent].failures + 1}
	if beyond := next.failures - failuresBeforeCooldown; beyond >= 0 {
		next.until = time.Now().Add(min(firstCooldown<<min(beyond, 10), longestCooldown))
	}
	c.agents[agent] = next
}

func (c *cooldowns) remaining(agent string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(0, time.Until(c.agents[agent].until))
}

// end forgets an agent's failures, and lets its turns start at once.
func (c *cooldowns) end(agent string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.agents, agent)
	if c.ended != nil {
		close(c.ended)
		c.ended = nil
	}
}

// await returns once the agent's cooldown is over.
func (c *cooldowns) await(ctx context.Context, agent string) error {
	for {
		ended := c.nextEnd()
		left := c.remaining(agent)
		if left == 0 {
			return nil
		}
		select {
		case <-time.After(left):
			return nil
		case <-ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *cooldowns) nextEnd() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended == nil {
		c.ended = make(chan struct{})
	}
	return c.ended
}
