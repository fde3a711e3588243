package native_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

// steeredHost has a user who writes during each tool call.
func steeredHost(delivered *int) *runnertest.Host {
	host := &runnertest.Host{Steering: make(chan runners.Steer, 8)}
	host.Tools = toolbox{func(_ context.Context, call runners.ToolCall) error {
		host.Steering <- runners.Steer{ID: 1, Text: "During " + call.ID + ".", Delivered: func() { *delivered++ }}
		return nil
	}}
	return host
}

func TestEachAPITakesMessagesAfterTheResultsOfAStep(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		var shown []string
		server := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
			if len(r.Messages) == 1 {
				return fakemodel.Reply{Calls: []fakemodel.Call{{ID: "a", Name: "write", Arguments: "{}"}, {ID: "b", Name: "write", Arguments: `{"n":2}`}}}
			}
			for _, m := range r.Messages[2:] {
				shown = append(shown, m.Role+": "+m.Text)
			}
			return done
		})
		delivered := 0
		host := steeredHost(&delivered)
		equal(t, "reply", mustRun(t, p.runner(server.URL()), host.Turn("", "Go.")), "Done.")
		equal(t, "second request", shown, []string{"tool: ran write", "tool: ran write", "user: During a.\n\nDuring b."})
		equal(t, "delivered", delivered, 2)
	})
}

func TestWordsFromBeforeAMessageAreNotTheReply(t *testing.T) {
	host := steeredHost(new(int))
	driver := script(say("All done.", write("a")), say(""))
	equal(t, "reply", mustRun(t, newRunner(driver), host.Turn("", "Go.")), "")
}

func TestAMessageDoesNotRenewTheLimitsOfATurn(t *testing.T) {
	host := steeredHost(new(int))
	driver := script(say("", read("a")), say("", read("b")), say("", read("c")), say("Done."))
	runner := native.New(native.Options{Driver: driver, Model: "m", MaxSteps: 2})
	mustFail(t, runner, host.Turn("", "Go."), runners.FailLimit, "limit of 2 model calls")
}

func TestCompactionKeepsThePromptAndEveryMessageOfTheTurn(t *testing.T) {
	for _, strategy := range strategies {
		s := newStrictSession(t, 80)
		s.Steering = make(chan runners.Steer, 1)
		want := []string{"Go."}
		model := driverFunc(func(ctx context.Context, r native.Request) (native.Response, error) {
			if len(r.Tools) == 0 {
				return s.Stream(ctx, r)
			}
			for _, text := range want {
				if !slices.ContainsFunc(r.Messages, func(m runners.Message) bool { return m.Role == runners.RoleUser && m.Text == text }) {
					t.Errorf("%s: %q is not in %.60q", strategy, text, outline(r.Messages))
				}
			}
			if step := s.count(runners.RoleAssistant); step%13 == 3 && step < s.rounds {
				want = append(want, fmt.Sprint("Message ", step, strings.Repeat(".", 200)))
				s.Steering <- runners.Steer{ID: step, Text: want[len(want)-1], Delivered: func() {}}
			}
			return s.Stream(ctx, r)
		})
		runner := native.New(native.Options{Driver: model, Model: "strict", ContextTokens: smallWindow, Compress: strategy})
		mustRun(t, runner, s.Turn("", "Go."))
		equal(t, "messages, refusals and compactions", []any{len(want), s.refusals.Load(), s.count(runners.RoleMemory) > 3}, []any{7, int64(0), true})
	}
}
