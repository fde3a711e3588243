package agents

import (
	"context"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// LostTails compares a thread, of any project, with its members' sessions, and describes each that
// has lost its end.
func LostTails(ctx context.Context, conn *bus.Conn, thread *threads.State, turns []threads.Turn) (findings []string, err error) {
	losses, err := FindLosses(ctx, conn, thread, turns)
	for _, loss := range losses {
		findings = append(findings, loss.Text)
	}
	return findings, err
}

// FindLosses is [LostTails] with findings that can be accepted. It is exported for rota's own packages only.
//
// A reply is stored in the session before it becomes a turn, and a turn is stored before a session
// is shown it. So the thread shows how far a session must go, and the other way round.
func FindLosses(ctx context.Context, conn *bus.Conn, thread *threads.State, turns []threads.Turn) ([]bus.Finding, error) {
	latest := map[string]threads.Turn{}
	for _, turn := range turns {
		latest[turn.Session] = turn
	}
	var findings []bus.Finding
	for _, m := range thread.Members {
		for _, standIn := range []bool{false, true} {
			id := sessionID(thread, m.Speaker, standIn)
			var last sessionEntry
			found, err := conn.Load(ctx, bus.Session(m.Project, id), &last)
			if err != nil {
				return nil, err
			}
			if !found {
				continue
			}
			turn, wrote := latest[id]
			if wrote && last.precedesReplyOf(turn) {
				findings = append(findings, bus.Finding{
					Kind: bus.LostSteps, Of: thread.ID, At: uint64(turn.N), Session: id,
					Text: fmt.Sprintf("session %s has lost its latest steps: it had written turn %d of thread %s", id, turn.N, thread.ID),
				})
			}
			if shown := max(last.Head.Delivered, last.Head.Recorded); shown > thread.Turns {
				findings = append(findings, bus.Finding{
					Kind: bus.LostTurns, Of: thread.ID, At: uint64(shown), Session: id,
					Text: fmt.Sprintf("thread %s has lost its latest turns: session %s was shown turn %d", thread.ID, id, shown),
				})
			}
		}
	}
	return findings, nil
}

// precedesReplyOf reports whether the entry was stored before the reply that became this turn.
func (e sessionEntry) precedesReplyOf(turn threads.Turn) bool {
	return e.Head.Nth < turn.Nth || (e.Head.Nth == turn.Nth && e.Reply == nil)
}
