package agents_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// oneAgent staffs every turn with what a function returns.
type oneAgent func() agents.Agent

func (oneAgent) Serves(threads.Agent) bool { return true }

func (f oneAgent) Staff(context.Context, agents.Assignment) (agents.Agent, error) { return f(), nil }

// toldTo returns the texts of the only session's system prompts and prompts.
func (f *fixture) toldTo() (systems, prompts []string) {
	store := agents.Sessions{Conn: f.Conn, Client: f.Client}
	all := threadtest.Must(store.List(f.t.Context()))
	if len(all) != 1 {
		f.t.Fatalf("there are %d sessions", len(all))
	}
	for step, err := range store.Steps(f.t.Context(), all[0].ID) {
		switch {
		case err != nil:
			f.t.Fatal(err)
		case step.Message == nil:
		case step.Message.Role == "system":
			systems = append(systems, step.Message.Text)
		default:
			prompts = append(prompts, step.Message.Text)
		}
	}
	return systems, prompts
}

func TestASessionHasAllThatItsAgentWasToldOnce(t *testing.T) {
	f := start(t, 6, "a")
	turns := 0
	f.hold(t.Context(), oneAgent(func() agents.Agent {
		turns++
		return agents.Agent{Runner: says(fmt.Sprint("reply ", turns, ".")), Instructions: "THE ROLE", Context: fmt.Sprint("NOTES ", min(turns, 2))}
	}))
	systems, prompts := f.toldTo()
	if len(systems) != 2 || !strings.Contains(systems[0], "THE ROLE\n\nNOTES 1") || !strings.HasSuffix(systems[1], "NOTES 2") {
		t.Errorf("the system prompts are %q", systems)
	}
	if len(prompts) != 6 {
		t.Fatalf("the prompts are %q", prompts)
	}
	all := strings.Join(prompts, "")
	for turn := 1; turn < 6; turn++ {
		if got := strings.Count(all, fmt.Sprint("reply ", turn, ".")); got != 1 {
			t.Errorf("reply %d is stored in %d prompts", turn, got)
		}
	}
	if last := prompts[5]; !strings.Contains(last, "turns 1 to 5 again") || !strings.Contains(last, "It is your turn") || agents.Gist(last) != "a: reply 5." {
		t.Errorf("the last prompt has the gist %q, and is %s", agents.Gist(last), last)
	}
}

func TestAnAgentWhoseOnlyTurnFailedHasASession(t *testing.T) {
	f := start(t, 1, "a")
	fails := runners.Func(func(context.Context, runners.Turn) (string, error) {
		return "", runners.Failf(runners.FailAuth, "no key")
	})
	f.hold(t.Context(), agents.Runners{"a": fails})
	if systems, prompts := f.toldTo(); len(systems) != 1 || len(prompts) != 1 {
		t.Errorf("it was told %q and %q", systems, prompts)
	}
}
