package agents

import (
	"sync"
	"time"
)

const (
	failuresBeforeRest = 3
	firstRest          = time.Minute
	longestRest        = 16 * time.Minute
)

// rests keeps an agent that fails again and again from failing every thread that is waiting for it.
// Its turns stay unclaimed meanwhile, which costs them no attempt and no time.
type rests struct {
	mu     sync.Mutex
	agents map[string]rest
}

type rest struct {
	failures int
	until    time.Time
}

func (r *rests) note(agent string, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !failed {
		delete(r.agents, agent)
		return
	}
	if r.agents == nil {
		r.agents = map[string]rest{}
	}
	next := rest{failures: r.agents[agent].failures + 1}
	if beyond := next.failures - failuresBeforeRest; beyond >= 0 {
		next.until = time.Now().Add(min(firstRest<<min(beyond, 10), longestRest))
	}
	r.agents[agent] = next
}

func (r *rests) remaining(agent string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(0, time.Until(r.agents[agent].until))
}
