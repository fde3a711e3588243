package threads

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
)

// Policy names a rule for who speaks next.
type Policy string

const (
	// RoundRobin gives the floor to each member in order.
	RoundRobin Policy = "round-robin"
	// OpenFloor takes a post under any name. Members with a runner answer, one at a time,
	// whatever they have not seen.
	OpenFloor Policy = "open"
	// Mention gives the floor to whoever a turn names with "NEXT: name" or @name.
	Mention Policy = "mention"
	// Lead has the first member name who is to work, and gives it the floor after each reply.
	Lead Policy = "lead"
	// Panel has all members answer at once, without seeing each other's answer of that round.
	Panel Policy = "panel"
)

// A policy is a pure rule. Limits, checks, verdicts and the judge are applied around it.
type policy interface {
	// takesAnyPost reports whether speakers need no grant.
	takesAnyPost() bool
	// seats is how many turns make a round.
	seats(s *State) int
	// hear notes in the state what a turn, which is the latest, means for who speaks.
	hear(s *State, t Turn)
	// next is asked whenever an open thread has no grant outstanding, and changes nothing.
	// It returns who is to speak, or how the thread ends, or neither.
	next(s *State) ([]Speaker, *Ending)
}

var policies = map[Policy]policy{RoundRobin: roundRobin{}, OpenFloor: openFloor{}, Mention: mention{}, Lead: lead{}, Panel: panel{}}

// Policies lists the policies, sorted.
func Policies() []Policy { return slices.Sorted(maps.Keys(policies)) }

// Validate returns an error that suggests a policy, unless this is one.
func (p Policy) Validate() error {
	if policies[p] != nil {
		return nil
	}
	var known []string
	for _, name := range Policies() {
		known = append(known, string(name))
	}
	return bus.ErrInvalid.With("%.40q is not a policy; %s", p, names.Hint(string(p), known))
}

// An Ending is a status other than open, and why.
type Ending struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

func needsUser(format string, args ...any) *Ending {
	return &Ending{Paused, ReasonNeedsUser, fmt.Sprintf(format, args...)}
}

// seated lists the members among whom a policy chooses: all but the judge.
func (s *State) seated() []Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.Judge })
}

// behind reports whether a member has something to answer. A judge's conclusion calls for no answer.
func (s *State) behind(m Member) bool {
	if last := s.Member(s.LastSpeaker); last != nil && last.Judge && !last.Votes {
		return m.Seen < s.Turns-1
	}
	return m.Seen < s.Turns
}

// userUnheard reports whether no member has answered since being shown what the user said last.
func (s *State) userUnheard() bool {
	return !slices.ContainsFunc(s.seated(), func(m Member) bool { return m.Seen >= s.lastUserTurn() })
}

func (s *State) lastUserTurn() int { return s.Turns - s.SinceUser }

// done reports whether a member has nothing to add. Where there are goals, its own DONE does not settle that.
func (s *State) done(m Member) bool { return (m.Passed && !s.behind(m)) || (m.Done && !s.Gated()) }

func (s *State) allPassed() bool {
	return !slices.ContainsFunc(s.seated(), func(m Member) bool { return !s.done(m) })
}

// inTurn is what the policies have in common under which only the holder of a grant speaks.
type inTurn struct{}

func (inTurn) takesAnyPost() bool { return false }
func (inTurn) seats(s *State) int { return len(s.seated()) }

type roundRobin struct{ inTurn }

func (roundRobin) hear(*State, Turn) {}

func (roundRobin) next(s *State) ([]Speaker, *Ending) {
	if s.allPassed() {
		return nil, &Ending{Resolved, ReasonPassed, ""}
	}
	seated := s.seated()
	return []Speaker{seated[(s.FirstSeat+s.taken())%len(seated)].Speaker}, nil
}

type mention struct{ inTurn }

func (mention) hear(s *State, t Turn) {
	named := s.namedIn(t)
	switch {
	case len(named.next) > 0:
		s.Queue = named.next
		s.noteUnknownName(t, named)
	case s.Member(t.Author) != nil || len(named.mentioned) > 0:
		s.enqueue(named.mentioned...)
	case len(s.Queue) == 0 && len(s.Grants) == 0:
		// A message to nobody in particular is for whoever spoke last.
		s.enqueue(s.latestSeated().Speaker)
	}
}

func (mention) next(s *State) ([]Speaker, *Ending) {
	switch last := s.latestSeated(); {
	case len(s.Queue) > 0:
		return s.headOfQueue()
	case s.failing() && !last.Passed, s.userUnheard():
		return []Speaker{s.mender(last)}, nil
	case last.Votes && last.Verdict == Block && s.mender(last) != last.Speaker && !s.Member(s.mender(last)).Passed:
		return []Speaker{s.mender(last)}, nil
	case last.Done && !s.Gated():
		return nil, &Ending{Status: Resolved, Reason: ReasonResolved}
	}
	return nil, needsUser("nobody is named to speak next")
}

// mender returns who is to go on after a member that named nobody. A voter's objections are for the latest writer.
func (s *State) mender(last Member) Speaker {
	writers := slices.DeleteFunc(s.seated(), func(m Member) bool { return !m.writes() || m.Votes })
	if !last.Votes || len(writers) == 0 || s.userUnheard() {
		return last.Speaker
	}
	return slices.MaxFunc(writers, func(a, b Member) int { return a.Latest - b.Latest }).Speaker
}

func (s *State) noteUnknownName(t Turn, named naming) {
	if !t.Author.IsUser() {
		s.UnknownName = named.unknown
	}
}

func (s *State) leads(who Speaker) bool { return s.Policy == Lead && s.Leader() == who }

// Leader is the member who hands out work under [Lead].
func (s *State) Leader() Speaker { return s.seated()[0].Speaker }

type lead struct{ inTurn }

func (lead) hear(s *State, t Turn) {
	if t.Author != s.Leader() {
		return
	}
	named := s.namedIn(t)
	switch {
	case len(named.next) > 0:
		s.Queue = named.next
		s.Resolving = nil
		s.Member(t.Author).Done = false
		s.noteUnknownName(t, named)
	case s.Member(t.Author).Done:
		s.Resolving = &Resolution{By: t.Author}
	default:
		s.enqueue(named.mentioned...)
	}
}

func (lead) next(s *State) ([]Speaker, *Ending) {
	switch first := s.seated()[0]; {
	case len(s.Queue) > 0:
		return s.headOfQueue()
	case first.Unclear && (first.Passed || !s.failing()):
		return nil, needsUser("%s has neither handed out work nor said DONE", s.Label(first.Speaker))
	default:
		return []Speaker{first.Speaker}, nil
	}
}

type panel struct{ inTurn }

func (panel) hear(s *State, t Turn) {
	if m := s.Member(t.Author); m != nil && !m.Judge && s.Sealed == 0 {
		s.Sealed = t.N
	}
}

func (p panel) next(s *State) (speakers []Speaker, _ *Ending) {
	if s.taken()%p.seats(s) == 0 && s.allPassed() {
		return nil, &Ending{Resolved, ReasonPassed, ""}
	}
	for _, m := range s.seated() {
		if m.Taken <= s.taken()/p.seats(s) {
			speakers = append(speakers, m.Speaker)
		}
	}
	// An approval is not taken from a post while other turns are under way, so external voters go last.
	first := slices.DeleteFunc(slices.Clone(speakers), func(who Speaker) bool {
		return s.Member(who).Votes && s.Member(who).Runner == External
	})
	if len(first) > 0 {
		return first, nil
	}
	return speakers, nil
}

// quietAfter is how many turns without the user an open floor allows before it wakes nobody.
const quietAfter = 30

type openFloor struct{}

func (openFloor) takesAnyPost() bool { return true }
func (openFloor) hear(*State, Turn)  {}

func (openFloor) seats(s *State) int {
	return len(slices.DeleteFunc(s.seated(), func(m Member) bool { return m.Runner == External }))
}

func (p openFloor) next(s *State) ([]Speaker, *Ending) {
	var behind *Member
	seated := s.seated()
	for i, m := range seated {
		if m.Runner != External && s.behind(m) && (behind == nil || m.Taken < behind.Taken) {
			behind = &seated[i]
		}
	}
	switch {
	case behind != nil && s.SinceUser < quietAfter:
		return []Speaker{behind.Speaker}, nil
	case s.Holder.Worker == "" || p.seats(s) < len(seated):
		// No run is waiting for an end, or a member may yet post by hand.
		return nil, nil
	case behind != nil:
		return nil, needsUser("%d turns have gone by without the user", quietAfter)
	case slices.ContainsFunc(seated, s.done):
		return nil, &Ending{Resolved, ReasonPassed, ""}
	default:
		return nil, needsUser("nobody has anything new to answer")
	}
}
