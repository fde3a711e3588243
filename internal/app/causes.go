package app

import (
	"errors"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// IsUsage reports whether other arguments or settings would cure an error.
func IsUsage(err error) bool { return isAny(err, ErrUsage, config.ErrInvalid, bus.ErrInvalid) }

// IsRefusal reports whether it was not the caller's turn, thread, request, note or file.
func IsRefusal(err error) bool {
	return isAny(err, threads.ErrOutOfTurn, threads.ErrNotOpen, threads.ErrHeld, threads.ErrInTurn, threads.ErrRevoked,
		config.ErrInTurn, asks.ErrSettled, keeper.ErrStale, claims.ErrClaimed, ErrNotFit)
}

// IsConflict reports whether what was asked for was sound, and the state of things ruled it out.
func IsConflict(err error) bool {
	return IsRefusal(err) || isAny(err, threads.ErrLimit, worktree.ErrConflict,
		checkpoint.ErrConflict, checkpoint.ErrNothingToUndo, checkpoint.ErrRunning, checkpoint.ErrNoGit)
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
