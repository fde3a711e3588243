package texttools

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// A textModel calls a tool until it has seen a result, and then repeats what it was told.
type textModel struct{}

func (textModel) Stream(_ context.Context, r native.Request) (native.Response, error) {
	text := r.Messages[len(r.Messages)-1].Text
	if !strings.Contains(text, "<result-") {
		text = named("one")
	}
	return native.Response{Message: runners.Message{Text: text}}, nil
}

type freeMeter struct{}

func (freeMeter) Admit(context.Context, int64) (runners.Bill, error) {
	return func(context.Context, runners.Usage) error { return nil }, nil
}

func TestANativeAgentResumesWithoutRepeatingItsCall(t *testing.T) {
	b := &bench{crashAt: 1}
	runner := Wrap(native.New(native.Options{Driver: textModel{}, Model: "m"}), 0)
	turn := runners.Turn{Prompt: "Go.", Tools: b, Journal: b, Meter: freeMeter{}, Emit: func(runners.Event) {}}
	if _, err := runner.Run(t.Context(), turn); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	turn.Prompt = ""
	for range 2 {
		if reply, err := runner.Run(t.Context(), turn); err != nil || !strings.Contains(reply, "ran one") {
			t.Fatalf("got %q, %v", reply, err)
		}
	}
	b.expect(t, "one")
}
