package ops

import (
	"context"

	"github.com/rota-agents/rota/internal/mirror"
)

const NoteLife = noteLife

var RemovePlanned = (*PrunePlan).remove

func (h *Handoffs) ConsumePermit(ctx context.Context, note mirror.SessionNote, session string) (bool, error) {
	return h.consumePermit(ctx, h.permitFor(note), session)
}
