// Package app opens a project, connects it, and gives each service what it needs. It has no behaviour of its own.
package app

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/openfiles"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// An App is one project, before and after it has connected.
type App struct {
	*settings.Project
	Planner *team.Planner

	mu sync.Mutex
	// shared is on the project's real bus, and private on one in memory. Each is made when first needed.
	shared, private *Connection
}

// Open reads a project's settings. It starts and writes nothing.
func Open(opts settings.Options) (*App, error) {
	project, err := settings.Open(opts)
	if err != nil {
		return nil, err
	}
	a := &App{Project: project}
	a.Planner = &team.Planner{Settings: project, Models: &team.Models{Settings: project}, Links: a.links}
	return a, nil
}

// Connect returns the project on its bus, or on one in memory if it is private. It connects only once, and Close undoes that.
func (a *App) Connect(ctx context.Context) (*Connection, error) {
	if !a.Private {
		return a.connectShared(ctx)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.private == nil {
		conn, stop, err := hub.Private(ctx)
		if err != nil {
			return nil, err
		}
		a.private = a.newConnection(conn, "private", stop)
	}
	return a.private, nil
}

func (a *App) connectShared(ctx context.Context) (*Connection, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared != nil {
		return a.shared, nil
	}
	id, err := projects.ID(a.Root)
	if err != nil {
		return nil, err
	}
	conn, err := a.Dial(ctx)
	if err != nil {
		return nil, err
	}
	a.shared = a.newConnection(conn, id, conn.Close)
	return a.shared, nil
}

// Close ends the connections, if there are any. A later Connect makes a new one.
func (a *App) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, connection := range []*Connection{a.shared, a.private} {
		if connection != nil {
			connection.disconnect()
		}
	}
	a.shared = nil
	a.private = nil
}

// OpenNotes connects to the user's notes. They are on the real bus, also for a private session.
func (a *App) OpenNotes(ctx context.Context) (*ops.Notes, error) {
	connection, err := a.connectShared(ctx)
	if err != nil {
		return nil, err
	}
	return connection.Notes, nil
}

func (a *App) links(ctx context.Context) (*linking.Service, error) {
	if a.Private {
		return nil, bus.ErrInvalid.With("an agent of another project needs the shared bus")
	}
	connection, err := a.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return connection.Links, nil
}

// Undoer returns the operation that takes changes back.
func (a *App) Undoer() ops.Undoer {
	return ops.Undoer{Settings: a.Project, Threads: func(ctx context.Context) (*ops.Threads, error) {
		connection, err := a.Connect(ctx)
		if err != nil {
			return nil, err
		}
		return connection.Threads, nil
	}}
}

// Projects returns the operations on which project the folder is.
func (a *App) Projects(conn *bus.Conn) ops.Projects {
	return ops.Projects{Settings: a.Project, Conn: conn, Open: func(id string) *linking.Service { return a.newConnection(conn, id, nil).Links }}
}

// LiveDir keeps what the processes of an interactive session share.
func (a *App) LiveDir() string { return filepath.Join(string(a.Home), "live") }

// NewWorker checks that a team can run, and only then connects.
func (a *App) NewWorker(ctx context.Context, members team.Team, opts worker.Options) (*worker.Worker, error) {
	if err := openfiles.Require("run agents"); err != nil {
		return nil, err
	}
	plan, err := worker.Check(a.Planner.Models, members, opts)
	if err != nil {
		return nil, err
	}
	c, err := a.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if c.Bus.IsGuest() {
		return nil, threads.ErrInTurn.With("agents cannot be run from inside the sandbox: start their thread with `rota thread new`, and `rota up` serves it")
	}
	return plan.Start(ctx, worker.Services{
		Conn: c.Bus, Client: c.client, Checkouts: c.checkouts, Links: c.Links, Ops: c.Set, OpenNotes: a.OpenNotes,
	})
}
