package agents

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

func TestEachTurnsMessagesAreFoundAmongThoseOfOtherSessions(t *testing.T) {
	conn := bustest.Start(t).Connect()
	sessions := Sessions{conn, threads.NewClient(conn, threads.Project{ID: "shop"})}
	// The turns have 0, 1, 2, 0, 1, ... messages.
	want, last := make([][]runners.Message, 9), map[string]uint64{}
	for nth := range 8 {
		for i := range nth % 3 {
			for _, id := range []string{"mine", "other"} {
				message := runners.Message{Text: fmt.Sprint(id, nth, i)}
				seq, err := conn.Append(t.Context(), sessions.topic(id), last[id], sessionEntry{Message: &message, Head: sessionHead{Nth: nth}})
				if last[id] = seq; err != nil {
					t.Fatal(err)
				}
			}
			want[nth] = append(want[nth], runners.Message{Text: fmt.Sprint("mine", nth, i)})
		}
	}
	for nth := range want {
		got, err := sessions.Messages(t.Context(), threads.Turn{Session: "mine", Nth: nth})
		if diff := cmp.Diff(want[nth], got); err != nil || diff != "" {
			t.Errorf("turn %d: %v\n%s", nth, err, diff)
		}
	}
}
