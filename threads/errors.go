package threads

import (
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// Refusals of the coordinator. Unknown names are [bus.ErrNotFound], and bad input is [bus.ErrInvalid].
var (
	// ErrOutOfTurn is a post by someone who does not hold the floor.
	ErrOutOfTurn = &bus.Error{Code: "out_of_turn", Message: "out of turn"}
	// ErrNotOpen is a command that the thread's status rules out.
	ErrNotOpen = &bus.Error{Code: "not_open", Message: "the thread is not open"}
	// ErrHeld is an attempt to take a thread from a run that still answers.
	ErrHeld = &bus.Error{Code: "held", Message: "another run holds the thread"}
	// ErrInTurn is something that an agent may not do from inside its turn.
	ErrInTurn = &bus.Error{Code: "in_turn", Message: "not allowed inside a turn"}
	// ErrRevoked means that a grant has ended or belongs to another worker.
	ErrRevoked = &bus.Error{Code: "revoked", Message: "the turn is over"}
	// ErrLimit means that a limit leaves no room to start or continue.
	ErrLimit = &bus.Error{Code: "limit", Message: "a limit has been reached"}
)

func errNoThread(id string) error { return bus.ErrNotFound.With("there is no thread %.40q", id) }

func errNotOpen(s *State) error {
	if s.Task != nil {
		return errOfTask(s, "is "+s.Standing())
	}
	advice := bus.Advice{Kind: nextstep.Resume, Thread: s.ID}
	if s.Closed() {
		advice.Kind = nextstep.Reopen
	}
	if s.Reason == ReasonRounds {
		advice.Limits = []nextstep.Limit{nextstep.Rounds}
	}
	return ErrNotOpen.Advising(advice, "thread %s is %s", s.ID, s.Standing())
}

func errNotMember(s *State, who Speaker) error {
	if who.Name == names.Script {
		return ErrOutOfTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsMember}, "thread %s takes turns, and %s", s.ID, holdsTheFloor(s))
	}
	known := []string{names.User}
	for _, m := range s.Members {
		known = append(known, s.Label(m.Speaker))
	}
	return bus.ErrNotFound.With("%q is not a member of thread %s; %s", who.Name, s.ID, names.Hint(who.Name, known))
}

func errInterruptBy(e envelope) error {
	if e.Under != "" {
		return ErrInTurn.With("only the user may interrupt a turn: ask the user to do it")
	}
	return ErrOutOfTurn.Advising(bus.Advice{Kind: nextstep.SpeakAsUser}, "only the user may interrupt a turn, and this post is by %s", e.By.Name)
}

func errOwnThread(thread string) error {
	return ErrInTurn.With("you are taking a turn in thread %s: your reply is the turn, so just finish your answer", thread)
}

func holdsTheFloor(s *State) string {
	if len(s.Grants) == 0 {
		return "nobody holds the floor"
	}
	return strings.Join(s.Floor(), ", ") + " holds the floor"
}
