package view

import (
	"time"

	"github.com/rota-agents/rota/threads"
)

// A Wait is the JSON form of a turn that waits to begin. Scripts rely on it: fields may be added, never changed.
type Wait struct {
	// Agent is the member's label, and is empty for a check.
	Agent string           `json:"agent,omitempty"`
	For   threads.Obstacle `json:"for"`
	// Until is when the vendor is tried again, and ResetsAt when it has said that its quota is back.
	Until    time.Time `json:"until,omitzero"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Message is the start of what the vendor said.
	Message string `json:"message,omitempty"`
}

// WaitOf describes one of a thread's waits.
func WaitOf(s *threads.State, w threads.Wait) Wait {
	wait := Wait{For: w.For, Until: w.Until.Truncate(time.Second), ResetsAt: w.ResetsAt, Message: w.Message}
	if w.Grant.Kind == threads.GrantTurn {
		wait.Agent = s.Label(w.Grant.Member)
	}
	return wait
}

// Words describes the wait in lower case and without a full stop, as in "coder waits for its quota until 03:00".
func (w Wait) Words(now time.Time) string {
	switch {
	case w.For == threads.ObstaclePlace:
		return "waiting for another task to make room"
	case w.For == threads.ObstacleOutage:
		return w.Agent + " waits out an outage, and tries again at " + exactClock(w.Until, now)
	case w.ResetsAt.IsZero():
		return w.Agent + " waits for its quota, and tries again at " + exactClock(w.Until, now)
	}
	return w.Agent + " waits for its quota until " + exactClock(w.Until, now)
}

// exactClock is [Clock] with the seconds, if the time is so near that they matter.
func exactClock(t, now time.Time) string {
	if t.Sub(now) < 2*time.Minute {
		return Clock(t, now) + t.Format(":05")
	}
	return Clock(t, now)
}
