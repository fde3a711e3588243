package threads

// RoundRobin gives the floor to each member in order.
const RoundRobin Policy = "round-robin"

func init() {
	register(RoundRobin, roundRobin{}, Traits{
		Description: "Round-robin: in order",
	})
}

type roundRobin struct{ inTurn }

func (roundRobin) onTurn(*State, Turn) {}

func (roundRobin) next(s *State) ([]Speaker, *Ending) {
	if s.allPassed() {
		return nil, &Ending{Status: Resolved, Reason: ReasonPassed}
	}
	participants := s.participants()
	return []Speaker{participants[(s.FirstSeat+s.taken())%len(participants)].Speaker}, nil
}
