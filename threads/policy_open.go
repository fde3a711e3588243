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

func (openFloor) hear(*State, Turn) {}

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
