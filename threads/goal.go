package threads

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
)

// A Verdict is a member's judgement of the work.
type Verdict string

// The verdicts.
const (
	Approve Verdict = "approve"
	Block   Verdict = "block"
)

// The errors of [State.Shortcoming], which say what keeps a thread from its goals.
var (
	// ErrBlocked is a verdict of block that stands.
	ErrBlocked = &bus.Error{Code: "blocked", Message: "a verdict of block stands"}
	// ErrCheckFails is a check that has not passed.
	ErrCheckFails = &bus.Error{Code: "check_fails", Message: "the check has not passed"}
	// ErrNoVerdict is a verdict that was asked for and not given.
	ErrNoVerdict = &bus.Error{Code: "no_verdict", Message: "a verdict is missing"}
	// ErrTestsChanged is a check that passes only with changed tests, which nobody has accepted.
	ErrTestsChanged = &bus.Error{Code: "tests_changed", Message: "the check passes only with changed tests"}
	// ErrUnproven is evidence that says nothing of the work as it is: an approval of earlier files, or
	// a check that passed before the work too.
	ErrUnproven = &bus.Error{Code: "unproven", Message: "nothing shows that the work is done"}
	// ErrUnfinished is a member that is stuck, or a hand-off, a child thread or a message of the user's that came to nothing.
	ErrUnfinished = &bus.Error{Code: "unfinished", Message: "the work is unfinished"}
)

// A Resolution is someone's claim that the work is done.
type Resolution struct {
	By   Speaker `json:"by"`
	Text string  `json:"text,omitempty"`
}

// Gated reports whether only evidence can resolve the thread. For a task without a check or a voter, that is
// changed files and a member's DONE.
func (s *State) Gated() bool { return s.Verifiable() || s.Task != nil }

// Verifiable reports whether the thread has a check or a voter.
func (s *State) Verifiable() bool { return len(s.Checks) > 0 || s.hasVoters() }

func (s *State) hasVoters() bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool { return m.Votes })
}

// Shortcoming returns an error that says which goal is not met, or what was left undone. It returns nil if
// there is neither. The error matches [ErrBlocked], [ErrCheckFails] or another of that group.
func (s *State) Shortcoming() error { return cmp.Or(s.stuck(), s.unmetGoal(), s.unansweredWork()) }

// unmetGoal is nil if every check and every verdict holds for the files as they were last seen.
func (s *State) unmetGoal() error {
	blocking := s.voters(func(m Member) bool { return m.Verdict == Block })
	outdated := s.voters(func(m Member) bool { return m.Verdict == "" && m.Outdated })
	silent := s.voters(func(m Member) bool { return m.Verdict == "" })
	switch {
	case blocking != "":
		return ErrBlocked.With("a block by %s stands", blocking)
	case !s.checksSatisfy(Check.passes):
		return ErrCheckFails
	case !s.checksSatisfy(s.checkCounts):
		return ErrTestsChanged.With("the check passes only with the changes to %s, which nobody has accepted", s.neededTests())
	case outdated != "":
		return ErrUnproven.With("the approval by %s is older than the latest change or message", outdated)
	case silent != "":
		return ErrNoVerdict.With("%s gave no verdict", silent)
	}
	return s.unproven()
}

func (s *State) voters(match func(Member) bool) string {
	var labels []string
	for _, m := range s.Members {
		if m.Votes && match(m) {
			labels = append(labels, s.Label(m.Speaker))
		}
	}
	return strings.Join(labels, ", ")
}

func (s *State) approved() bool {
	return s.voters(func(m Member) bool { return m.Verdict != Approve }) == ""
}

// checksSatisfy reports whether every project's check satisfies the condition. Among members' work trees one
// is enough, and if the judge has named the best, it must be that one.
func (s *State) checksSatisfy(holds func(Check) bool) bool {
	if !s.Isolated || len(s.Checks) == 0 {
		return !slices.ContainsFunc(s.Checks, func(k Check) bool { return !holds(k) })
	}
	return slices.ContainsFunc(s.Checks, func(k Check) bool { return holds(k) && (s.Best == "" || s.Best == k.Of.Name) })
}

func (k Check) passes() bool { return k.Current && k.Passed }

func (s *State) checkCounts(k Check) bool { return k.passes() && s.TestsAccepted(k) }

// TestsAccepted reports whether a check needs no changed tests, or has the word of the user or of a
// voter who was shown them.
func (s *State) TestsAccepted(k Check) bool {
	accepts := func(m Member) bool {
		// An approval of several work trees at once does not vouch for the tests in each.
		chosen := len(s.Candidates()) <= 1 || s.Best == k.Of.Name
		return m.Votes && m.Verdict == Approve && m.ShownChanges && m.Project == k.Of.Project && chosen
	}
	return len(k.NeedsTests) == 0 || s.AllowTestChanges || slices.ContainsFunc(s.Members, accepts)
}

func (s *State) neededTests() string {
	var files []string
	for _, k := range s.Checks {
		if k.passes() && !s.TestsAccepted(k) {
			files = append(files, k.NeedsTests...)
		}
	}
	slices.Sort(files)
	return strings.Join(slices.Compact(files), ", ")
}

// unproven returns an error if the checks pass but that does not show the work to be done. A check is proof
// only if it failed before the work, and on other files.
func (s *State) unproven() error {
	// With work that was carried over, the first run of the check is not one from before the work.
	if s.Task != nil && !s.hasVoters() && (len(s.Checks) == 0 || s.CarriesWork()) {
		return s.unclaimed()
	}
	if len(s.Checks) == 0 || s.hasVoters() {
		return nil
	}
	if slices.ContainsFunc(s.Checks, func(k Check) bool { return k.Baseline != PassedBefore }) {
		return s.passesByChance()
	}
	if !slices.ContainsFunc(s.Checkouts, Checkout.changed) {
		return ErrUnproven.With("the check passed before the work too, and no file has changed")
	}
	claimed := func(k Check) bool {
		done := func(m Member) bool { return m.Done }
		if len(s.Candidates()) > 1 && !s.traits().HasLeader {
			done = func(m Member) bool { return m.Done && m.Speaker == k.Of }
		}
		changed := !s.Isolated || s.Checkout(k.Of).changed()
		return s.checkCounts(k) && changed && slices.ContainsFunc(s.Members, done)
	}
	if !s.checksSatisfy(claimed) {
		return ErrUnproven.With("the check passed before the work too, and nobody has said DONE")
	}
	return nil
}

// unclaimed returns an error unless files have changed and a member has said DONE.
func (s *State) unclaimed() error {
	if !slices.ContainsFunc(s.Checkouts, Checkout.changed) {
		return ErrUnproven.With("no file has changed")
	}
	if !slices.ContainsFunc(s.Members, func(m Member) bool { return m.Done }) {
		return ErrUnproven.With("nobody has said DONE")
	}
	return nil
}

// passesByChance returns an error if a check failed and then passed on the same files. The check may be flaky,
// so a member must also say DONE.
func (s *State) passesByChance() error {
	untouched := len(s.Checkouts) > 0 && !slices.ContainsFunc(s.Checkouts, func(c Checkout) bool { return c.changed() || !c.Known() })
	if untouched && !slices.ContainsFunc(s.Members, func(m Member) bool { return m.Done }) {
		return ErrUnproven.With("the check failed and then passed on the same files, and nobody has said DONE")
	}
	return nil
}

// stuck returns an error if a member has said STUCK. Where several work in their own work trees, all of them
// must have.
func (s *State) stuck() error {
	candidates := s.Candidates()
	if len(candidates) > 1 && slices.ContainsFunc(candidates, func(m Member) bool { return m.Stuck == "" }) {
		return nil
	}
	if m := find(s.Members, func(m Member) bool { return m.Stuck != "" }); m != nil {
		return ErrUnfinished.With("%s is stuck: %s", s.Label(m.Speaker), m.Stuck)
	}
	return nil
}

// unansweredWork returns an error if an unresolved thread has a hand-off, a child thread or a message of the
// user's that got no answer.
func (s *State) unansweredWork() error {
	switch {
	case !s.mode().tracksGoals || s.Status == Resolved:
		return nil
	case s.UnknownName != "":
		return ErrUnfinished.With("work was handed to %q, which is no member's name", s.UnknownName)
	case len(s.Unfinished) > 0:
		return ErrUnfinished.With("threads that its agents started have not finished: %s", strings.Join(s.Unfinished, ", "))
	case s.Reason != ReasonRounds:
		return nil
	case s.handOffPending():
		return ErrUnfinished.With("work was handed to %s, who had no turn left", s.Label(s.Queue[0]))
	case s.userUnanswered():
		return ErrUnfinished.With("your message, turn %d, came too late and was not answered", s.lastUserTurn())
	case s.Policy == Lead && !s.Gated():
		return ErrUnfinished.With("the rounds ran out before the lead said DONE")
	}
	return nil
}

// handOffPending reports whether a member has been handed work and has yet to answer. Under [Mention] every
// turn names someone, so there the goals decide, if there are any.
func (s *State) handOffPending() bool {
	if s.traits().AnyoneHandsOff && s.Gated() {
		return false
	}
	return len(s.Queue) > 0 && !s.Queue[0].IsUser()
}

const mostUnfinished = 10

// unfinishedChildren lists the threads that this one's agents gave to other agents, and that came to nothing.
func (c *change) unfinishedChildren() []string {
	var ids []string
	for _, id := range c.family.children[c.State.ID] {
		child := new(c.family.heads[id].State)
		if !child.mode().tracksGoals || child.Erased || len(child.Members) == 0 || child.ResolvedBy.IsUser() {
			continue
		}
		ended := child.Status == Resolved || child.Reason == ReasonRounds
		if !ended || (child.Turns <= 1 && child.taken() == 0) || child.Shortcoming() != nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids[:min(len(ids), mostUnfinished)]
}

// Candidates lists the members who have a work tree of their own.
func (s *State) Candidates() (members []Member) {
	for _, m := range s.Members {
		if s.Isolated && m.writes() && !m.Judge {
			members = append(members, m)
		}
	}
	if s.Task != nil && len(members) > 1 {
		// The members of a task share the first one's work tree.
		return members[:1]
	}
	return members
}

// Verified reports whether a thread was resolved with a check or a voter, and all of them hold for
// the files as they were last seen. [State.Observed] brings that up to date.
func (s *State) Verified() bool {
	if !s.Verifiable() || s.Status != Resolved || s.Shortcoming() != nil {
		return false
	}
	if !s.Isolated {
		return len(s.Checkouts) > 0 && !slices.ContainsFunc(s.Checkouts, func(c Checkout) bool { return !c.Known() })
	}
	return slices.ContainsFunc(s.Checkouts, func(c Checkout) bool {
		check := s.checkOf(c.Of)
		chosen := s.Best == "" || s.Best == c.Of.Name
		return c.Known() && !c.Discarded && chosen && (check == nil || s.checkCounts(*check))
	})
}
