// Package runners defines what it takes to be an agent: a [Runner] is handed a prompt, a tool
// caller and a journal, and returns a reply. It knows nothing of threads or the bus.
//
// # Using a runner
//
// Create one with the New function of a package below this one: claude, codex, grok and acp run
// vendor CLIs and take [CLIOptions], native calls a model API itself, and script runs any program.
// Then hand it to package agents, which builds a [Turn] for each turn and calls [Runner.Run].
// Runners of vendor CLIs can share a [Pool], which keeps their processes between turns.
//
// # Writing a runner
//
// Implement [Runner], or wrap a function in [Func]. In each turn:
//
//  1. Read the briefing and the prompt from [Turn.System] and [Turn.Prompt].
//  2. Call [Meter.Admit] before each model call, and report its [Usage] to the [Bill] that you get.
//  3. Run rota's tools through [Tools]. Ask the [Gate] before running a tool of your own.
//  4. Store each [Message] in the [Journal], and show progress by passing an [Event] to [Turn.Emit].
//  5. Return the reply, or a [Failure], whose [FailureKind] says what went wrong.
//
// By default every prompt holds the whole thread. A runner that remembers earlier turns implements
// [Rememberer], and then gets only what it has not seen.
package runners

import (
	"context"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/retry"
	"github.com/rota-agents/rota/internal/domain/usage"
)

// Usage is what model calls consumed. A runner fills in these fields:
//
//	InputTokens, OutputTokens      int64    // the input includes the next two
//	CachedTokens, CacheWriteTokens int64
//	CostUSD                        *float64 // nil where no price is known
//	AtLeastUSD                     float64  // in a sum whose cost is nil, the part that is known
//	Billing                        string   // "subscription", "api_key", "cloud" or "gateway", if known
//
// Its method Tokens is the figure that limits are compared with, and Add sums two usages.
type Usage = usage.Usage

// Billing says how usage is paid for. It is the type of [Usage]'s field of that name.
type Billing = usage.Billing

// Approval says how much an agent may do without asking.
type Approval = approval.Mode

// The approval modes, from the strictest to the widest.
const (
	ReadOnly = approval.ReadOnly
	Ask      = approval.Ask
	AutoEdit = approval.AutoEdit
	FullAuto = approval.FullAuto
)

// A Runner takes turns for one agent.
type Runner interface {
	// Run takes one turn and returns the reply. It may be called for several turns at once.
	//
	// When ctx ends it stops, and returns an error once every process that it started is gone.
	// An error of the agent's own is a [*Failure]. Errors from the turn's Journal, Meter and
	// Tools end the turn and are returned with their identity kept.
	Run(ctx context.Context, turn Turn) (reply string, err error)
}

// Func makes a function a [Runner] without memory.
type Func func(ctx context.Context, turn Turn) (string, error)

// Run calls f.
func (f Func) Run(ctx context.Context, turn Turn) (string, error) { return f(ctx, turn) }

// Memory says where a runner keeps earlier turns, which decides what its prompts hold.
type Memory int

const (
	// NoMemory runners get the whole thread in every prompt.
	NoMemory Memory = iota
	// JournalMemory runners rebuild their context from [Journal.History]. A prompt counts as
	// delivered once they have appended it to the journal.
	JournalMemory
	// VendorMemory runners resume the session named by [Turn.Session]. A prompt counts as
	// delivered once they have replied, so a failed attempt's prompt is sent again.
	VendorMemory
)

// A Rememberer is a [Runner] that needs only the turns that it has not seen.
type Rememberer interface {
	Memory() Memory
}

// A Steerable is a [Runner] that may read [Turn.Steering].
type Steerable interface {
	// TakesSteering reports whether it does.
	TakesSteering() bool
}

// A Steer is a message for the model, to be shown before its next call.
type Steer struct {
	// ID goes into [Message.Steer] when the runner journals the text, which it does once the model has it.
	ID   int
	Text string
	// Delivered is to be called once the model is sure to write this turn's reply with the text before it.
	// Otherwise the runner is run again, with the text as its prompt.
	Delivered func()
}

// DefaultRetryFor is two minutes.
const DefaultRetryFor = retry.DefaultPeriod

// A Turn is all that a runner is given. No interface or function in it is nil.
type Turn struct {
	// System is the agent's standing briefing. It is the same in every turn of a session.
	System string
	// Prompt is what the agent has to answer. It is empty only when a [JournalMemory] runner is
	// to carry on with an interrupted turn whose prompt is already in its journal.
	Prompt string
	// Env holds the NAME=value pairs that every child process must get on top of its own.
	Env []string
	// Key names the agent's session, and LastingEnv takes the place of Env for a process that may
	// be kept in a [Pool] under it. Both are the same in each of its turns.
	Key        string
	LastingEnv []string
	// MCP is how a vendor CLI can reach Tools. It is nil if it is not to.
	MCP *MCPServer
	// Session is what the runner last passed to [Journal.SaveSession].
	Session Session
	// RetryFor is how long a model call that meets an outage or a rate limit may be tried again.
	// Zero stands for [DefaultRetryFor].
	RetryFor time.Duration
	// Steering brings what the user says during the turn, to a [Steerable] runner. It may be nil.
	Steering <-chan Steer

	Tools   Tools
	Gate    Gate
	Journal Journal
	Meter   Meter
	// Emit shows progress. It does not block, may be called concurrently, and may lose events.
	Emit func(Event)
}

// A Meter holds model calls to the thread's limits. It is safe for concurrent use.
type Meter interface {
	// Admit must succeed before each model call, or before a vendor CLI is started. The estimate
	// of input tokens is charged until the bill replaces it, so a call lost in a crash still counts.
	// An estimate of zero only asks whether work that has just been billed may go on, and needs no bill.
	Admit(ctx context.Context, estimate int64) (Bill, error)
}

// A Bill reports what admitted work consumed, also when it failed: zero if nothing was billed.
// It may be called again with further amounts, and still works after ctx has ended.
type Bill = usage.Bill
