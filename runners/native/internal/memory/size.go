package memory

import (
	"slices"

	"github.com/rota-agents/rota/runners"
)

const (
	bytesPerToken = 4
	// What an API adds around a message or call, and around a tool.
	messageFraming = 24
	toolFraming    = 48
)

// FixedSize is the bytes of a system prompt and tools.
func FixedSize(system string, tools []runners.ToolSpec) int {
	size := len(system)
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

// ContentSize is the bytes of what a message says.
func ContentSize(m runners.Message) int {
	size := len(m.Text)
	for _, call := range m.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	if m.Result != nil {
		size += len(m.Result.Output)
	}
	if m.Opaque != nil {
		size += len(m.Opaque.Data)
	}
	return size
}

func sizeOf(messages ...runners.Message) (size int) {
	for _, m := range messages {
		size += messageFraming + ContentSize(m)
		for _, call := range m.Calls {
			size += messageFraming + 2*len(call.ID)
		}
	}
	return size
}

const (
	// A smaller request is mostly the provider's own framing.
	smallestMeasure = 1024
	measuresKept    = 4
	// No tokeniser's ratio lies outside these bounds.
	leastPlausible, mostPlausible = 0.5, 4.5
	// leastRatio is so high that a context at the truncation mark still fits if the true ratio is 1.15.
	leastRatio = 0.9
)

// A calibration is the model's tokens for each estimated token, by the latest reports.
type calibration struct {
	last   runners.Measure
	ratios []float64
}

func (c *calibration) add(m runners.Measure) {
	ratio := float64(m.Tokens) * bytesPerToken / float64(m.Bytes)
	// A count that stands still while the request changes is made up, or is of a truncated request.
	stuck := m.Tokens == c.last.Tokens && m.Bytes != c.last.Bytes
	c.last = m
	if !stuck && ratio >= leastPlausible && ratio <= mostPlausible {
		c.ratios = append(c.ratios[max(0, len(c.ratios)+1-measuresKept):], ratio)
	}
}

// Ratio is the model's tokens for every four bytes.
func (m *Memory) Ratio() float64 {
	switch {
	case m.options.Ratio != 0:
		return m.options.Ratio
	case len(m.calibration.ratios) == 0:
		return 1
	}
	return max(slices.Max(m.calibration.ratios), leastRatio)
}

// Measure pairs the context with the tokens reported for it. It is nil if that teaches nothing.
func (m *Memory) Measure(tokens int64) *runners.Measure {
	if size := m.size(); tokens > 0 && size >= smallestMeasure {
		return &runners.Measure{Model: m.options.Model, Bytes: size, Tokens: tokens}
	}
	return nil
}

// Expected is what the provider will most likely bill for the next request: its count of the last
// one, and an estimate of what has changed since. It is zero before there is a count.
func (m *Memory) Expected() int64 {
	last := m.calibration.last
	if last.Tokens == 0 || m.size() < last.Bytes {
		return 0
	}
	return last.Tokens + int64(toTokens(m.size()-last.Bytes, m.Ratio()))
}

// Tokens estimates the next request.
func (m *Memory) Tokens() int { return toTokens(m.size(), m.Ratio()) }

func toTokens(size int, ratio float64) int { return int(float64(size) * ratio / bytesPerToken) }

func toBytes(tokens int, ratio float64) int {
	const beyondAnyWindow = 1 << 40
	return int(min(float64(tokens)*bytesPerToken/ratio, beyondAnyWindow))
}
