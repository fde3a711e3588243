package agents

import (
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
