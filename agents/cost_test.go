package agents_test

import (
	"context"
	"testing"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
)

// priced charges a dollar for each token of the model "listed", and guesses ten for any other.
type priced struct{ agents.Runners }

func (p priced) Staff(ctx context.Context, a agents.Assignment) (agents.Agent, error) {
	agent, err := p.Runners.Staff(ctx, a)
	agent.Price = func(model string, used runners.Usage) *float64 {
		if model != "listed" {
			return nil
		}
		return new(float64(used.Tokens()))
	}
	agent.GuessPrice = func(_ string, used runners.Usage) *float64 { return new(10 * float64(used.Tokens())) }
	return agent, err
}

func TestAPartlyKnownCostIsALowerBoundAndAGuessIsNeverShown(t *testing.T) {
	type call struct {
		model string
		used  runners.Usage
	}
	two := runners.Usage{InputTokens: 2}
	part := two.Instalment()
	balance := runners.Usage{InputTokens: 2, CostUSD: new(3.0)}.Balance(part)
	for name, tc := range map[string]struct {
		calls   []call
		shown   string
		charged float64
	}{
		"listed":             {[]call{{"listed", two}}, "2 tokens in, 0 out · $2.0000", 2},
		"unlisted":           {[]call{{"new", two}}, "2 tokens in, 0 out · cost unknown", 20},
		"both":               {[]call{{"listed", two}, {"new", two}, {"listed", two}}, "6 tokens in, 0 out · at least $4.0000", 24},
		"cut off":            {[]call{{"listed", part}}, "2 tokens in, 0 out · at least $2.0000", 2},
		"cut off, unlisted":  {[]call{{"new", part}}, "2 tokens in, 0 out · cost unknown", 20},
		"stated at the end":  {[]call{{"new", part}, {"new", balance}}, "2 tokens in, 0 out · $3.0000", 3},
		"stated, after more": {[]call{{"new", two}, {"listed", part}, {"listed", balance}}, "4 tokens in, 0 out · at least $3.0000", 23},
	} {
		f := start(t, 1, "a")
		run := func(ctx context.Context, turn runners.Turn) (string, error) {
			bill := threadtest.Must(turn.Meter.Admit(ctx, 1))
			for _, c := range tc.calls {
				turn.Emit(runners.Event{Kind: runners.EventModel, Text: c.model})
				threadtest.Must(0, bill(ctx, c.used))
			}
			return "done", nil
		}
		state := threadtest.Must(f.worker.Hold(t.Context(), priced{agents.Runners{"a": runners.Func(run)}}, f.head)).State
		if got := view.Cost(state.Usage()); got != tc.shown || state.Charged != tc.charged {
			t.Errorf("%s: shown as %q, and charged $%v", name, got, state.Charged)
		}
	}
}
