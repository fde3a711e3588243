package threads

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/names"
)

// Policy names a rule for who speaks next.
type Policy string

const (
	// RoundRobin gives the floor to each member in order.
	RoundRobin Policy = "round-robin"
	// OpenFloor takes a post under any name. Members with a runner answer, one at a time,
	// whatever they have not seen.
	OpenFloor Policy = "open"
)

// A policy is a pure rule. Limits on rounds, tokens and time are applied around it.
type policy interface {
	// takesAnyPost reports whether speakers need no grant.
	takesAnyPost() bool
	// seats is how many turns make a round.
	seats(s *State) int
	// next is asked whenever an open thread has no grant outstanding.
	// It returns who is to speak, or how the thread ends, or neither.
	next(s *State) ([]Speaker, *ending)
}

var policies = map[Policy]policy{RoundRobin: roundRobin{}, OpenFloor: openFloor{}}

func (p Policy) validate() error {
	if policies[p] != nil {
		return nil
	}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(policies)) {
		known = append(known, string(name))
	}
	return bus.ErrInvalid.With("%.40q is not a policy; %s", p, names.Hint(string(p), known))
}

// An ending is a status other than open, and why.
type ending struct {
	status Status
	reason Reason
	detail string
}

type roundRobin struct{}

func (roundRobin) takesAnyPost() bool { return false }
func (roundRobin) seats(s *State) int { return len(s.Members) }

func (roundRobin) next(s *State) ([]Speaker, *ending) {
	if !slices.ContainsFunc(s.Members, func(m Member) bool { return !m.Passed || m.Seen < s.Turns }) {
		return nil, &ending{Resolved, ReasonPassed, ""}
	}
	return []Speaker{s.Members[s.taken()%len(s.Members)].Speaker}, nil
}

// quietAfter is how many turns without the user an open floor allows before it wakes nobody.
const quietAfter = 30

type openFloor struct{}

func (openFloor) takesAnyPost() bool { return true }

func (openFloor) seats(s *State) int {
	n := 0
	for _, m := range s.Members {
		if m.Runner != External {
			n++
		}
	}
	return n
}

func (p openFloor) next(s *State) ([]Speaker, *ending) {
	var behind *Member
	for i, m := range s.Members {
		if m.Runner != External && m.Seen < s.Turns && (behind == nil || m.Taken < behind.Taken) {
			behind = &s.Members[i]
		}
	}
	switch {
	case behind != nil && s.SinceUser < quietAfter:
		return []Speaker{behind.Speaker}, nil
	case s.Holder.Worker == "" || p.seats(s) < len(s.Members):
		// No run is waiting for an end, or a member may yet post by hand.
		return nil, nil
	case behind != nil:
		return nil, &ending{Paused, ReasonNeedsUser, fmt.Sprintf("%d turns have gone by without the user", quietAfter)}
	case slices.ContainsFunc(s.Members, func(m Member) bool { return m.Passed }):
		return nil, &ending{Resolved, ReasonPassed, ""}
	default:
		return nil, &ending{Paused, ReasonNeedsUser, "nobody has anything new to answer"}
	}
}
