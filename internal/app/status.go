package app

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/view"
)

// Status describes what needs the user, and the project's agents, threads and links.
func (a *App) Status(ctx context.Context) (view.Status, error) {
	own := a.Threads.Project()
	err := a.Register(ctx)
	all, linksErr := a.registry().Links(ctx, own.ID)
	heads, listErr := a.Threads.List(ctx)
	if err := errors.Join(err, linksErr, listErr); err != nil {
		return view.Status{}, err
	}
	status := view.Status{Links: make([]view.Link, len(all)), Threads: view.CountThreads(heads)}
	status.Project, err = a.describe(ctx, a.profile())
	if err == nil {
		status.Needs, err = a.needsIn(ctx, heads)
	}
	if err == nil {
		status.Agents, err = a.presenceIn(ctx, heads)
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if status.Links[i] = view.LinkOf(all[i]); !all[i].Pending {
			status.Links[i].Project, err = a.describe(ctx, all[i].Profile)
		}
	}
	if note, noteErr := a.Mirror.SessionNote(""); noteErr == nil {
		status.SessionNote = note.Path
	}
	return status, err
}

func (a *App) describe(ctx context.Context, p links.Profile) (view.Project, error) {
	published, err := shared.Load(ctx, a.Conn, p.Project)
	return view.Project{
		ID: p.ID, Name: p.Name, Path: p.Root, Local: isAt(p), Listening: a.Listening(ctx, p.ID), Shared: published.Stats(), Scanned: published.Scanned,
	}, err
}
