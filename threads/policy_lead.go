package threads

// Lead has the first member name who is to work, and gives it the floor after each reply.
const Lead Policy = "lead"

func init() {
	register(Lead, lead{}, Traits{
		Description: "Lead: the first directs",
		Briefing:    leadBriefing,
		HasLeader:   true,
	})
}

func leadBriefing(s *State, reader Speaker) string {
	if reader != s.Leader() {
		return s.Label(s.Leader()) + " leads, and speaks after each reply. Do what you are handed, and report."
	}
	return "You lead. Hand out work by ending with a line NEXT: name, or several names; the floor comes back to you when they have replied.\n" +
		"NEXT: user asks the user. When the whole task is finished, end with a line DONE."
}

type lead struct{ inTurn }

func (lead) onTurn(s *State, t Turn) {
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
	switch first := s.participants()[0]; {
	case len(s.Queue) > 0:
		return s.headOfQueue()
	case first.Unclear && (first.Passed || !s.failing()):
		return nil, needsUser("%s has neither handed out work nor said DONE", s.Label(first.Speaker))
	default:
		return []Speaker{first.Speaker}, nil
	}
}
