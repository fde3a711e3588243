package threads

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/policies"
)

// Policy names a rule for who speaks next.
type Policy string

// Traits is what the code around a policy needs to know of it. Test a trait, never a policy's name,
// so that a new policy works everywhere. Traits is exported for rota's own packages only.
type Traits struct {
	// Description is the policy's line in a menu.
	Description string
	// Briefing tells a member how turns are taken. It must return the same text for as long as the
	// thread lasts, since vendor CLIs keep the system prompt of their first turn.
	Briefing func(s *State, reader Speaker) string
	// DefaultRounds, if set, replaces the usual default number of rounds, and that of the settings.
	DefaultRounds int
	// Concurrent is set if the members of a round answer at the same time.
	Concurrent bool
	// ReadOnly is set if members may change files only in work trees of their own.
	ReadOnly bool
	// AnyoneMayPost is set if a post needs neither a grant nor membership.
	AnyoneMayPost bool
	// AnyoneHandsOff is set if each member names the next speaker.
	AnyoneHandsOff bool
	// HasLeader is set if the first member alone names speakers, and says when the task is done.
	HasLeader bool
}

// speakWhenNamed reports whether a member gets a turn only after another has named it.
func (t Traits) speakWhenNamed() bool { return t.AnyoneHandsOff || t.HasLeader }

// A turnRule is the part of a policy that chooses speakers. It reads no clock and does no I/O.
// The state machine applies limits, checks, verdicts and the judge around it.
type turnRule interface {
	// turnsPerRound is how many turns make a round.
	turnsPerRound(s *State) int
	// onTurn notes in the state what the latest turn means for who speaks.
	onTurn(s *State, t Turn)
	// next returns who is to speak, or how the thread ends, or neither. It is called whenever an
	// open thread has no grant outstanding, and changes nothing.
	next(s *State) ([]Speaker, *Ending)
}

// A descriptor is all that rota knows of one policy.
type descriptor struct {
	rule   turnRule
	traits Traits
}

var descriptors = map[Policy]descriptor{}

// register is called once by each policy's file. The name must also be in [policies.Names].
func register(name Policy, rule turnRule, traits Traits) {
	descriptors[name] = descriptor{rule: rule, traits: traits}
}

// Policies lists the policies, sorted.
func Policies() []Policy { return slices.Sorted(maps.Keys(descriptors)) }

// OfferedPolicies lists the policies in the order in which help and menus show them.
// It is exported for rota's own packages only.
func OfferedPolicies() []Policy {
	var offered []Policy
	for _, name := range policies.Names() {
		offered = append(offered, Policy(name))
	}
	return offered
}

// Validate returns an error that suggests a policy, unless p is one.
func (p Policy) Validate() error {
	err := policies.Check(string(p))
	if err != nil {
		return bus.ErrInvalid.With("%v", err)
	}
	return nil
}

// Traits describes the policy. A policy that this release does not know has none of the traits.
// The method is exported for rota's own packages only.
func (p Policy) Traits() Traits {
	traits := descriptors[p].traits
	if traits.Briefing == nil {
		traits.Briefing = func(*State, Speaker) string { return "Members take turns." }
	}
	return traits
}

// known is false for a policy that a later release has stored.
func (p Policy) known() bool { return descriptors[p].rule != nil }

func (s *State) rule() turnRule { return descriptors[s.Policy].rule }

func (s *State) traits() Traits { return s.Policy.Traits() }

// HandsOff reports whether the policy lets this member name the next speaker.
// It is exported for rota's own packages only.
func (s *State) HandsOff(who Speaker) bool { return s.traits().AnyoneHandsOff || s.leads(who) }

// An Ending is a status other than open, and why.
type Ending struct {
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	Detail string `json:"detail,omitempty"`
	// FailureKind and ResetsAt become those of the [State].
	FailureKind string    `json:"failure_kind,omitempty"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
}

func needsUser(format string, args ...any) *Ending {
	return &Ending{Status: Paused, Reason: ReasonNeedsUser, Detail: fmt.Sprintf(format, args...)}
}

// participants lists the members among whom a policy chooses: all but the judge.
func (s *State) participants() []Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.Judge })
}

// hasUnseenTurns reports whether a member has something to answer. A judge's conclusion calls for no answer.
func (s *State) hasUnseenTurns(m Member) bool {
	if last := s.Member(s.LastSpeaker); last != nil && last.Judge && !last.Votes {
		return m.Seen < s.Turns-1
	}
	return m.Seen < s.Turns
}

// userUnanswered reports whether no member has answered since being shown what the user said last.
func (s *State) userUnanswered() bool {
	return !slices.ContainsFunc(s.participants(), func(m Member) bool { return m.hasHeard(s.lastUserTurn()) })
}

func (s *State) lastUserTurn() int { return s.Turns - s.SinceUser }

// done reports whether a member has nothing to add. In a thread with checks or voters, saying DONE is not
// enough for that.
func (s *State) done(m Member) bool {
	return (m.Passed && !s.hasUnseenTurns(m)) || (m.Done && !s.Gated())
}

func (s *State) allPassed() bool {
	return !slices.ContainsFunc(s.participants(), func(m Member) bool { return !s.done(m) })
}

// inTurn is embedded by the rules under which a round is one turn for each participant.
type inTurn struct{}

func (inTurn) turnsPerRound(s *State) int { return len(s.participants()) }

func (s *State) noteUnknownName(t Turn, named namedSpeakers) {
	if !t.Author.IsUser() {
		s.UnknownName = named.unknown
	}
}

func (s *State) leads(who Speaker) bool { return s.traits().HasLeader && s.Leader() == who }

// Leader is the member who hands out work under [Lead].
func (s *State) Leader() Speaker { return s.participants()[0].Speaker }
