package native_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type step func(context.Context, native.Request) (native.Response, error)

// scripted is a driver that takes its steps in turn, and then repeats the last.
type scripted struct {
	steps    []step
	requests []native.Request
}

func script(steps ...step) *scripted { return &scripted{steps: steps} }

func (s *scripted) Stream(ctx context.Context, request native.Request) (native.Response, error) {
	s.requests = append(s.requests, request)
	return s.steps[min(len(s.requests), len(s.steps))-1](ctx, request)
}

func say(text string, calls ...runners.ToolCall) step {
	return respond(native.Response{
		Message: runners.Message{Text: text, Calls: calls},
		Usage:   runners.Usage{InputTokens: 100, OutputTokens: 10},
		Began:   true,
	}, nil)
}

func respond(response native.Response, err error) step {
	return func(context.Context, native.Request) (native.Response, error) { return response, err }
}

func newRunner(driver native.Driver) *native.Runner {
	return native.New(native.Options{Driver: driver, Model: "test-model"})
}

func read(id string) runners.ToolCall { return runners.ToolCall{ID: id, Name: "read", Arguments: "{}"} }

func write(id string) runners.ToolCall {
	return runners.ToolCall{ID: id, Name: "write", Arguments: fmt.Sprintf(`{"path":%q}`, id)}
}

const readSchema = `{"type":"object","properties":{"path":{"type":"string"},"limit":{"type":"integer"}},"additionalProperties":false}`

// toolbox offers read, which has no effects, and write. It leaves the id out of its results.
type toolbox struct {
	onCall func(context.Context, runners.ToolCall) error
}

func (toolbox) List(context.Context) ([]runners.ToolSpec, error) {
	return []runners.ToolSpec{{Name: "read", Schema: []byte(readSchema), ReadOnly: true}, {Name: "write"}, {Name: "edit", Edits: true}}, nil
}

func (b toolbox) Call(ctx context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	if b.onCall != nil {
		if err := b.onCall(ctx, call); err != nil {
			return runners.ToolResult{}, err
		}
	}
	return runners.ToolResult{Output: "ran " + call.Name}, nil
}

func (toolbox) Recall(_ context.Context, call runners.ToolCall) (runners.ToolResult, error) {
	return runners.ToolResult{Output: "recalled " + call.Key}, nil
}

func forbiddenTools(t *testing.T) toolbox {
	return toolbox{func(_ context.Context, call runners.ToolCall) error {
		t.Errorf("ran %+v", call)
		return nil
	}}
}

// outline gives each message as one line.
func outline(messages []runners.Message) []string {
	var lines []string
	for _, m := range messages {
		line := fmt.Sprintf("%s: %s", m.Role, m.Text)
		for _, call := range m.Calls {
			line += "[" + call.ID + "]"
		}
		if m.Result != nil {
			line += m.Result.ID + " " + m.Result.Output
		}
		lines = append(lines, line)
	}
	return lines
}

func textsOf(kind runners.EventKind, events []runners.Event) []string {
	var texts []string
	for _, e := range events {
		if e.Kind == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func mustRun(t *testing.T, runner runners.Runner, turn runners.Turn) string {
	t.Helper()
	reply, err := runner.Run(t.Context(), turn)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

// mustFail runs a turn, and returns its failure's message after checking that it holds phrases.
func mustFail(t *testing.T, runner runners.Runner, turn runners.Turn, kind runners.FailureKind, phrases ...string) string {
	t.Helper()
	reply, err := runner.Run(t.Context(), turn)
	if err == nil || reply != "" || runners.KindOf(err) != kind {
		t.Fatalf("got reply %q and error %v (%s), want a failure of kind %s", reply, err, runners.KindOf(err), kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not mention %q", err, phrase)
		}
	}
	return err.Error()
}
