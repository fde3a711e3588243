package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/goals"
)

// BenchmarkGoalHook has the hub running, and threads whose turns have all been delivered.
func BenchmarkGoalHook(b *testing.B) {
	shop := newLab(b).repository("shop")
	shop.run("rota", "connect", "claude", "--as", "alice")
	for range 20 {
		shop.run("rota", "thread", "new", "--as", "alice", "opening")
	}
	hook := func() time.Duration {
		cmd := shop.command(b.Context(), "rota", []string{"hook", "claude", "--as", "alice"})
		cmd.Stdin = strings.NewReader(`{"hook_event_name": "UserPromptSubmit"}`)
		began := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil || len(output) > 0 {
			b.Fatalf("the hook said %q: %v", output, err)
		}
		return time.Since(began)
	}
	took := compare(b, contender{"version", func() time.Duration { return shop.timed("rota", "version") }}, contender{"hook", hook})
	goals.Goal{Work: "A hook with nothing to deliver", Beside: "`rota version`", Unit: "ms", Own: took[1], Other: took[0], Most: 2}.Record(b)
}
