package agents

import (
	"context"
	"log/slog"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Roster supplies a worker's agents. Its methods are called concurrently.
type Roster interface {
	// Serves reports whether the worker should claim this agent's turns in threads that nobody holds.
	Serves(agent threads.Agent) bool
	// Staff prepares the agent for one attempt at a turn, and returns it. An error fails the attempt.
	Staff(ctx context.Context, a Assignment) (Agent, error)
}

// An Assignment is one attempt at a turn.
type Assignment struct {
	Floor *threads.Floor
	// Session is the id of the member's transcript in this thread.
	Session string
	// Env holds the variables that tell a child process which turn it runs in.
	// LastingEnv does so for a process that outlasts the turn.
	Env, LastingEnv []string
	// Notify shows a line to whoever watches the thread.
	Notify func(string)
}

// An Agent is all that a worker needs for one attempt at a turn: the runner, its tools and what it is told.
// Only Runner is required.
type Agent struct {
	Runner runners.Runner
	// Tools defaults to none, and Gate to one that refuses everything.
	Tools runners.Tools
	Gate  runners.Gate
	// MCP, if set, is how a vendor CLI can reach Tools.
	MCP *runners.MCPServer
	// Env has more NAME=value pairs for the runner's processes. They must be the same in each turn of a session.
	Env []string
	// ReadOnly tells the agent that it cannot change anything. Enforcing that is up to Runner and Tools.
	ReadOnly bool
	// Instructions follow the briefing in the system prompt. In a solo thread they are all of it.
	Instructions string
	// Context is background, such as notes, that may change between turns. The agent always has the latest.
	Context string
	// Material follows the unseen turns in this one prompt.
	Material string
	// Before is the files as the agent finds them. ShowsChanges says that Material holds their diff since the thread began.
	Before       []threads.Observation
	ShowsChanges bool
	// Signals, if set, is called with each text of the runner's. It returns the closing lines, such as
	// "VERDICT: approve", that the agent has given through a tool since the last call.
	Signals func(text string) string
	// Price, if set, gives the cost of usage that the runner reports without one, or nil.
	// The model is the one that the runner has named, if it has.
	Price func(model string, used runners.Usage) *float64
	// GuessPrice, if set, gives what counts against a limit on cost where Price has no answer, or nil.
	GuessPrice func(model string, used runners.Usage) *float64
	// Secrets are kept out of the agent's progress and its stored prompts, as keys of known formats always are.
	Secrets []string
	// Log, if set, gets diagnostics: names, sizes and outcomes, but not what was said.
	Log *slog.Logger
	// Release, if set, is called when Runner has returned, before the reply is committed.
	// It says what the turn has done to the checkout.
	Release func() threads.Effects
	// Inspect, if set, is called after Release. An error fails the attempt in spite of its reply.
	Inspect func() error
}

// Runners is a [Roster] of agents without tools, by name.
type Runners map[string]runners.Runner

// Serves reports whether there is a runner under the agent's name.
func (r Runners) Serves(agent threads.Agent) bool { return r[agent.Name] != nil }

// Staff returns the runner under the agent's name.
func (r Runners) Staff(_ context.Context, a Assignment) (Agent, error) {
	if !r.Serves(a.Floor.Actor) {
		return Agent{}, runners.Failf(runners.FailInvalid, "this worker has no runner called %s", a.Floor.Actor.Name)
	}
	return Agent{Runner: r[a.Floor.Actor.Name]}, nil
}
