package clitest

import (
	"context"
	"slices"
	"sync"

	"github.com/rota-agents/rota/runners"
)

// Refusal is the reason that a [Gate] gives.
const Refusal = "The test's gate refuses this."

// A Gate records what it is asked.
type Gate struct {
	// Allows defaults to allowing everything.
	Allows func(runners.Permission) bool

	mu    sync.Mutex
	asked []runners.Permission
}

// Permit implements [runners.Gate].
func (g *Gate) Permit(_ context.Context, p runners.Permission) (runners.Decision, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.asked = append(g.asked, p)
	if g.Allows != nil && !g.Allows(p) {
		return runners.Decision{Reason: Refusal}, nil
	}
	return runners.Decision{Allow: true}, nil
}

// Asked returns the questions so far.
func (g *Gate) Asked() []runners.Permission {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.asked)
}
