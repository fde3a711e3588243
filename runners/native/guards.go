package native

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"

	"github.com/rota-agents/rota/runners"
)

// The guards read the journalled history, so they hold across a crash or a retry of the turn.

const (
	// argumentRetries is how many more tries a model gets after writing arguments that are not JSON.
	argumentRetries = 2
	// stallRepeats equal edits in a row are a stall.
	stallRepeats = 3
)

// thisTurn returns the messages since the latest prompt.
func (l *loop) thisTurn() []runners.Message {
	history := l.memory.History()
	for i, m := range slices.Backward(history) {
		if m.IsPrompt() {
			return history[i+1:]
		}
	}
	return history
}

func (l *loop) steps() (n int) {
	for _, m := range l.thisTurn() {
		if m.Role == runners.RoleAssistant {
			n++
		}
	}
	return n
}

type exchange struct {
	call   runners.ToolCall
	failed bool
}

// exchanges lists this turn's answered calls, in order.
func (l *loop) exchanges() (all []exchange) {
	var open []runners.ToolCall
	for _, m := range l.thisTurn() {
		if m.Result == nil {
			open = m.Calls
		} else if len(open) > 0 {
			all = append(all, exchange{call: open[0], failed: m.Result.IsError})
			open = open[1:]
		}
	}
	return all
}

// roomFor returns how many calls may still run, starting with next, or why next may not.
func (l *loop) roomFor(next runners.ToolCall) (int, error) {
	done := l.exchanges()
	switch {
	case l.stalls(done, next):
		return 0, runners.Failf(runners.FailInvalid, "the agent is stuck: it asked %d times in a row for %s %.300s\n"+
			"The last one was not run. Resume with a message that says what to do differently", stallRepeats, next.Name, next.Arguments)
	case l.MaxToolCalls == 0:
		return math.MaxInt, nil
	case len(done) >= l.MaxToolCalls:
		return 0, runners.Failf(runners.FailLimit, "the turn reached its limit of %d tool calls without a reply: resume with a higher `max_tool_calls`", l.MaxToolCalls)
	}
	return l.MaxToolCalls - len(done), nil
}

// stalls is true of a repeated edit, and of repeated calls of a tool that does not exist. Any other call may be
// waiting for something, even with the same answer each time, so only the turn's limits bound it.
func (l *loop) stalls(done []exchange, next runners.ToolCall) bool {
	if len(done) < stallRepeats-1 {
		return false
	}
	spec := l.spec(next)
	for _, earlier := range done[len(done)-(stallRepeats-1):] {
		isFutile := spec.Edits || (spec.Name == "" && earlier.failed)
		if !isFutile || !sameCall(earlier.call, next) {
			return false
		}
	}
	return true
}

// sameCall ignores spacing and the order of keys. Broken arguments are another guard's business.
func sameCall(a, b runners.ToolCall) bool {
	var x, y any
	return a.Name == b.Name && json.Unmarshal([]byte(a.Arguments), &x) == nil && json.Unmarshal([]byte(b.Arguments), &y) == nil &&
		reflect.DeepEqual(x, y)
}

// checkArguments gives up on a model that has been shown the schema and still writes no JSON.
func (l *loop) checkArguments() error {
	failures := 0
	for _, m := range slices.Backward(l.thisTurn()) {
		if m.Role != runners.RoleAssistant {
			continue
		}
		if !slices.ContainsFunc(m.Calls, func(call runners.ToolCall) bool { return !json.Valid([]byte(call.Arguments)) }) {
			return nil
		}
		failures++
		if failures > argumentRetries {
			return runners.Failf(runners.FailInvalid, "model %s wrote tool arguments that are not JSON %d times in a row: use a model that is better at tools", l.Model, failures)
		}
	}
	return nil
}
