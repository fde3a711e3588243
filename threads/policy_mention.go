package threads

import "slices"

// Mention gives the floor to whoever a turn names with "NEXT: name" or @name.
const Mention Policy = "mention"

func init() {
	register(Mention, mention{}, Traits{
		Description:    "Mention: who is named",
		Briefing:       mentionBriefing,
		AnyoneHandsOff: true,
	})
}

func mentionBriefing(*State, Speaker) string {
	return "Whoever is named speaks next: end with a line NEXT: name, or write @name. If you name nobody, the thread waits for the user."
}

type mention struct{ inTurn }

func (mention) onTurn(s *State, t Turn) {
	named := s.namedIn(t)
	switch {
	case len(named.next) > 0:
		s.Queue = named.next
		s.noteUnknownName(t, named)
	case s.Member(t.Author) != nil || len(named.mentioned) > 0:
		s.enqueue(named.mentioned...)
	case len(s.Queue) == 0 && !s.floorIsTaken():
		// A message to nobody in particular is for whoever spoke last.
		s.enqueue(s.latestParticipant().Speaker)
	}
}

func (mention) next(s *State) ([]Speaker, *Ending) {
	switch last := s.latestParticipant(); {
	case len(s.Queue) > 0:
		return s.headOfQueue()
	case s.failing() && !last.Passed, s.userUnanswered():
		return []Speaker{s.nextAuthor(last)}, nil
	case last.Votes && last.Verdict == Block && s.nextAuthor(last) != last.Speaker && !s.Member(s.nextAuthor(last)).Passed:
		return []Speaker{s.nextAuthor(last)}, nil
	case last.Done && !s.Gated():
		return nil, &Ending{Status: Resolved, Reason: ReasonResolved}
	}
	return nil, needsUser("nobody is named to speak next")
}

// nextAuthor returns who is to go on after a member that named nobody: that member, or after a voter the
// latest writer, who has its objections to answer.
func (s *State) nextAuthor(last Member) Speaker {
	writers := slices.DeleteFunc(s.participants(), func(m Member) bool { return !m.writes() || m.Votes })
	if !last.Votes || len(writers) == 0 || s.userUnanswered() {
		return last.Speaker
	}
	return slices.MaxFunc(writers, func(a, b Member) int { return a.Latest - b.Latest }).Speaker
}
