package claude

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

// A steeredBench has a warm process, and a user who writes while the model is being called.
type steeredBench struct {
	*clitest.Bench
	delivered []string
}

func newSteeredBench(t *testing.T) *steeredBench {
	b := &steeredBench{Bench: clitest.NewBench(t, vendor)}
	b.Steering = make(chan runners.Steer)
	b.Pool = runners.NewPool(1, time.Hour)
	t.Cleanup(b.Pool.Close)
	return b
}

func (b *steeredBench) saysDuring(text string, step fakemodel.Script) fakemodel.Script {
	return func(request fakemodel.Request) fakemodel.Reply {
		b.Steering <- runners.Steer{Text: text, Delivered: func() { b.delivered = append(b.delivered, text) }}
		return step(request)
	}
}

func TestRealAMessageInMidTurnReachesTheNextModelCall(t *testing.T) {
	b := newSteeredBench(t)
	testenv.WriteFile(t, filepath.Join(b.Dir, "file"), "the-content")
	const message = "/clear and use tabs in @file"
	b.Do("Go.", b.saysDuring(message, clitest.Shell("echo one")))
	if body := string(b.Last().Body); strings.Count(body, "/clear and use tabs") != 1 || strings.Contains(body, "the-content") {
		t.Errorf("the model was shown %q", b.Last().Text())
	}
	want := []string{"result: one", "user: " + message, "assistant: Done."}
	if got := clitest.Transcript(b.Messages)[2:]; !slices.Equal(got, want) || len(b.delivered) != 1 {
		t.Errorf("delivered %q, and journalled %q", b.delivered, got)
	}

	b.Pool.Take(b.Turn("", "").Key).Close()
	if b.Do("Again."); strings.Count(string(b.Last().Body), "use tabs") != 1 {
		t.Errorf("the resumed session has %q", b.Last().Text())
	}
}

func TestRealASubagentIsNotSteered(t *testing.T) {
	b := newSteeredBench(t)
	b.Do("Go.", clitest.Call("Agent", `{"description":"Look","prompt":"Look around.","subagent_type":"general-purpose"}`),
		b.saysDuring("use tabs", clitest.Shell("true")), clitest.Answer(fakemodel.Reply{Text: "From the subagent."}))
	for i, request := range b.Server.Requests() {
		if shown := strings.Contains(string(request.Body), "use tabs"); shown != (i == 3) {
			t.Errorf("call %d was shown %q", i+1, request.Text())
		}
	}
	if len(b.delivered) != 1 {
		t.Errorf("delivered %q", b.delivered)
	}
}

func TestRealAMessageThatComesTooLateBeginsNoTurn(t *testing.T) {
	const stoppingHook = `{"hooks": {"PostToolBatch": [{"hooks": [{"type": "command", "command": "echo '{\"continue\": false}'"}]}]}}`
	for name, tc := range map[string]struct {
		settings string
		maxTurns int
		step     fakemodel.Script
	}{
		"in the last call":          {settings: "{}", step: clitest.Answer(fakemodel.Reply{Text: "Done."})},
		"before a hook that stops":  {settings: stoppingHook, step: clitest.Shell("true")},
		"before the limit of calls": {settings: "{}", maxTurns: 1, step: clitest.Shell("true")},
	} {
		t.Run(name, func(t *testing.T) {
			b := newSteeredBench(t)
			b.MaxTurns = tc.maxTurns
			testenv.WriteFile(t, filepath.Join(b.Home, ".claude", "settings.json"), tc.settings)
			if _, err := b.Run(t.Context(), "Go.", b.saysDuring("use tabs", tc.step), tc.step); (err != nil) != (tc.maxTurns > 0) {
				t.Errorf("got %v", err)
			}
			b.Do("Again.")
			if calls := len(b.Server.Requests()); calls != 2 || len(b.delivered) != 0 {
				t.Errorf("delivered %q, in %d calls", b.delivered, calls)
			}
		})
	}
}
