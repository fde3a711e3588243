package memory

import (
	"slices"

	"github.com/rota-agents/rota/runners"
)

// served is what the model's server says of its window.
type served struct {
	tokens int
	// fix says how to make that window larger.
	fix string
}

// SetWindow replaces the window of the options.
func (m *Memory) SetWindow(window int) { m.options.Window = window }

// SetServed is [Memory.SetWindow] for a server that has reported its own window, and how to enlarge it.
func (m *Memory) SetServed(window, reported int, fix string) {
	m.SetWindow(window)
	m.served = served{tokens: reported, fix: fix}
}

// ServerFix says how to enlarge the window. It is empty unless the server's own window is the bound.
func (m *Memory) ServerFix() string {
	if m.served.tokens > m.options.Window {
		return ""
	}
	return m.served.fix
}

// Filled reports whether a request and its answer, by the server's count, reached the end of the server's window.
func (m *Memory) Filled(used runners.Usage) bool {
	// Servers differ by a token in where they stop.
	return m.served.tokens > 0 && used.Tokens() >= int64(m.served.tokens-1)
}

// Crowded reports whether a request of so many tokens, by the server's count, is larger than it was meant to be.
func (m *Memory) Crowded(counted int64) bool { return counted > int64(share(m.window(), budgetShare)) }

// FilledError explains an answer that the end of the server's window cut short.
func (m *Memory) FilledError() error {
	return runners.Failf(runners.FailInvalid,
		"model %s filled the server's window of %d tokens before it had finished: ask for less at a time, lower the effort, or %s",
		m.options.Model, m.served.tokens, m.served.fix)
}

// WasCut reports whether the server's count of the context shows that it left a part out, as LM Studio
// does without an error. Only a server that has reported its window is trusted to count all that it read.
func (m *Memory) WasCut(counted int64) bool {
	window := int64(m.served.tokens)
	if window == 0 || counted == 0 {
		return false
	}
	if counted > window {
		return true
	}
	at := m.lastMeasured()
	if at < m.at {
		return false
	}
	last := m.history[at].Measure
	added := m.size() - last.Bytes
	// No token is shorter than a byte, so up to here the context fits for certain.
	if last.Tokens+int64(added) <= window {
		return false
	}
	// A chat template may leave reasoning out, and most do so with that of earlier turns.
	least := last.Tokens + int64(toTokens(added-reasoningSize(m.history[at:]), leastPlausible))
	if m.spoke > at {
		least -= int64(toTokens(reasoningSize(m.history[m.latest.From:at]), mostPlausible))
	}
	return counted < least
}

// lastMeasured returns the index of the latest message whose request this model counted, or -1.
func (m *Memory) lastMeasured() int {
	for i, message := range slices.Backward(m.history) {
		if message.Measure != nil && message.Measure.Model == m.options.Model {
			return i
		}
	}
	return -1
}

func reasoningSize(messages []runners.Message) (size int) {
	for _, m := range messages {
		if m.Opaque != nil {
			size += len(m.Opaque.Data)
		}
	}
	return size
}
