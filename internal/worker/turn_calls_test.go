package worker

import (
	"context"
	"testing"

	"github.com/rota-agents/rota/internal/vendors/texttools"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// emitter is a runner that reports these events.
type emitter []runners.Event

func (e emitter) Run(_ context.Context, turn runners.Turn) (string, error) {
	for _, event := range e {
		turn.Emit(event)
	}
	return "done", nil
}

func (emitter) Memory() runners.Memory { return runners.VendorMemory }

func TestTheRecorderNotesEachCallAndTheWholeRun(t *testing.T) {
	const edit, command = `{"file_path":"a.go"}`, `{"command":"make","path":"src"}`
	recorder := &callRecorder{open: map[string]int{}, Runner: emitter{
		{Call: &runners.ToolCall{ID: "1", Arguments: edit}},
		{Result: &runners.ToolResult{ID: "1"}},
		{Call: &runners.ToolCall{ID: "1", Arguments: command}},
	}}
	passedOn := 0
	if _, err := recorder.Run(t.Context(), runners.Turn{Emit: func(runners.Event) { passedOn++ }}); err != nil {
		t.Fatal(err)
	}
	calls := recorder.recorded()
	if len(calls) != 3 || passedOn != 3 || recorder.Memory() != runners.VendorMemory {
		t.Fatalf("%d events passed on, memory %v, calls %+v", passedOn, recorder.Memory(), calls)
	}
	edited, cutOff, run := calls[0], calls[1], calls[2]
	if edited.Arguments != edit || !edited.OnlyNamed || edited.Ended.Before(edited.Began) || edited.Ended.After(cutOff.Began) {
		t.Errorf("the edit: %+v", edited)
	}
	if cutOff.OnlyNamed || cutOff.Ended.Before(cutOff.Began) || run.Began.After(edited.Began) || run.Ended.Before(cutOff.Ended) {
		t.Errorf("the command and the run: %+v", calls[1:])
	}
}

func TestARecordedRunnerCanStillBeSteered(t *testing.T) {
	steerable := texttools.Wrap(native.New(native.Options{}), 0)
	if !(&callRecorder{Runner: steerable}).TakesSteering() || (&callRecorder{Runner: runners.Func(nil)}).TakesSteering() {
		t.Error("the wrappers do not say what the runner within them does")
	}
}
