package threads

import (
	"cmp"
	"slices"
	"time"
)

// An EventKind says what an [Event] is.
type EventKind string

// The kinds of event.
const (
	EventPaused   EventKind = "paused"
	EventResumed  EventKind = "resumed"
	EventStopped  EventKind = "stopped"
	EventResolved EventKind = "resolved"
	// EventLimit is an end at a limit on rounds, tokens, cost or time.
	EventLimit  EventKind = "limit"
	EventWait   EventKind = "wait"
	EventFailed EventKind = "failed"
	// EventInterrupted is an attempt that was cut off while the thread stayed open.
	EventInterrupted EventKind = "interrupted"
	EventPass        EventKind = "pass"
	EventApproved    EventKind = "approved"
	EventDenied      EventKind = "denied"
	EventQuestion    EventKind = "question"
	EventUndone      EventKind = "undone"
	EventMerged      EventKind = "merged"
	EventDiscarded   EventKind = "discarded"
	EventLanded      EventKind = "landed"
	EventCheck       EventKind = "check"
)

// An Event is something other than a turn that happened in a thread. It is worked out from the records.
type Event struct {
	Kind EventKind
	Time time.Time
	// After is the number of the turn that it follows.
	After int
	// Member is whom it is about, if anyone.
	Member Speaker
	// Cause is the [Reason] of an ending or an interruption, or the kind of a failure.
	Cause string
	// Detail is that of an ending, the commit that has landed, or what was undone.
	Detail string

	// At most one of these is set, according to the kind.
	Failure  *Failure
	Wait     *Wait
	Exchange *Exchange
	Denied   *DeniedCall
	Check    *CheckResult
}

// An Exchange is a call that a person has approved, or a question that a person has answered or declined.
type Exchange struct {
	// Member is set by the coordinator.
	Member Speaker `json:"member,omitzero"`
	// For is [ObstacleApproval] or [ObstacleQuestion].
	For Obstacle `json:"for"`
	// Asked is the call or the question. Answer is the reply, or the reason for declining.
	Asked    string `json:"asked"`
	Answer   string `json:"answer,omitempty"`
	Declined bool   `json:"declined,omitempty"`
}

// noteEvents lists what a record tells of, in the order in which it happened. Only a merge, a denial's member and an
// interruption need the record before, and an account never begins at one of those.
func (a *Account) noteEvents(r *Record) {
	s := &r.State
	after := s.Turns
	if r.Turn != nil {
		after--
	}
	add := func(e Event) {
		e.Time = r.Time
		e.After = after
		a.Events = append(a.Events, e)
	}
	if r.Was != "" && s.Status == Open {
		add(Event{Kind: EventResumed})
	}
	if r.Undone != "" {
		add(Event{Kind: EventUndone, Detail: r.Undone})
	}
	after = s.Turns
	for _, e := range slices.Concat(a.interruptionsIn(r), a.workIn(r), a.disposalsIn(r)) {
		add(e)
	}
	for _, wait := range r.NewWaits() {
		add(Event{Kind: EventWait, Member: wait.Grant.Member, Wait: &wait})
	}
	if s.Status != Open && s.EndedAt.Equal(r.Time) && !s.Solo {
		add(Event{Kind: kindOfEnding(s), Cause: string(s.Reason), Detail: s.Detail})
	}
}

func (a *Account) workIn(r *Record) []Event {
	var events []Event
	if x := r.Exchange; x != nil {
		kind := EventApproved
		if x.For == ObstacleQuestion {
			kind = EventQuestion
		}
		events = append(events, Event{Kind: kind, Member: x.Member, Exchange: x})
	}
	if r.Denied != nil {
		events = append(events, Event{Kind: EventDenied, Member: cmp.Or(a.attempt(r.Denied.Grant), &Attempt{}).Member, Denied: r.Denied})
	}
	if r.Pass != nil {
		events = append(events, Event{Kind: EventPass, Member: *r.Pass})
	}
	if r.Failure != nil {
		events = append(events, Event{Kind: EventFailed, Member: r.Failure.Member, Cause: r.Failure.Kind, Failure: r.Failure})
	}
	if r.Check != nil {
		events = append(events, Event{Kind: EventCheck, Member: r.Check.Of, Check: r.Check})
	}
	return events
}

func (a *Account) interruptionsIn(r *Record) []Event {
	var events []Event
	for _, g := range a.last.State.Grants {
		attempt := a.attempt(g.ID)
		if attempt != nil && attempt.Outcome == CutOff && g.Kind == GrantTurn && r.State.Status == Open {
			events = append(events, Event{Kind: EventInterrupted, Member: g.Member, Cause: attempt.Cause})
		}
	}
	return events
}

func (a *Account) disposalsIn(r *Record) []Event {
	if a.last.State.ID == "" {
		return nil
	}
	var events []Event
	for _, now := range r.State.Checkouts {
		switch before := a.last.State.Checkout(now.Of); {
		case now.Merged && !before.Merged:
			events = append(events, Event{Kind: EventMerged, Member: now.Of})
		case now.Discarded && !before.Discarded:
			events = append(events, Event{Kind: EventDiscarded, Member: now.Of})
		case now.Landed != "" && now.Landed != before.Landed:
			events = append(events, Event{Kind: EventLanded, Member: now.Of, Detail: now.Landed})
		}
	}
	return events
}

func kindOfEnding(s *State) EventKind {
	switch {
	case s.Status == Paused:
		return EventPaused
	case s.Status == Resolved:
		return EventResolved
	case s.Reason == ReasonRounds, s.Reason == ReasonBudget, s.Reason == ReasonTimeout && s.FailureKind == "":
		return EventLimit
	}
	return EventStopped
}
