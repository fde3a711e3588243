package ops

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/threads"
)

func (p *PrunePlan) planCheckpoints() error {
	store, err := checkpoint.Open(p.settings.Root)
	if errors.Is(err, checkpoint.ErrNoGit) {
		return nil
	}
	if err != nil {
		return err
	}
	p.Checkpoints, err = store.Old(context.Background(), p.before)
	return err
}

func (p *PrunePlan) removeCheckpoints(ctx context.Context) error {
	if p.Checkpoints == 0 {
		return nil
	}
	store, err := checkpoint.Open(p.settings.Root)
	if err == nil {
		_, err = store.Prune(ctx, p.before)
	}
	if errors.Is(err, checkpoint.ErrRunning) {
		err = threads.ErrHeld.Advising(bus.Advice{Kind: nextstep.PruneAgain, Detail: " after that turn"}, "the checkpoints were not removed, as %v", err)
	}
	return err
}
