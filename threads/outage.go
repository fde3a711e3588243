package threads

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/retry"
)

// An Outage is what a family knows of a vendor that is down or out of quota. It keeps all its threads from
// calling that vendor in vain.
type Outage struct {
	// Vendor is the [Agent.Vendor], with its project.
	Vendor string `json:"vendor"`
	// Remedy, Kind, Message and RetryAt are those of the latest [FailedAttempt], and Failed is its time.
	Remedy  Remedy    `json:"remedy"`
	Kind    string    `json:"kind"`
	Message string    `json:"message"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	Failed  time.Time `json:"failed"`
	// Since is when the turn that met it began to fail.
	Since time.Time `json:"since,omitzero"`
	// Tries counts the times that the vendor was tried again in vain.
	Tries int `json:"tries,omitempty"`
}

const (
	// resetMargin allows for a reset time that is rounded, and for a clock that is a little ahead.
	resetMargin = 2 * time.Second

	firstQuotaPause    = time.Minute
	longestQuotaPause  = 30 * time.Minute
	firstOutagePause   = 5 * time.Second
	longestOutagePause = 5 * time.Minute

	// These are low because every record repeats the outages.
	mostOutages       = 16
	maxOutageTextSize = 512
)

// EndedInOutage reports whether the thread has ended because a vendor stayed down, or kept throttling.
func (s *State) EndedInOutage() bool {
	return s.Reason == ReasonFailed && (s.FailureKind == failureOutage || s.FailureKind == failureRateLimit)
}

// isQuota is also true of a rate limit whose wait is too long to sit out, which is a quota in all but name.
func (o Outage) isQuota() bool {
	return o.Remedy == AwaitQuota || o.RetryAt.After(o.Failed.Add(longestRetryPause))
}

// nextTry is when the vendor is worth another call.
func (o Outage) nextTry() time.Time {
	if o.Tries == 0 && !o.RetryAt.IsZero() {
		return o.afterReset()
	}
	pause := min(firstOutagePause<<min(o.Tries, 10), longestOutagePause)
	if o.Remedy == AwaitQuota {
		pause = min(firstQuotaPause<<min(o.Tries, 10), longestQuotaPause)
	}
	return later(o.Failed.Add(pause), o.afterReset())
}

func (o Outage) afterReset() time.Time { return o.RetryAt.Add(resetMargin) }

func (o Outage) resetsAt() time.Time {
	if !o.isQuota() {
		return time.Time{}
	}
	return o.RetryAt.UTC()
}

func (a Agent) vendorKey() string {
	return a.Project + "/" + cmp.Or(a.Vendor, a.Name+"="+a.Runner+":"+a.Model)
}

// outageFor returns what is known of the vendor that a grant would call, or nil.
func (c *change) outageFor(g Grant) *Outage {
	if g.Kind != GrantTurn || !c.State.mode().sharesOutages {
		return nil
	}
	vendor := c.State.Actor(g).vendorKey()
	return find(c.Outages, func(o Outage) bool { return o.Vendor == vendor })
}

// outageOf describes a failure that is the vendor's. since is when the turn began to fail.
func (c *change) outageOf(g Grant, f FailedAttempt, since time.Time) Outage {
	return Outage{
		Vendor: c.State.Actor(g).vendorKey(), Remedy: f.Remedy, Kind: f.Kind, Message: clip.Ellipsis(f.Message, maxOutageTextSize),
		RetryAt: f.RetryAt, Failed: c.Time, Since: since,
	}
}

// noteOutage tells the family of the outage that a grant has met.
func (c *change) noteOutage(g Grant, o Outage) {
	if known := c.outageFor(g); known != nil {
		if known.RetryAt.After(later(c.Time, o.RetryAt)) {
			return
		}
		o.Tries = known.Tries
		// Turns that were under way together meet one outage, and do not make each other's pause longer.
		if g.Began.After(known.Failed) {
			o.Tries++
		}
	}
	c.dropOutage(o.Vendor)
	c.Outages = append(c.Outages[max(0, len(c.Outages)-mostOutages+1):], o)
}

// noteAnswer forgets an outage once the vendor has answered a grant that began after it.
func (c *change) noteAnswer(g Grant) {
	if o := c.outageFor(g); o != nil && g.Began.After(o.Failed) && !c.Time.Before(o.RetryAt) {
		c.dropOutage(o.Vendor)
	}
}

func (c *change) dropOutage(vendor string) {
	c.Outages = slices.DeleteFunc(c.Outages, func(o Outage) bool { return o.Vendor == vendor })
}

// forgetOutages keeps only the resets that will be waited for. Whoever resumes may have bought credit, or logged
// in anew, so any other vendor is tried at once.
func (c *change) forgetOutages() {
	c.Outages = slices.DeleteFunc(c.Outages, func(o Outage) bool {
		return !o.isQuota() || !o.RetryAt.After(c.Time) || o.RetryAt.After(c.Budget.WaitsUntil)
	})
}

// mayWait is false for a session, whose user is there to decide, and for a run inside another thread's turn,
// whose clocks go on.
func (c *change) mayWait() bool {
	s := &c.State
	runsInTurn := s.Holder.Worker != "" && len(c.family.heads[s.Parent].State.Grants) > 0
	return s.mode().sharesOutages && !runsInTurn
}

// retryPeriod is how long an outage is waited out for a grant, from its first failure.
func (c *change) retryPeriod(g Grant) time.Duration {
	g.RetryFor = 0
	return cmp.Or(c.Budget.RetryFor, c.State.RetryFor(g))
}

// shortenRetries has an attempt give up soon if the coordinator is to wait out an outage, since an attempt runs
// the clocks and keeps the checkout locked.
func (c *change) shortenRetries(g *Grant) {
	period := c.retryPeriod(*g)
	isLong := period > retry.DefaultPeriod && !c.State.canFallBack(*g)
	if g.Kind == GrantTurn && c.mayWait() && (isLong || c.Budget.RetryFor > 0) {
		g.RetryFor = min(period, briefRetries)
	}
}

// A hindrance is an outage that keeps one grant from being issued now.
type hindrance struct {
	Outage
	grant Grant
	// until is when the grant may be issued. It is zero if the thread does not wait that long.
	until time.Time
}

// hindranceTo returns nil if the grant's vendor may be called.
func (c *change) hindranceTo(g Grant) *hindrance {
	o := c.outageFor(g)
	if o == nil {
		return nil
	}
	var lastTry time.Time
	if o.Remedy == AwaitProvider {
		lastTry = o.Since.Add(c.retryPeriod(g))
	}
	if o.isQuota() {
		lastTry = later(lastTry, c.Budget.WaitsUntil)
	}
	met := &hindrance{Outage: *o, grant: g}
	over := o.nextTry()
	switch {
	case c.mayWait() && o.Failed.Before(lastTry) && !o.RetryAt.After(lastTry):
		over = later(earlier(over, lastTry), o.afterReset())
		met.until = over
	case o.RetryAt.IsZero():
		over = later(over, o.Failed.Add(fallbackPeriod))
	}
	if !c.Time.Before(over) {
		return nil
	}
	return met
}

// avoidOutages returns a grant whose vendor may be called: g, or one for the other of the member and its
// fallback. If there is none, it returns the hindrance that ends first.
func (c *change) avoidOutages(g Grant) (Grant, *hindrance) {
	first := c.hindranceTo(g)
	if first == nil {
		return g, nil
	}
	other := g
	other.StandIn = !g.StandIn
	// A member that has failed for a reason of its own is no way round its fallback's outage.
	hasOther := c.State.canFallBack(g) || (g.StandIn && c.outageFor(other) != nil)
	if !hasOther {
		return g, first
	}
	second := c.hindranceTo(other)
	switch {
	case second == nil:
		return other, nil
	case second.endsBefore(first):
		return other, second
	}
	return g, first
}

func (o *hindrance) endsBefore(other *hindrance) bool {
	mine := o.until
	theirs := other.until
	if mine.IsZero() && theirs.IsZero() {
		mine = o.resetsAt()
		theirs = other.resetsAt()
	}
	return !soonest(mine, theirs).Equal(theirs)
}

// holdBack makes a grant wait for a hindrance, or ends the thread. It reports whether the grant waits.
func (c *change) holdBack(o hindrance) bool {
	if o.until.IsZero() {
		c.endSoon(c.endingAt(o.grant, o.Outage))
		return false
	}
	w := Wait{For: ObstacleOutage, Grant: o.grant, Since: c.Time, Until: o.until.UTC(), ResetsAt: o.resetsAt(), Message: o.Message}
	if o.isQuota() {
		w.For = ObstacleQuota
	} else if w.Grant.FailingSince.IsZero() {
		// The time for retries counts from the start of the outage, whichever thread has met that.
		w.Grant.FailingSince = o.Since
	}
	c.State.Waits = append(c.State.Waits, w)
	return true
}

// endingAt is how a thread ends that does not wait for an outage.
func (c *change) endingAt(g Grant, o Outage) Ending {
	message := o.Message
	if c.Failure != nil && o.Failed.Equal(c.Time) {
		message = c.Failure.Message
	}
	end := c.State.failedEnding(g, o.Kind, message)
	if !o.isQuota() {
		return end
	}
	end.Status = Paused
	end.Reason = ReasonQuota
	end.ResetsAt = o.resetsAt()
	if c.mayWait() && c.Budget.WaitForQuota > 0 {
		end.Detail += fmt.Sprintf("\nThe quota is not back within the %s that this run may wait.", c.Budget.WaitForQuota)
	}
	return end
}
