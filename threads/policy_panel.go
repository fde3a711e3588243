package threads

import "slices"

// Panel has all members answer at once, without seeing each other's answer of that round.
const Panel Policy = "panel"

func init() {
	register(Panel, panel{}, Traits{
		Description:   "Panel: all at once",
		Briefing:      panelBriefing,
		Concurrent:    true,
		ReadOnly:      true,
		DefaultRounds: 1,
	})
}

func panelBriefing(*State, Speaker) string {
	return "All members answer at once, and see each other's answers only in the next round."
}

type panel struct{ inTurn }

func (panel) onTurn(s *State, t Turn) {
	if m := s.Member(t.Author); m != nil && !m.Judge && s.Sealed == 0 {
		s.Sealed = t.N
	}
}

func (p panel) next(s *State) (speakers []Speaker, _ *Ending) {
	if s.taken()%p.turnsPerRound(s) == 0 && s.allPassed() {
		return nil, &Ending{Status: Resolved, Reason: ReasonPassed}
	}
	for _, m := range s.participants() {
		if m.Taken <= s.taken()/p.turnsPerRound(s) {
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
