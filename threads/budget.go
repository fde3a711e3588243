package threads

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Limits bound a thread. A zero field sets no limit, or adds nothing to one.
type Limits struct {
	// Rounds is how many turns each member gets.
	Rounds    int   `json:"rounds,omitempty"`
	MaxTokens int64 `json:"max_tokens,omitempty"`
	// MaxCost is in dollars, at list prices.
	MaxCost float64 `json:"max_cost,omitempty"`
	// Timeout bounds the time during which agents work.
	Timeout time.Duration `json:"timeout,omitempty"`

	// The rest replace their earlier values, and are not added to them.

	// WaitForQuota lets the thread sleep until a quota is back, if that is within this time from now.
	WaitForQuota time.Duration `json:"wait_for_quota,omitempty"`
	// RetryFor is how long each outage is waited out. It replaces the agents' own [Agent.RetryFor].
	RetryFor time.Duration `json:"retry_for,omitempty"`
	// Places is how many of a plan's tasks may be at work at once. It is exported for rota's own packages only.
	Places int `json:"places,omitempty"`
}

// Or fills in the limits that are not set.
func (l Limits) Or(other Limits) Limits {
	return Limits{
		Rounds:    cmp.Or(l.Rounds, other.Rounds),
		MaxTokens: cmp.Or(l.MaxTokens, other.MaxTokens),
		MaxCost:   cmp.Or(l.MaxCost, other.MaxCost),
		Timeout:   cmp.Or(l.Timeout, other.Timeout),

		WaitForQuota: cmp.Or(l.WaitForQuota, other.WaitForQuota),
		RetryFor:     cmp.Or(l.RetryFor, other.RetryFor),
		Places:       cmp.Or(l.Places, other.Places),
	}
}

// The largest limits that are accepted. They keep sums of limits far from overflow.
const (
	mostRounds  = 1_000_000
	mostTokens  = 1 << 50
	mostCost    = 1e9
	mostTimeout = 365 * 24 * time.Hour
)

func (l Limits) validate() error {
	switch {
	case l.Rounds < 0 || l.Rounds > mostRounds:
		return bus.ErrInvalid.With("rounds must be between 1 and %d", mostRounds)
	case l.MaxTokens < 0 || l.MaxTokens > mostTokens:
		return bus.ErrInvalid.With("the token limit must be between 1 and %d", mostTokens)
	case !(l.MaxCost >= 0 && l.MaxCost <= mostCost):
		return bus.ErrInvalid.With("the cost limit must be above zero and at most %.0f dollars", float64(mostCost))
	case l.Timeout < 0 || l.Timeout > mostTimeout:
		return bus.ErrInvalid.With("the timeout must be positive and at most a year")
	case l.Places < 0:
		return bus.ErrInvalid.With("the number of tasks at work must be positive")
	}
	return l.validatePatience()
}

// A Budget is shared by a root thread and the threads that its agents start.
// The latest record of any of them holds the current one.
type Budget struct {
	MaxTurns int `json:"max_turns,omitempty"`
	// Turns counts turns and passes, and those that a worker is taking.
	Turns     int     `json:"turns,omitempty"`
	MaxTokens int64   `json:"max_tokens,omitempty"`
	Tokens    int64   `json:"tokens,omitempty"`
	MaxCost   float64 `json:"max_cost,omitempty"`
	Cost      float64 `json:"cost,omitempty"`
	// Blind names an agent that has spent tokens of unknown cost under MaxCost.
	Blind string `json:"blind,omitempty"`

	Timeout time.Duration `json:"timeout,omitempty"`
	// Elapsed is the time, up to AsOf, during which at least one agent worked.
	Elapsed time.Duration `json:"elapsed,omitempty"`
	AsOf    time.Time     `json:"as_of"`
	Running int           `json:"running,omitempty"`

	// WaitForQuota, RetryFor and Places are those of the [Limits]. No turn waits for a quota beyond WaitsUntil,
	// which is WaitForQuota after the start, or after the user's latest resumption.
	WaitForQuota time.Duration `json:"wait_for_quota,omitempty"`
	WaitsUntil   time.Time     `json:"waits_until,omitzero"`
	RetryFor     time.Duration `json:"retry_for,omitempty"`
	Places       int           `json:"places,omitempty"`
	// Placed counts the tasks that are at work.
	Placed int `json:"placed,omitempty"`

	// Halt is the root thread's status, Paused or Stopped, while that status keeps its descendants from
	// running.
	Halt     Status `json:"halt,omitempty"`
	Children int    `json:"children,omitempty"`
}

// at returns the budget with its clock moved on to now.
func (b Budget) at(now time.Time) Budget {
	if now.After(b.AsOf) {
		if b.Running > 0 {
			b.Elapsed += now.Sub(b.AsOf)
		}
		b.AsOf = now
	}
	return b
}

// expiry is when the time runs out if agents keep working, or zero if it does not.
func (b Budget) expiry() time.Time {
	if b.Timeout == 0 || b.Running == 0 {
		return time.Time{}
	}
	return b.AsOf.Add(b.Timeout - b.Elapsed)
}

func (b Budget) outOfTime() *Ending {
	if b.Timeout > 0 && b.Elapsed >= b.Timeout {
		return &Ending{Status: Stopped, Reason: ReasonTimeout, Detail: fmt.Sprintf("the time limit of %s is used up", b.Timeout)}
	}
	return nil
}

// halted returns how a thread ends because its root was paused or stopped.
func (b Budget) halted(s *State) *Ending {
	switch {
	case s.ID == s.Root || b.Halt == "":
		return nil
	case s.Task != nil:
		return &Ending{Status: Paused, Reason: ReasonInterrupted, Detail: "its plan " + s.Root + " is " + string(b.Halt)}
	case b.Halt == Paused:
		return &Ending{Status: Paused, Reason: ReasonInterrupted, Detail: "its root thread " + s.Root + " is paused"}
	default:
		return &Ending{Status: Stopped, Reason: ReasonCancelled, Detail: "its root thread " + s.Root + " is stopped"}
	}
}

// outOfMoney reports whether the cost limit is reached, allowing for rounding in the sum of costs.
func (b Budget) outOfMoney() bool { return b.MaxCost > 0 && b.Cost >= b.MaxCost*(1-1e-9) }

// forbidsWork returns how a thread ends if no model call or attempt may start in it.
func (b Budget) forbidsWork(s *State) *Ending {
	var why string
	switch end := b.outOfTime(); {
	case end != nil:
		return end
	case b.MaxTokens > 0 && b.Tokens >= b.MaxTokens:
		why = fmt.Sprintf("%d tokens are spent, and the limit is %d", b.Tokens, b.MaxTokens)
	case b.outOfMoney():
		why = fmt.Sprintf("$%.4f is spent, and the limit is $%.4f", b.Cost, b.MaxCost)
	case b.Blind != "":
		why = fmt.Sprintf("the cost of %s's last call is not known, so the limit cannot be kept: give its model a price under `models` in the settings", b.Blind)
	default:
		return b.halted(s)
	}
	return &Ending{Status: Stopped, Reason: ReasonBudget, Detail: why}
}

// forbidsGrant returns how a thread ends if this grant may not be issued or claimed. A check costs only time.
func (b Budget) forbidsGrant(s *State, g Grant) *Ending {
	switch {
	case g.Kind == GrantCheck:
		return cmp.Or(b.outOfTime(), b.halted(s))
	case b.MaxTurns == 0 || b.Turns < b.MaxTurns || !s.drawsTurn(g):
		return b.forbidsWork(s)
	case s.ID == s.Root:
		return &Ending{Status: Stopped, Reason: ReasonBudget, Detail: "threads that its agents started have used the remaining turns"}
	default:
		return &Ending{Status: Stopped, Reason: ReasonBudget, Detail: "its root thread " + s.Root + " has no turns left"}
	}
}

// forbidsOutstanding returns how a thread ends if its outstanding grants and waits may not go on. A turn that is
// under way is allowed to finish on spent tokens, money or turns.
func (b Budget) forbidsOutstanding(s *State) *Ending {
	if slices.ContainsFunc(s.Grants, func(g Grant) bool { return g.Worker != "" }) {
		return cmp.Or(b.outOfTime(), b.halted(s))
	}
	if len(s.Grants) == 0 {
		return b.forbidsGrant(s, s.Waits[0].Grant)
	}
	return b.forbidsGrant(s, s.Grants[0])
}

func (b *Budget) raise(by Limits) {
	b.MaxTokens = min(raised(b.MaxTokens, b.Tokens, by.MaxTokens), mostTokens)
	b.MaxCost = min(raised(b.MaxCost, b.Cost, by.MaxCost), mostCost)
	b.Blind = ""
	b.Places = cmp.Or(by.Places, b.Places)
	b.Timeout = min(raised(b.Timeout, b.Elapsed, by.Timeout), mostTimeout)
}

// raised returns a limit with by added to it. If there was no limit, or the sum would leave no room, the new
// limit counts from what is spent.
func raised[T int64 | float64 | time.Duration](limit, spent, by T) T {
	if by > 0 && (limit == 0 || limit+by <= spent) {
		return spent + by
	}
	return limit + by
}

// Exhausted lists the limits that leave no room for another turn. It is exported for rota's own packages only.
func (b Budget) Exhausted() []nextstep.Limit {
	var limits []nextstep.Limit
	if b.MaxTurns > 0 && b.Turns >= b.MaxTurns {
		limits = append(limits, nextstep.Rounds)
	}
	if b.MaxTokens > 0 && b.Tokens >= b.MaxTokens {
		limits = append(limits, nextstep.Tokens)
	}
	if b.outOfMoney() {
		limits = append(limits, nextstep.Cost)
	}
	if b.outOfTime() != nil {
		limits = append(limits, nextstep.Time)
	}
	return limits
}

// Shortfall lists the limits that leave no room for another turn, as the flags that raise them.
func (b Budget) Shortfall() (flags []string) {
	flagOf := map[nextstep.Limit]string{
		nextstep.Rounds: "--rounds N",
		nextstep.Tokens: "--max-tokens N",
		nextstep.Cost:   "--max-cost USD",
		nextstep.Time:   "--timeout DURATION",
	}
	for _, limit := range b.Exhausted() {
		flags = append(flags, flagOf[limit])
	}
	return flags
}
