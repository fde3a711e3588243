// Package memory decides what a model is shown of a session that outgrows its context window.
//
// The context depends only on the journal: on its messages and its latest compaction. So it is the
// same after a restart, and between compactions it only grows at the end.
package memory

import (
	"slices"

	"github.com/rota-agents/rota/runners"
)

// Options describe the model.
type Options struct {
	Model string
	// Window is in tokens, and zero if unknown.
	Window int
	// Ratio, if not zero, replaces the calibration.
	Ratio float64
}

// A Memory follows one journal. It is not safe for concurrent use.
type Memory struct {
	options     Options
	calibration calibration
	served      served
	// fixed is the size of the system prompt and the tools. All sizes are in bytes.
	fixed int

	history []runners.Message
	// prompt is the index of the latest prompt, or -1. spoke is that of the user's latest message of any kind.
	prompt, spoke int

	latest runners.Compaction
	// at is how long the history was at the latest compaction, and compacted what is shown of that part.
	at        int
	compacted []runners.Message
}

// New returns the memory of a journal.
func New(options Options, journal []runners.Message) *Memory {
	m := &Memory{options: options, prompt: -1, spoke: -1}
	for _, message := range journal {
		m.Add(message)
	}
	return m
}

// Reserve sets aside room for what every request holds.
func (m *Memory) Reserve(system string, tools []runners.ToolSpec) {
	m.fixed = FixedSize(system, tools) + len(tools)*toolFraming
}

// Add takes note of a message that has been journalled.
func (m *Memory) Add(message runners.Message) {
	if message.Role == runners.RoleMemory {
		if c := message.Compaction; c != nil && m.canCut(c.From) {
			m.latest = *c
			m.at = len(m.history)
			m.compacted = nil
		}
		return
	}
	if message.Role == runners.RoleUser {
		m.spoke = len(m.history)
	}
	if message.IsPrompt() {
		m.prompt = len(m.history)
	}
	if message.Measure != nil && message.Measure.Model == m.options.Model {
		m.calibration.add(*message.Measure)
	}
	m.history = append(m.history, message)
}

// canCut reports whether the context can start at i without parting a call from its result, or from a
// message that came with that.
func (m *Memory) canCut(i int) bool {
	return i == len(m.history) || (i >= 0 && i < len(m.history) && m.history[i].Result == nil && m.history[i].Steer == 0)
}

// History is everything that was said, however much of it is shown.
func (m *Memory) History() []runners.Message { return m.history }

// Last is the end of the history, which must not be empty.
func (m *Memory) Last() runners.Message { return m.history[len(m.history)-1] }

// Context is the messages of the next request.
func (m *Memory) Context() []runners.Message {
	if m.compacted == nil {
		m.compacted = view(m.history[:m.at], m.latest)
	}
	return slices.Concat(m.compacted, m.history[m.at:])
}

func (m *Memory) size() int { return m.fixed + sizeOf(m.Context()...) }

// Compact returns the message to journal so that notes replace the history before from.
// What is left is shortened if it is still too large.
func (m *Memory) Compact(from int, notes runners.Notes) runners.Message {
	c := runners.Compaction{From: from, Notes: notes, Overflow: m.latest.Overflow}
	marks := m.marks()
	if size := m.sizeWith(c); size > marks.truncate {
		fits := shortestClip
		exceeds := size
		for exceeds-fits > shortestClip {
			c.Clip = (fits + exceeds) / 2
			if m.sizeWith(c) <= marks.high {
				fits = c.Clip
			} else {
				exceeds = c.Clip
			}
		}
		c.Clip = fits
	}
	return runners.Message{Role: runners.RoleMemory, Compaction: &c}
}

func (m *Memory) sizeWith(c runners.Compaction) int { return m.fixed + sizeOf(view(m.history, c)...) }
