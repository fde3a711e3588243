package threads

import (
	"cmp"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/retry"
)

// Remedy says what is to follow a failed attempt.
type Remedy string

const (
	// Retry grants the turn again after a pause, up to three attempts in all.
	Retry Remedy = "retry"
	// AwaitProvider grants the turn again after growing pauses, for as long as [State.RetryFor] and [Limits.RetryFor] allow.
	AwaitProvider Remedy = "await_provider"
	// AwaitQuota pauses the thread, unless [Limits.WaitForQuota] lets it wait.
	AwaitQuota Remedy = "await_quota"
	// AwaitLimit stops the thread as a budget would.
	AwaitLimit Remedy = "await_limit"
	// GiveUp stops the thread.
	GiveUp Remedy = "give_up"
)

const (
	maxAttempts       = 3
	retryPause        = time.Second
	longestRetryPause = 30 * time.Second
	fallbackPeriod    = 5 * time.Minute
	// briefRetries is for an attempt that has a better way on than retrying: a fallback, or a [Wait].
	briefRetries = 10 * time.Second
	// recoveredAfter is how long an attempt must have worked for its failure to count as a new outage.
	recoveredAfter = time.Minute

	failureTimeout = "timeout"
	failureLost    = "lost"
	// These three are kinds of a runner's failures.
	failureQuota     = "quota"
	failureOutage    = "outage"
	failureRateLimit = "rate_limit"
)

// A FailedAttempt is a worker's report of an attempt that ended without a turn.
type FailedAttempt struct {
	// Kind becomes the [Failure.Kind].
	Kind     string   `json:"kind"`
	Message  string   `json:"message"`
	Remedy   Remedy   `json:"remedy"`
	Breaches []Breach `json:"breaches,omitempty"`
	// RetryAt is when a quota resets or a rate limit's wait ends, if the provider said.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Retried is how long the runner has tried the failed call by itself.
	Retried time.Duration `json:"retried,omitempty"`
}

type failCommand struct {
	ticket
	FailedAttempt
}

func (cmd failCommand) apply(c *change) error {
	g, err := cmd.ownGrant(c, GrantTurn, GrantCheck)
	if err != nil {
		return err
	}
	cmd.Kind = clip.Ellipsis(cmd.Kind, maxLabelSize)
	cmd.Message = clip.Ellipsis(cmd.Message, maxDetailSize)
	cmd.Retried = min(max(cmd.Retried, 0), mostTimeout)
	switch ahead := cmd.RetryAt.Sub(c.Time); {
	case ahead > 0 && ahead <= mostTimeout:
	case ahead <= 0 && ahead > -firstQuotaPause && cmd.Remedy == AwaitQuota:
		// The quota has reset while the attempt was ending.
		cmd.RetryAt = c.Time
	default:
		cmd.RetryAt = time.Time{}
	}
	c.noteBreaches(g.Member, cmd.Breaches)
	c.fail(*g, cmd.FailedAttempt)
	return nil
}

func (c *change) fail(g Grant, f FailedAttempt) {
	c.withdraw(g.ID)
	c.recordFailure(g, f)
	again, retries := c.nextAttempt(g, f)
	if retries {
		c.regrant(again)
		return
	}
	end := c.State.failedEnding(g, f.Kind, f.Message)
	blamesVendor := g.Kind == GrantTurn && (f.Remedy == AwaitQuota || f.Remedy == AwaitProvider)
	isShared := blamesVendor && c.State.mode().sharesOutages && again.setbacks() <= maxAttempts
	outage := c.outageOf(g, f, again.FailingSince)
	if isShared {
		c.noteOutage(g, outage)
	} else {
		c.noteAnswer(g)
	}
	switch {
	case c.State.canFallBack(g) && f.Remedy != AwaitLimit:
		c.fallBack(again, f, isShared)
		return
	case isShared:
		// Granting the turn meets the outage, and so makes it wait or ends the thread.
		again.NotBefore = time.Time{}
		c.regrant(again)
		return
	case blamesVendor:
		end = c.endingAt(g, outage)
	case f.Remedy == AwaitLimit:
		end.Reason = ReasonBudget
	case f.Kind == failureTimeout:
		end.Reason = ReasonTimeout
	}
	c.endSoon(end)
}

// fallBack gives a member's turn to its fallback. again is the attempt that the member would have had next.
func (c *change) fallBack(again Grant, f FailedAttempt, metOutage bool) {
	c.State.Member(again.Member).RestsUntil = later(c.Time.Add(fallbackPeriod), f.RetryAt)
	standIn := Grant{Kind: GrantTurn, Member: again.Member, StandIn: true, Attempt: 1}
	if metOutage && c.outageFor(standIn) != nil {
		// Two agents that are both out take turns at trying. If each began a new count, that would never end.
		standIn.Attempt = again.Attempt
		standIn.Outlasted = again.Outlasted
		standIn.FailingSince = again.FailingSince
	}
	c.regrant(standIn)
}

func (c *change) recordFailure(g Grant, f FailedAttempt) {
	c.Failure = &Failure{Member: g.Member, Attempt: g.Attempt, Kind: f.Kind, Message: f.Message}
	if g.Kind == GrantCheck {
		c.Failure.Member.Name = string(GrantCheck)
	}
	if g.StandIn {
		c.Failure.StandIn = c.State.Actor(g).Name
	}
}

// failedEnding is how a failure would stop the thread.
func (s *State) failedEnding(g Grant, kind, message string) Ending {
	end := Ending{Status: Stopped, Reason: ReasonFailed, Detail: s.Label(g.Member) + ": " + message, FailureKind: kind}
	if g.Kind == GrantCheck {
		end.Detail = "the check could not run: " + message
		end.FailureKind = string(GrantCheck)
	}
	if g.StandIn {
		end.Detail = s.Actor(g).Name + ", standing in for " + end.Detail
	}
	return end
}

// nextAttempt returns the grant that follows a failed one, and reports whether to issue it without more ado.
func (c *change) nextAttempt(g Grant, f FailedAttempt) (Grant, bool) {
	switch f.Remedy {
	case Retry:
		g.NotBefore = c.Time.Add(retryPause << (g.setbacks() - 1))
		g.FailingSince = time.Time{}
		g.Attempt++
		return g, g.setbacks() <= maxAttempts && c.State.mode().retries
	case AwaitProvider:
		return c.attemptInOutage(g, f)
	case AwaitQuota:
		g.Attempt++
		g.Outlasted++
	}
	return g, false
}

func (c *change) attemptInOutage(g Grant, f FailedAttempt) (Grant, bool) {
	began := c.Time.Add(-f.Retried)
	recovered := !g.FailingSince.IsZero() && began.Sub(g.Began) >= recoveredAfter
	if recovered || g.FailingSince.IsZero() {
		g.FailingSince = began
	}
	pause := min(retryPause<<min(g.Outlasted, 10), longestRetryPause)
	g.Attempt++
	// A new outage spends one of the three attempts, or a turn that breaks off after minutes would be paid for without end.
	if !recovered {
		g.Outlasted++
	}
	last := g.FailingSince.Add(c.State.RetryFor(g))
	g.NotBefore = later(earlier(c.Time.Add(pause), last), f.RetryAt)
	return g, c.Time.Before(last) && !g.NotBefore.After(last) && g.setbacks() <= maxAttempts
}

// setbacks is the number of the attempt, leaving out those that were spent on an outage.
func (g Grant) setbacks() int { return max(1, g.Attempt-g.Outlasted) }

func (s *State) canFallBack(g Grant) bool {
	return g.Kind == GrantTurn && !g.StandIn && s.Member(g.Member).Fallback != nil
}

// RetryFor is how long a turn is tried again, with its clocks running, while its provider is down or throttles it.
func (s *State) RetryFor(g Grant) time.Duration {
	if chosen := cmp.Or(g.RetryFor, s.Actor(g).RetryFor); chosen > 0 || !s.canFallBack(g) {
		return cmp.Or(chosen, retry.DefaultPeriod)
	}
	return briefRetries
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
