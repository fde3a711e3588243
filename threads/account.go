package threads

import (
	"cmp"
	"slices"
	"time"
)

// An Outcome is what became of an attempt.
type Outcome string

// The outcomes of an attempt.
const (
	UnderWay    Outcome = "under_way"
	BecameTurn  Outcome = "turn"
	BecamePass  Outcome = "pass"
	CheckPassed Outcome = "check_passed"
	CheckFailed Outcome = "check_failed"
	// CheckRan is a check in a plan's landing queue, whose result is in the plan's records.
	CheckRan Outcome = "check_ran"
	Failed   Outcome = "failed"
	CutOff   Outcome = "cut_off"
)

// CauseMessage is the [Attempt.Cause] of one that the user has interrupted with a message.
const CauseMessage = "message"

// An Attempt is one go by a worker at a turn or a check, with all that was spent on it.
type Attempt struct {
	// Grant is empty for a check in a plan's landing queue.
	Grant string
	Kind  GrantKind
	// Member is the [Grant.Member]. Actor is who really took the turn, which is the member's fallback if StandIn is set.
	Member  Speaker
	Actor   Agent
	StandIn bool

	Outcome Outcome
	// Cause is the [Failure.Kind] of an attempt that failed, or the [Reason] for which it was cut off. Detail says more.
	Cause  string
	Detail string
	// Turn is the number of the turn that this attempt became, or that a later attempt at the same turn did.
	Turn int
	// After is the number of the thread's latest turn when the attempt ended.
	After int

	// Ended is zero while it is under way.
	Began, Ended time.Time
	// Duration is the time for which it worked, without waits for a person or the checkout, and without the machine's sleep.
	// Delay is the pause after a failure that came before it. The budget's clock counts both.
	Duration, Delay time.Duration
	// Usage includes Estimated, the tokens charged for calls that are under way or whose report was lost.
	Usage     Usage
	Estimated int64
	// Charged is its part of [State.Charged].
	Charged float64
	// Denied has each tool call that was refused, once.
	Denied []string
}

// An Account says which attempt spent each token, dollar and second of a thread. It is worked out from the
// thread's records, and never stored. The zero value is ready for [Account.Add].
//
// The attempts' usage and [Account.Rest] add up to the thread's usage. The Duration and Delay of a family's
// attempts add up to [Budget.Elapsed], except that attempts which overlap each count in full, while the budget
// counts that time once.
type Account struct {
	// Attempts are in the order in which they began.
	Attempts []Attempt
	// Events are all that happened beside the turns, in order.
	Events []Event
	// Posts are the turns that no attempt led to, without their text.
	Posts []Turn

	last Record
	// byGrant has the index of each attempt.
	byGrant map[string]int
	// unanswered has each member's attempts since its last turn or pass, and byTurn those that led to each turn.
	unanswered map[Speaker][]int
	byTurn     map[int][]int
}

// Add takes in the thread's next record. It ignores one that it has had.
func (a *Account) Add(r Record) {
	if a.byGrant == nil {
		a.byGrant = map[string]int{}
		a.unanswered = map[Speaker][]int{}
		a.byTurn = map[int][]int{}
	} else if r.Seq <= a.last.Seq {
		return
	}
	a.runClock(&r)
	a.bookUsage(&r)
	a.bookDenials(&r)
	a.closeEnded(&r)
	a.noteEvents(&r)
	a.openBegun(&r)
	a.last = r.withoutText()
	if turn := a.last.Turn; turn != nil && len(a.byTurn[turn.N]) == 0 {
		a.Posts = append(a.Posts, *turn)
	}
}

// attempt returns nil for a grant that no worker had, or that ended before the account begins.
func (a *Account) attempt(grant string) *Attempt {
	if i, known := a.byGrant[grant]; known {
		return &a.Attempts[i]
	}
	return nil
}

// queueCheck returns the check that a plan's landing queue was running as of the last record, or nil.
func (a *Account) queueCheck() *Attempt {
	if !a.last.State.isChecking() {
		return nil
	}
	return &a.Attempts[len(a.Attempts)-1]
}

// runClock gives the time since the last record to whatever was running. It reads the budget's clock instead of
// the records' times, since that already leaves out sleep and the silence of a lost worker.
func (a *Account) runClock(r *Record) {
	passed := r.Budget.Elapsed - a.last.Budget.Elapsed
	for _, g := range a.last.State.Grants {
		if !g.running() {
			continue
		}
		attempt := a.attempt(g.ID)
		delay := max(0, min(g.Began.Sub(a.last.Time), passed))
		attempt.Delay += delay
		attempt.Duration += passed - delay
	}
	if check := a.queueCheck(); check != nil {
		check.Duration += passed
	}
}

// bookUsage reads the meter that a record has moved. That may be after its attempt has ended.
func (a *Account) bookUsage(r *Record) {
	for _, m := range r.State.Members {
		attempt := a.attempt(m.Meter.Grant)
		before := cmp.Or(a.last.State.Member(m.Speaker), &Member{}).Meter
		if attempt == nil || (before.Grant == m.Meter.Grant && before.Step == m.Meter.Step) {
			continue
		}
		attempt.Usage = m.Meter.Spent.Add(Usage{InputTokens: m.Meter.Estimate})
		attempt.Estimated = m.Meter.Estimate
		attempt.Charged += r.State.Charged - a.last.State.Charged
	}
}

func (a *Account) bookDenials(r *Record) {
	if r.Denied != nil {
		a.deny(r.Denied.Grant, r.Denied.Call)
		return
	}
	// Records from before denials had their own show them only in the state that follows a reply.
	for _, denial := range r.State.Denials {
		if m := r.State.Member(denial.By); m != nil && !slices.Contains(a.last.State.Denials, denial) {
			a.deny(m.Answered, denial.Call)
		}
	}
}

func (a *Account) deny(grant, call string) {
	if attempt := a.attempt(grant); attempt != nil && !slices.Contains(attempt.Denied, call) {
		attempt.Denied = append(attempt.Denied, call)
	}
}

func (a *Account) closeEnded(r *Record) {
	for _, g := range a.last.State.Grants {
		if r.State.Grant(g.ID) != nil {
			continue
		}
		answered := g.Kind == GrantTurn && cmp.Or(r.State.Member(g.Member), &Member{}).Answered == g.ID
		if attempt := a.attempt(g.ID); attempt != nil {
			attempt.end(r, answered)
		}
		if answered {
			a.creditAnswer(g.Member, r.Turn)
		}
	}
	if check := a.queueCheck(); check != nil && !a.sameQueueCheck(r) {
		check.end(r, false)
	}
}

func (a *Account) sameQueueCheck(r *Record) bool {
	return a.last.State.isChecking() && r.State.isChecking() && r.State.Checker == a.last.State.Checker
}

// creditAnswer ties a member's attempts since its last answer to the turn that came of them. It is nil for a pass.
func (a *Account) creditAnswer(member Speaker, turn *Turn) {
	attempts := a.unanswered[member]
	delete(a.unanswered, member)
	if turn == nil {
		return
	}
	a.byTurn[turn.N] = attempts
	for _, i := range attempts {
		a.Attempts[i].Turn = turn.N
	}
}

// end notes what the record in which an attempt is gone says of it.
func (t *Attempt) end(r *Record, answered bool) {
	t.Ended = r.Time
	t.Began = earlier(t.Began, r.Time)
	t.After = r.State.Turns
	isCheck := t.Kind == GrantCheck
	switch {
	case answered && r.Turn != nil:
		t.Outcome = BecameTurn
	case answered:
		t.Outcome = BecamePass
	case t.Grant == "" && r.State.Checker == "":
		t.Outcome = CheckRan
	case isCheck && r.Check != nil && r.Check.ExitCode == 0:
		t.Outcome = CheckPassed
	case isCheck && r.Check != nil:
		t.Outcome = CheckFailed
	case r.Failure != nil && (isCheck || r.Failure.Member == t.Member):
		t.Outcome = Failed
		t.Cause = r.Failure.Kind
		t.Detail = r.Failure.Message
	default:
		why := r.whyCutOff()
		t.Outcome = CutOff
		t.Cause = string(why.Reason)
		t.Detail = why.Detail
	}
}

// whyCutOff is the reason why a record has taken back a grant that was not answered.
func (r *Record) whyCutOff() *Ending {
	if r.State.Status != Open {
		return &Ending{Reason: r.State.Reason, Detail: r.State.Detail}
	}
	if r.Turn != nil && r.Turn.Author.IsUser() {
		return &Ending{Reason: CauseMessage}
	}
	// The thread goes on if others of a panel may still finish at a limit, or if only the worker has gone.
	return cmp.Or(r.Budget.forbidsWork(&r.State), &Ending{Reason: ReasonInterrupted})
}

func (a *Account) openBegun(r *Record) {
	for _, g := range r.State.Grants {
		if g.Worker == "" || a.attempt(g.ID) != nil {
			continue
		}
		a.byGrant[g.ID] = len(a.Attempts)
		if g.Kind == GrantTurn {
			a.unanswered[g.Member] = append(a.unanswered[g.Member], len(a.Attempts))
		}
		a.Attempts = append(a.Attempts, Attempt{
			Grant: g.ID, Kind: g.Kind, Member: g.Member, Actor: r.State.Actor(g), StandIn: g.StandIn, Outcome: UnderWay, Began: g.Began,
		})
	}
	if r.State.isChecking() && !a.sameQueueCheck(r) {
		g := Grant{Kind: GrantCheck, Member: Speaker{Project: r.State.Holder.Project}}
		a.Attempts = append(a.Attempts, Attempt{Kind: GrantCheck, Member: g.Member, Actor: r.State.Actor(g), Outcome: UnderWay, Began: r.Time})
	}
}

// OfTurn returns the attempts that led to a turn, the earliest first. A post has none, nor has a turn that a
// fork has inherited.
func (a *Account) OfTurn(n int) []Attempt {
	var attempts []Attempt
	for _, i := range a.byTurn[n] {
		attempts = append(attempts, a.Attempts[i])
	}
	return attempts
}

// Usage is what the attempts have spent together.
func (a *Account) Usage() (sum Usage) {
	for _, attempt := range a.Attempts {
		sum = sum.Add(attempt.Usage)
	}
	return sum
}

// Rest is the thread's usage that none of the attempts has: what was spent before the account begins, or in
// records that are lost.
func (a *Account) Rest() Usage { return a.last.State.Usage().Minus(a.Usage()) }

// only returns the account with just the attempts that are to be kept. The others become part of its rest.
// The result has no events or posts, and takes no more records.
func (a *Account) only(keep func(Attempt) bool) *Account {
	part := &Account{last: a.last, byTurn: map[int][]int{}}
	for _, attempt := range a.Attempts {
		if !keep(attempt) {
			continue
		}
		if attempt.Turn > 0 {
			part.byTurn[attempt.Turn] = append(part.byTurn[attempt.Turn], len(part.Attempts))
		}
		part.Attempts = append(part.Attempts, attempt)
	}
	return part
}

// Since returns the part of the account whose attempts had not ended before a time.
func (a *Account) Since(from time.Time) *Account {
	return a.only(func(attempt Attempt) bool { return attempt.Outcome == UnderWay || !attempt.Ended.Before(from) })
}
