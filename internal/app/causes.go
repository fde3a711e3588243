package app

import (
	"errors"
	"slices"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/asks"
	"github.com/rota-agents/rota/internal/checkpoint"
	"github.com/rota-agents/rota/internal/worktree"
	"github.com/rota-agents/rota/threads"
)

// IsUsage reports whether other arguments or settings would cure an error.
func IsUsage(err error) bool { return errors.Is(err, ErrUsage) || errors.Is(err, config.ErrInvalid) }

// IsRefusal reports whether what was asked for was sound, and the state of things ruled it out.
func IsRefusal(err error) bool {
	return slices.ContainsFunc([]error{
		threads.ErrOutOfTurn, threads.ErrNotOpen, threads.ErrHeld, threads.ErrLimit, asks.ErrSettled, worktree.ErrConflict,
		checkpoint.ErrConflict, checkpoint.ErrNothingToUndo, checkpoint.ErrRunning, checkpoint.ErrNoGit,
	}, func(cause error) bool { return errors.Is(err, cause) })
}
