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
