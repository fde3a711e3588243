package agents

import (
	"context"
	"fmt"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// LostTails compares a thread, of any project, with its members' sessions. A reply is stored in the
// session before it is a turn, and a turn before a session is shown it, so each tells of the other's end.
func LostTails(ctx context.Context, conn *bus.Conn, thread *threads.State, turns []threads.Turn) (findings []string, err error) {
	latest := map[string]threads.Turn{}
	for _, turn := range turns {
		latest[turn.Session] = turn
	}
	for _, m := range thread.Members {
		for _, standIn := range []bool{false, true} {
			id, last := sessionID(thread, m.Speaker, standIn), sessionEntry{}
			if found, err := conn.Load(ctx, bus.Session(m.Project, id), &last); err != nil {
				return nil, err
			} else if !found {
				continue
			}
			if turn, ok := latest[id]; ok && (last.Head.Nth < turn.Nth || last.Head.Nth == turn.Nth && last.Reply == nil) {
				findings = append(findings, fmt.Sprintf("session %s has lost its latest steps: it had written turn %d of thread %s", id, turn.N, thread.ID))
			}
			if last.Head.Delivered > thread.Turns {
				findings = append(findings, fmt.Sprintf("thread %s has lost its latest turns: session %s was shown turn %d", thread.ID, id, last.Head.Delivered))
			}
		}
	}
	return findings, nil
}
