package native_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

// served is a scripted driver whose server reports a window.
type served struct {
	*scripted
	window, asked int
}

func (s *served) Window(context.Context, string) (native.Window, error) {
	s.asked++
	return native.Window{Tokens: s.window, Fix: "turn the knob"}, nil
}

func counted(input, output int64, message runners.Message, err error) step {
	return respond(native.Response{Message: message, Usage: runners.Usage{InputTokens: input, OutputTokens: output}, Began: true}, err)
}

// longReader returns 4 KB from each call.
type longReader struct{ toolbox }

func (longReader) Call(context.Context, runners.ToolCall) (runners.ToolResult, error) {
	return runners.ToolResult{Output: strings.Repeat("0123456789", 400)}, nil
}

func TestTheServersCountsRevealAFaultWithTheWindow(t *testing.T) {
	cutShort := runners.Failf(runners.FailInvalid, "reached its output limit")
	first := runners.Message{Text: "First."}
	tests := map[string]struct {
		second step
		// want is the reply, or a part of the error.
		want string
	}{
		"all was read":               {counted(3000, 9, first, nil), "First."},
		"nothing was counted":        {counted(0, 0, first, nil), "First."},
		"the count fell":             {counted(900, 9, first, nil), "Again."},
		"the count hardly grew":      {counted(1100, 9, first, nil), "Again."},
		"the count passes the end":   {counted(5000, 9, first, nil), "Again."},
		"no room for the answer":     {counted(4000, 96, first, cutShort), "Again."},
		"an answer without end":      {counted(3000, 1096, first, cutShort), "window of 4096 tokens before it had finished: ask for less at a time, lower the effort, or turn the knob"},
		"another limit of the reply": {counted(4000, 10, first, cutShort), "reached its output limit"},
	}
	for name, test := range tests {
		call := counted(1000, 9, runners.Message{Calls: []runners.ToolCall{read("a")}}, nil)
		driver := &served{window: 4096, scripted: script(call, test.second, counted(1200, 9, runners.Message{Text: "Again."}, nil))}
		host := &runnertest.Host{Tools: longReader{}}
		runner := native.New(native.Options{Driver: driver, Model: "m", Compress: native.CompressAlgorithmic})
		got, err := runner.Run(t.Context(), host.Turn(strings.Repeat("rule ", 800), "Go."))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		equal(t, name+": questions", driver.asked, 1)
	}
}

func TestReasoningThatATemplateDropsIsNoCut(t *testing.T) {
	thought, _ := json.Marshal(strings.Repeat("hm ", 1500))
	thinking := runners.Message{Calls: []runners.ToolCall{read("a")}, Opaque: &runners.Opaque{Driver: "any", Data: thought}}
	driver := &served{window: 4096, scripted: script(
		counted(500, 1100, thinking, nil),
		counted(1700, 9, runners.Message{Text: "One."}, nil),
		counted(1300, 9, runners.Message{Text: "Two."}, nil),
		say("Asked again."),
	)}
	host := &runnertest.Host{Tools: toolbox{}}
	system := strings.Repeat("rule ", 400)
	mustRun(t, newRunner(driver), host.Turn(system, "Go."))
	equal(t, "reply", mustRun(t, newRunner(driver), host.Turn(system, strings.Repeat("more ", 520))), "Two.")
}

func TestASummariserKeepsToItsOwnServersWindow(t *testing.T) {
	summarizer := &served{window: 1024, scripted: script(say("Notes."))}
	var steps []step
	for _, id := range strings.Split("abcdefgh", "") {
		steps = append(steps, counted(0, 0, runners.Message{Calls: []runners.ToolCall{write(id)}}, nil))
	}
	options := native.Options{
		Driver: script(append(steps, say("Done."))...), Model: "m", ContextTokens: 8192, Compress: native.CompressLLM, Summarizer: summarizer,
	}
	host := &runnertest.Host{Tools: longReader{}}
	mustRun(t, native.New(options), host.Turn("", "Go."))
	equal(t, "summarised", len(summarizer.requests) > 0, true)
	for _, request := range summarizer.requests {
		if size := len(request.System) + len(request.Messages[0].Text); size > 4*summarizer.window {
			t.Errorf("the summariser was sent %d bytes", size)
		}
	}
}
