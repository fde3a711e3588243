package agents_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/runners"
)

type steerable struct{ remembering }

func (steerable) TakesSteering() bool { return true }

func TestAMessageInMidTurnCountsAsSeenOnlyIfItWasDelivered(t *testing.T) {
	for name, tc := range map[string]struct {
		delivered [2]bool
		second    string
		missed    int
	}{
		"both":            {delivered: [2]bool{true, true}},
		"neither":         {second: "2:user 3:user", missed: 3},
		"only the first":  {delivered: [2]bool{true, false}, second: "3:user", missed: 3},
		"only the second": {delivered: [2]bool{false, true}, second: "2:user 3:user", missed: 3},
	} {
		f := start(t, 2, "a")
		var got []string
		run := func(ctx context.Context, turn runners.Turn) (string, error) {
			got = append(got, shown(turn.Prompt))
			if len(got) > 1 {
				return "again", nil
			}
			for _, delivered := range tc.delivered {
				f.userSays("use tabs")
				steer := <-turn.Steering
				got = append(got, shown(steer.Text))
				if delivered {
					steer.Delivered()
				}
			}
			return "done", turn.Journal.SaveSession(ctx, runners.Session{ID: "v1"})
		}
		state := f.hold(t.Context(), agents.Runners{"a": steerable{remembering{run, runners.VendorMemory}}})
		if diff := cmp.Diff([]string{"1:user", "2:user", "3:user", tc.second}, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if missed := f.Turns(state.ID)[3].Missed; missed != tc.missed {
			t.Errorf("%s: the reply missed turn %d, want %d", name, missed, tc.missed)
		}
	}
}

func TestWordsFromBeforeAMessageDoNotAnswerIt(t *testing.T) {
	for name, tc := range map[string]struct {
		signal string
		// replies has one for each run. The message is delivered in the first, and an empty one is a lost session.
		replies []string
	}{
		"a signal by tool":       {signal: "VERDICT: approve", replies: []string{"I have not looked at that."}},
		"a session that is lost": {replies: []string{"", "done"}},
	} {
		f := start(t, 1, "a")
		runs := 0
		run := func(ctx context.Context, turn runners.Turn) (string, error) {
			runs++
			if runs == 1 {
				f.userSays("use tabs")
				(<-turn.Steering).Delivered()
			}
			err := turn.Journal.SaveSession(ctx, runners.Session{ID: "v1"})
			reply := tc.replies[min(runs, len(tc.replies))-1]
			if reply == "" {
				return "", runners.Failf(runners.FailUnknownSession, "gone")
			}
			return reply, err
		}
		agent := agents.Agent{Runner: steerable{remembering{run, runners.VendorMemory}}, Signals: func(string) string { return tc.signal }}
		state := f.hold(t.Context(), signalling{agents.Runners{"a": agent.Runner}, agent})
		if missed := f.Turns(state.ID)[2].Missed; missed != 2 {
			t.Errorf("%s: the reply missed turn %d, want 2", name, missed)
		}
	}
}

type signalling struct {
	agents.Runners
	agent agents.Agent
}

func (s signalling) Staff(context.Context, agents.Assignment) (agents.Agent, error) {
	return s.agent, nil
}
