// Package ops has each thing that a user or an agent can ask of a project, once.
//
// The command line, the HTTP API and the agents' tools only decode a request, call an operation, and
// print its result. An operation that changes something takes a request struct. It also does all that
// goes with the change, such as writing the thread's file. One that reads changes nothing, except that
// text which the user has written into a thread's file is taken in first.
package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/tools/allowed"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// Services are what the operations work with.
type Services struct {
	Settings  *settings.Project
	Conn      *bus.Conn
	Client    *threads.Client
	Store     *keeper.Store
	Mirror    *mirror.Mirror
	Planner   *team.Planner
	Links     *linking.Service
	Checkouts *checkouts.Service
}

// A Set is all operations on one connected project.
type Set struct {
	Threads   *Threads
	Plans     *Plans
	Follower  *Follower
	Notes     *Notes
	WriteUps  *WriteUps
	Sessions  *Sessions
	Approvals *Approvals
	Claims    *Claims
	Handoffs  *Handoffs
	Status    *Status
	Reports   *Reports
	Pruner    *Pruner
	Runs      *Runs
}

// New builds the operations, and gives each the services that it needs.
func New(s Services) Set {
	queue := asks.Queue{Conn: s.Conn, Project: s.Client.Project().ID}
	changed := func(ctx context.Context, tags ...string) {
		// The bus has the note either way, so trouble with its file is only a warning.
		if err := s.Mirror.SyncNotes(ctx, tags...); err != nil {
			s.Settings.WarnOnce(fmt.Sprint("the note's file is not up to date: ", err))
		}
	}
	runOps := &Runs{Store: runs.In(string(s.Settings.Home), s.Client.Project().ID), conn: s.Conn, client: s.Client}
	planOps := &Plans{runs: runOps, kept: &keptPlans{}, client: plans.Client{Conn: s.Conn, Threads: s.Client}, settings: s.Settings, planner: s.Planner, checkouts: s.Checkouts}
	set := Set{
		Threads: &Threads{
			ThreadReader: s.Client, client: s.Client, settings: s.Settings, conn: s.Conn, mirror: s.Mirror,
			planner: s.Planner, links: s.Links, checkouts: s.Checkouts, runs: runOps, accounts: threads.NewAccountCache(s.Client),
		},
		Plans:     planOps,
		Notes:     NewNotes(s.Store, NoteFiles{Root: s.Settings.Root, TakeIn: changed, Write: changed}),
		Sessions:  &Sessions{settings: s.Settings, conn: s.Conn, client: s.Client},
		Approvals: &Approvals{Queue: queue, Always: allowed.In(string(s.Settings.Home), s.Settings.Root)},
		Claims:    &Claims{board: s.Checkouts.Claims(s.Settings.Root, s.Client.Inside())},
		Handoffs:  &Handoffs{settings: s.Settings, conn: s.Conn, client: s.Client, mirror: s.Mirror},
		Status:    &Status{settings: s.Settings, conn: s.Conn, client: s.Client, mirror: s.Mirror, links: s.Links, queue: queue, plans: planOps, runs: runOps},
		Pruner:    &Pruner{settings: s.Settings, conn: s.Conn, client: s.Client, mirror: s.Mirror, checkouts: s.Checkouts, notes: s.Store, plans: planOps.client, runs: runOps},
		Runs:      runOps,
	}
	set.Follower = &Follower{conn: s.Conn, threads: set.Threads, plans: planOps, approvals: set.Approvals, status: set.Status}
	set.WriteUps = &WriteUps{threads: set.Threads, sessions: set.Sessions}
	set.Reports = &Reports{threads: set.Threads, plans: set.Plans, status: set.Status}
	return set
}

// IsUsage reports whether other arguments or settings would cure an error.
func IsUsage(err error) bool { return isAny(err, team.ErrNoAgent, config.ErrInvalid, bus.ErrInvalid) }

// IsRefusal reports whether it was not the caller's turn, thread, request, note or file.
func IsRefusal(err error) bool {
	return isAny(err, threads.ErrOutOfTurn, threads.ErrNotOpen, threads.ErrHeld, threads.ErrInTurn, threads.ErrRevoked,
		config.ErrInTurn, asks.ErrSettled, keeper.ErrStale, claims.ErrClaimed, checkouts.ErrNotFit)
}

// IsConflict reports whether what was asked for was sound, and the state of things ruled it out.
func IsConflict(err error) bool {
	return IsRefusal(err) || isAny(err, threads.ErrLimit, checkouts.ErrConflict,
		checkpoint.ErrConflict, checkpoint.ErrNothingToUndo, checkpoint.ErrRunning, checkpoint.ErrNoGit)
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
