package threads

import "slices"

// OpenFloor takes a post under any name. Members with a runner answer, one at a time,
// whatever they have not seen.
const OpenFloor Policy = "open"

func init() {
	register(OpenFloor, openFloor{}, Traits{
		Description:   "Open: anyone, at any time",
		AnyoneMayPost: true,
	})
}

// quietAfter is how many turns without the user an open floor allows before it wakes nobody.
const quietAfter = 30

type openFloor struct{}

func (openFloor) onTurn(*State, Turn) {}

func (openFloor) turnsPerRound(s *State) int {
	return len(slices.DeleteFunc(s.participants(), func(m Member) bool { return m.Runner == External }))
}

func (p openFloor) next(s *State) ([]Speaker, *Ending) {
	var behind *Member
	participants := s.participants()
	for i, m := range participants {
		if m.Runner != External && s.hasUnseenTurns(m) && (behind == nil || m.Taken < behind.Taken) {
			behind = &participants[i]
		}
	}
	switch {
	case behind != nil && s.SinceUser < quietAfter:
		return []Speaker{behind.Speaker}, nil
	case s.Holder.Worker == "" || p.turnsPerRound(s) < len(participants):
		// No run is waiting for an end, or a member may yet post by hand.
		return nil, nil
	case behind != nil:
		return nil, needsUser("%d turns have gone by without the user", quietAfter)
	case slices.ContainsFunc(participants, s.done):
		return nil, &Ending{Status: Resolved, Reason: ReasonPassed}
	default:
		return nil, needsUser("nobody has anything new to answer")
	}
}
