package codex

import (
	"strconv"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// steering follows the user's messages on their way to the model. Codex queues one, adds it to the thread before its
// next model call, and may drop it at any point. So only that call's answer shows that the model has seen it.
type steering struct {
	queued   map[string]runners.Steer
	recorded []runners.Steer
}

func (p *parser) steer(r *headless.Report, steer runners.Steer) {
	id := "steer-" + strconv.Itoa(p.requests)
	if p.queued == nil {
		p.queued = map[string]runners.Steer{}
	}
	p.queued[id] = steer
	p.request(r, "turn/steer", turnParams{Thread: p.main, ExpectedTurn: p.thread(p.main).turn, MessageID: id, Input: textInput(steer.Text)})
}

func (s *steering) steerRecorded(id string) {
	if steer, ok := s.queued[id]; ok {
		delete(s.queued, id)
		s.recorded = append(s.recorded, steer)
	}
}

func (s *steering) deliverSteers() {
	for _, steer := range s.recorded {
		steer.Delivered()
	}
	s.recorded = nil
}
