package memory

import (
	"slices"

	"github.com/rota-agents/rota/runners"
)

// mostCalls bounds both the batches of a plan and the summariser's calls for one of them.
const mostCalls = 8

// A Plan is a compaction whose notes are yet to be written. It stays valid as the history grows.
type Plan struct {
	// From is where the context will start.
	From int

	// batches are the messages that leave the context, to be summarised one batch at a time.
	batches [][]runners.Message
	notes   runners.Notes
	limit   int
}

// Empty reports whether nothing can be removed.
func (p Plan) Empty() bool { return len(p.batches) == 0 }

// Plan chooses the oldest messages to remove: enough to reach the low mark or, if rounds is not
// zero, so many rounds at a time until the context is under the high mark.
func (m *Memory) Plan(rounds int) Plan {
	marks := m.marks()
	var cuts []int
	if rounds > 0 {
		cuts = m.cutsEvery(rounds, m.cutFor(marks.high, marks), m.lastRound())
	}
	if len(cuts) == 0 || len(cuts) > mostCalls {
		cuts = []int{m.cutFor(marks.low, marks)}
	}
	// A round can be too large however it is shortened, by its number of calls or its reasoning.
	last := runners.Compaction{From: m.lastRound(), Clip: shortestClip}
	if m.Full() && m.sizeWith(last)+notesFraming+marks.notes/3 > marks.truncate {
		cuts = []int{len(m.history)}
	}

	p := Plan{From: m.latest.From, notes: m.latest.Notes, limit: marks.notes}
	opened := opening(m.history[:m.at], p.From)
	for _, cut := range cuts {
		if cut <= p.From {
			continue
		}
		var batch []runners.Message
		stays := opening(m.history, cut)
		for _, i := range opened {
			if !slices.Contains(stays, i) {
				batch = append(batch, m.history[i])
			}
		}
		for i := p.From; i < cut; i++ {
			if !slices.Contains(stays, i) {
				batch = append(batch, m.history[i])
			}
		}
		if len(batch) > 0 {
			p.From = cut
			p.batches = append(p.batches, batch)
			opened = stays
		}
	}
	p.notes.Paths = pin(p.notes.Paths, slices.Concat(p.batches...), p.limit/3)
	return p
}

// lastRound is where the latest prompt or model call starts. The model has yet to see what follows.
func (m *Memory) lastRound() int {
	i := len(m.history) - 1
	for i > m.latest.From && !m.canCut(i) {
		i--
	}
	return max(i, m.latest.From)
}

// cutFor returns the earliest start that leaves the context within target, or else the last round.
func (m *Memory) cutFor(target int, marks marks) int {
	cut := m.lastRound()
	size := m.fixed + m.promptSize() + notesFraming + marks.notes + marks.notes/3
	for i := len(m.history) - 1; i >= m.latest.From; i-- {
		if i < m.prompt || m.history[i].Role != runners.RoleUser {
			size += sizeOf(m.history[i])
		}
		if size > target {
			break
		}
		if !m.canCut(i) {
			continue
		}
		// Inside an earlier turn, that turn's prompt is shown too.
		if i >= m.prompt || m.history[i].IsPrompt() || size+m.sizeAt(opening(m.history, i)) <= target {
			cut = i
		}
	}
	return cut
}

// cutsEvery returns a cut after every so many rounds, until one reaches enough. None is past last.
func (m *Memory) cutsEvery(rounds, enough, last int) (cuts []int) {
	seen := 0
	for i := m.latest.From; i <= last && i < len(m.history); i++ {
		if i == last || (seen == rounds && m.canCut(i)) {
			cuts = append(cuts, i)
			seen = 0
			if i >= enough {
				break
			}
		}
		if m.history[i].Role == runners.RoleAssistant {
			seen++
		}
	}
	return cuts
}
