package worker

import (
	"context"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// A fileGuard is what the gate consults before a call that changes files. Such calls never overlap.
//
// A process that a command has left running can change any file at any time. While there is one, each
// step for undo covers the whole folder, and lasts until the next step begins or the turn ends.
type fileGuard struct {
	*turn
	background *proc.Background
	// releaseLock is set once a turn that locks late has the lock.
	releaseLock func()
	// endOpenStep is set while a step outlasts its call.
	endOpenStep func()
}

func (g *fileGuard) checkClaims(ctx context.Context, files ...string) error {
	list, err := g.claims().List(ctx)
	if err != nil {
		return err
	}
	return list.Permit(g.Floor.Member.Name, files...)
}

func (g *fileGuard) beginStep(ctx context.Context, what string, paths []string) (end func(), err error) {
	if g.locksLate() && g.releaseLock == nil {
		release, err := g.Checkouts.Lock(ctx, g.workdir.dir, g.Assignment)
		if err != nil {
			return nil, err
		}
		g.releaseLock = release
	}
	mayChangeAny := paths == nil || g.background.Running()
	g.closeOpenStep()
	if !mayChangeAny {
		return g.workdir.checkpoints.Begin(ctx, g.label, what, paths)
	}
	// What changes after the call may be the user's work, so undo will ask about that.
	call := checkpoint.Call{Arguments: what + "\n" + strings.Join(paths, "\n"), OnlyNamed: paths != nil}
	endStep, err := g.workdir.checkpoints.BeginTurn(ctx, g.label, what, func() []checkpoint.Call { return []checkpoint.Call{call} })
	if err != nil {
		return nil, err
	}
	call.Began = time.Now()
	return func() {
		call.Ended = time.Now()
		g.endOpenStep = endStep
		if !g.background.Running() {
			g.closeOpenStep()
		}
	}, nil
}

func (g *fileGuard) closeOpenStep() {
	if g.endOpenStep != nil {
		g.endOpenStep()
		g.endOpenStep = nil
	}
}

// close ends the background processes first, so that the last step has what they write as they stop.
func (g *fileGuard) close() {
	g.background.Close()
	g.closeOpenStep()
	if g.releaseLock != nil {
		g.releaseLock()
	}
}
