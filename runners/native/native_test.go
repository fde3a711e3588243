package native_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

var _ runners.Rememberer = (*native.Runner)(nil)

func TestCallsAreJournalledBeforeTheyRun(t *testing.T) {
	host := &runnertest.Host{}
	host.Tools = toolbox{func(_ context.Context, call runners.ToolCall) error {
		equal(t, "journalled calls", host.Messages[len(host.Messages)-1].Calls, []runners.ToolCall{call})
		return nil
	}}
	driver := script(say("Looking.", write("a")), say("Done."))

	equal(t, "reply", mustRun(t, newRunner(driver), host.Turn("Be brief.", "Fix it.")), "Done.")
	want := []string{"user: Fix it.", "assistant: Looking.[a]", "tool: a ran write", "assistant: Done."}
	equal(t, "journal", outline(host.Messages), want)
	equal(t, "second request", outline(driver.requests[1].Messages), want[:3])
	equal(t, "spent", host.Spent, runners.Usage{InputTokens: 200, OutputTokens: 20})
	equal(t, "events", host.Events, []runners.Event{
		{Kind: runners.EventToolCall, Call: &host.Messages[1].Calls[0]},
		{Kind: runners.EventToolResult, Result: host.Messages[2].Result},
	})
}

func TestInterruptedCallsAreRecalledNotRun(t *testing.T) {
	before := []string{"user: Go.", "assistant: [a][b]", "tool: a stored", "tool: b recalled key-b"}
	for prompt, want := range map[string][]string{"": before, "Also this.": append(before, "user: Also this.")} {
		host := &runnertest.Host{Tools: forbiddenTools(t), Messages: []runners.Message{
			{Role: runners.RoleUser, Text: "Go."},
			{Role: runners.RoleAssistant, Calls: []runners.ToolCall{{ID: "a", Key: "key-a"}, {ID: "b", Key: "key-b"}}},
			{Role: runners.RoleTool, Result: &runners.ToolResult{ID: "a", Output: "stored"}},
		}}
		driver := script(say("Done."))
		mustRun(t, newRunner(driver), host.Turn("", prompt))
		equal(t, "request", outline(driver.requests[0].Messages), want)
		equal(t, "journal", outline(host.Messages), append(want, "assistant: Done."))
	}
}

func TestAFinishedTurnIsNotPaidForAgain(t *testing.T) {
	host, runner := &runnertest.Host{}, newRunner(script(say("First."), say("Second.")))
	mustRun(t, runner, host.Turn("", "Go."))
	equal(t, "resumed reply", mustRun(t, runner, host.Turn("", "")), "First.")
	equal(t, "admissions", host.Admitted, 1)
	equal(t, "next reply", mustRun(t, runner, host.Turn("", "Go.")), "Second.")
}

// failingJournal stores only so many messages.
type failingJournal struct {
	runners.Journal
	room *int
}

var errHost = errors.New("the host has failed")

func (j failingJournal) Append(ctx context.Context, m runners.Message) error {
	if *j.room == 0 {
		return errHost
	}
	*j.room--
	return j.Journal.Append(ctx, m)
}

func TestACrashAtAnyStepRepeatsNoCall(t *testing.T) {
	model := script(func(ctx context.Context, r native.Request) (native.Response, error) {
		if len(r.Messages) > 5 {
			return say("Done.")(ctx, r)
		}
		return say("", write(fmt.Sprint("a", len(r.Messages))), write(fmt.Sprint("b", len(r.Messages))))(ctx, r)
	})
	const messages = 8
	for stored := 1; stored < messages; stored++ {
		ran := map[string]bool{}
		host := &runnertest.Host{Tools: toolbox{func(_ context.Context, call runners.ToolCall) error {
			if ran[call.ID] {
				t.Errorf("after %d messages, %s ran again", stored, call.ID)
			}
			ran[call.ID] = true
			return nil
		}}}
		turn := host.Turn("", "Go.")
		turn.Journal = failingJournal{turn.Journal, new(stored)}
		if _, err := newRunner(model).Run(t.Context(), turn); !errors.Is(err, errHost) {
			t.Fatalf("after %d messages: got %v", stored, err)
		}
		equal(t, "reply", mustRun(t, newRunner(model), host.Turn("", "")), "Done.")
		equal(t, "messages", len(host.Messages), messages)
	}
}

func TestNothingToDoIsRefused(t *testing.T) {
	host := &runnertest.Host{}
	for _, prompt := range []string{"", " \n"} {
		mustFail(t, newRunner(script()), host.Turn("", prompt), runners.FailInvalid, "prompt is empty")
	}
	mustFail(t, native.New(native.Options{Driver: script()}), host.Turn("", "Go."), runners.FailInvalid, "model")
	equal(t, "journal", host.Messages, nil)
}

func TestAnEmptyReplyIsAFailure(t *testing.T) {
	host := &runnertest.Host{}
	mustFail(t, newRunner(script(say(" \n"))), host.Turn("", "Go."), runners.FailCrash, "without a reply")
	equal(t, "journal", outline(host.Messages), []string{"user: Go."})
	equal(t, "tokens", host.Spent.Tokens(), 110)
}

func TestAnEmptyMessageAfterAToolResultFinishesTheTurn(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for _, said := range []string{"Fixed it.", ""} {
			first := fakemodel.Reply{Text: said, Calls: []fakemodel.Call{{Name: "write", Arguments: "{}"}}}
			server, host := serve(t, first, fakemodel.Reply{}, done), &runnertest.Host{Tools: toolbox{}}
			runner := p.runner(server.URL())
			equal(t, "reply", mustRun(t, runner, host.Turn("", "Go.")), said)
			// A reply is found again without a call, but a model that has said nothing is asked once more.
			equal(t, "resumed reply", mustRun(t, runner, host.Turn("", "")), cmp.Or(said, "Done."))
			equal(t, "next reply", mustRun(t, runner, host.Turn("", "More.")), "Done.")
			equal(t, "refused requests", server.Refused(), nil)
		}
	})
}

func TestStepsAreLimited(t *testing.T) {
	for option, limit := range map[int]int{0: 100, 3: 3} {
		host := &runnertest.Host{Tools: toolbox{}}
		runner := native.New(native.Options{Driver: script(say("", read("a"))), Model: "m", MaxSteps: option})
		mustFail(t, runner, host.Turn("", "Go."), runners.FailLimit, fmt.Sprintf("limit of %d model calls", limit))
		equal(t, "admissions", host.Admitted, limit)
		equal(t, "messages", len(host.Messages), 1+2*limit)
	}
}
