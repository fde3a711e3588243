package memory

import (
	"cmp"
	"math"

	"github.com/rota-agents/rota/runners"
)

const (
	budgetShare = 0.80 // of the window
	// The shares of the budget that each use gets.
	outputShare   = 0.15
	compressShare = 0.80
	truncateShare = 0.95

	mostNotes = 16_000
)

// Marks are sizes of a request. Past high it is compacted down to low, and it is not sent past truncate.
type marks struct {
	low, high, truncate int
	// notes bounds the summaries and the log together.
	notes int
}

func share(n int, part float64) int { return int(float64(n) * part) }

func (m *Memory) marks() marks {
	window := m.windowSize()
	if window == 0 {
		return marks{low: math.MaxInt, high: math.MaxInt, truncate: math.MaxInt, notes: mostNotes}
	}
	budget := share(window, budgetShare)
	kept := m.fixed + m.promptSize()
	// When what must be kept nearly fills the budget, the marks give way so that work can go on.
	truncate := max(share(budget, truncateShare), kept+budget/10)
	high := max(share(budget, compressShare), (kept+truncate)/2)
	return marks{low: (kept + high) / 2, high: high, truncate: truncate, notes: min((high-m.fixed)/5, mostNotes)}
}

// promptSize is that of the latest prompt, with what the user has added to it.
func (m *Memory) promptSize() int { return m.sizeAt(asked(m.history, len(m.history))) }

func (m *Memory) sizeAt(indexes []int) (size int) {
	for _, i := range indexes {
		size += sizeOf(m.history[i])
	}
	return size
}

func (m *Memory) overflow() runners.Overflow {
	if o := m.latest.Overflow; o.Model == m.options.Model && o.Configured == m.options.Window {
		return o
	}
	return runners.Overflow{Model: m.options.Model, Configured: m.options.Window}
}

// window is in tokens, by the word of the user or the provider. It is zero if unknown.
func (m *Memory) window() int { return leastKnown(m.options.Window, m.overflow().Tokens) }

// windowSize also heeds guesses.
func (m *Memory) windowSize() int {
	return leastKnown(toBytes(m.window(), m.Ratio()), m.overflow().Bytes)
}

func leastKnown(a, b int) int {
	if a <= 0 || b <= 0 {
		return max(a, b, 0)
	}
	return min(a, b)
}

// NeedsCompaction reports whether it is time to compact.
func (m *Memory) NeedsCompaction() bool { return m.size() > m.marks().high }

// Full reports whether the context must be compacted before it is sent.
func (m *Memory) Full() bool { return m.size() > m.marks().truncate }

// Clipped reports whether the latest compaction had to shorten what it kept.
func (m *Memory) Clipped() bool { return m.latest.Clip > 0 }

// Check fails if what no compaction can remove is too large.
func (m *Memory) Check() error {
	// A ratio learnt from dense tool output must not refuse every prompt, or it would never be corrected.
	fixedRatio := m.Ratio()
	if m.options.Ratio == 0 {
		fixedRatio = min(fixedRatio, 1)
	}
	fixed := toTokens(m.fixed, fixedRatio)
	prompt := toTokens(m.promptSize(), m.Ratio())
	window := m.window()
	room := share(window, budgetShare*(1-outputShare))
	fix := cmp.Or(m.ServerFix(), "raise `context_tokens` if the model has more")
	switch {
	case window == 0 || fixed+prompt <= room:
		return nil
	case fixed >= room:
		return runners.Failf(runners.FailInvalid,
			"the system prompt and tools alone (about %d tokens) do not fit in the %d tokens that model %s has for input "+
				"in a window of %d: %s, or offer fewer tools", fixed, room, m.options.Model, window, fix)
	}
	return runners.Failf(runners.FailInvalid,
		"the prompt (about %d tokens) and the system prompt and tools (about %d) do not fit in the %d tokens "+
			"that model %s has for input in a window of %d: shorten the prompt, offer fewer tools, or %s",
		prompt, fixed, room, m.options.Model, window, fix)
}

// MaxOutput is the tokens that the window leaves for an answer, or zero if it is unknown.
func (m *Memory) MaxOutput() int { return outputRoom(m.windowSize(), m.size(), m.Ratio()) }

func outputRoom(window, request int, ratio float64) int {
	if window == 0 {
		return 0
	}
	// The margin is for an estimate that is too low.
	left := max(window-request-request/8, share(window, budgetShare*outputShare))
	return max(toTokens(left, ratio), 1)
}

// Learn returns the message to journal after the provider has refused the context as too long,
// naming its window or not. It reports whether another request could do better.
func (m *Memory) Learn(window int, again bool) (lesson runners.Message, helps bool) {
	o := m.overflow()
	size := m.size()
	kept := m.fixed + m.promptSize()
	switch {
	case window > 0 && (m.window() == 0 || window < m.window()):
		o.Tokens = window
	case size-kept < max(2*notesFraming, size/10):
		return lesson, false
	case again:
		o.Bytes = leastKnown(m.windowSize(), (kept+size)/2)
	default:
		o.Bytes = leastKnown(m.windowSize(), size)
	}
	c := m.latest
	c.Overflow = o
	return runners.Message{Role: runners.RoleMemory, Compaction: &c}, true
}
