package app

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// FindThread returns the head of the thread with this id, the start of one, or this file.
// What has been written into its file is taken in first, so that it comes before what the caller does.
func (a *App) FindThread(ctx context.Context, name string) (threads.Record, error) {
	head, err := a.findThread(ctx, name)
	if err != nil {
		return head, err
	}
	changed, err := a.Mirror.TakeIn(ctx, head.State.ID)
	if err != nil {
		a.Warn("the thread's file is not taken in: " + advice.CommandLine(err))
	}
	if changed {
		return a.Threads.Head(ctx, head.State.ID)
	}
	return head, nil
}

func (a *App) findThread(ctx context.Context, name string) (threads.Record, error) {
	if !strings.EqualFold(filepath.Ext(name), ".md") {
		return a.Threads.Find(ctx, name)
	}
	if a.Mirror.ThreadAt(name) == "" {
		if _, err := a.Mirror.Sync(ctx, false); err != nil {
			return threads.Record{}, err
		}
	}
	if id := a.Mirror.ThreadAt(name); id != "" {
		return a.Threads.Head(ctx, id)
	}
	return threads.Record{}, Usagef("%s is not the file of a thread in %s", name, a.Config.Threads.Dir)
}

// WriteThread brings a thread's file up to date. The bus has it either way, so trouble is only a warning.
func (a *App) WriteThread(ctx context.Context, id string) {
	if err := a.Mirror.SyncThread(ctx, id); err != nil {
		a.Warn("the thread's file is not up to date: " + advice.CommandLine(err))
	}
}

// WriteNotes is [App.WriteThread] for the notes with these tags, or all.
func (a *App) WriteNotes(ctx context.Context, tags ...string) {
	if err := a.Mirror.SyncNotes(ctx, tags...); err != nil {
		a.Warn("the note's file is not up to date: " + advice.CommandLine(err))
	}
}

// Mirroring is a [Part] that keeps the workspace's files in step.
func (a *App) Mirroring() Part {
	return func(ctx context.Context) error { return a.Mirror.Run(ctx, mirror.RunOptions{}) }
}

// Watch keeps the workspace's files in step while work runs, and shows other projects that this one is listening.
func (a *App) Watch(ctx context.Context, opts mirror.RunOptions, work Part) error {
	if err := a.Register(ctx); err != nil {
		return err
	}
	service, err := a.Conn.Serve(ctx, "rota-watcher", bus.Handle(bus.Listening(a.Threads.Project().ID),
		func(context.Context, struct{}) (bool, error) { return true, nil }))
	if err != nil {
		return err
	}
	defer service.Stop()
	return together(ctx, work, []Part{func(ctx context.Context) error { return a.Mirror.Run(ctx, opts) }})
}
