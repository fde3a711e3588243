package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/events"
	"github.com/rota-agents/rota/internal/ignore"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/projects/scan"
	"github.com/rota-agents/rota/internal/projects/shared"
	"github.com/rota-agents/rota/internal/version"
)

// SyncOptions says how much a sync does.
type SyncOptions struct {
	// Full trusts no file to be unchanged.
	Full bool
	// Introduce makes a file for agents' instructions where a linked project has none.
	Introduce bool
}

// A SyncReport is what was taken in from files, and what this project shares.
type SyncReport struct {
	mirror.Report
	Shared shared.Stats `json:"shared"`
	// Projects names those whose files were brought up to date.
	Projects []string `json:"projects"`
}

// Sync brings the files of this project, and of the linked ones on this machine, into step with the bus.
func (a *App) Sync(ctx context.Context, opts SyncOptions) (SyncReport, error) {
	report := SyncReport{Report: mirror.Report{Refused: []string{}}}
	err := a.Register(ctx)
	linked, linkErr := a.registry().Linked(ctx, a.Threads.Project().ID)
	if err := errors.Join(err, linkErr); err != nil {
		return report, err
	}
	sides := append([]*App{a}, a.localPeers(linked)...)
	for _, side := range sides {
		published, shareErr := side.share(ctx, opts.Full)
		if side == a {
			report.Shared = published.Stats()
		}
		taken, syncErr := side.Mirror.Sync(ctx, opts.Full)
		report.Add(taken)
		report.Projects, err = append(report.Projects, side.Config.Name), errors.Join(err, shareErr, syncErr)
	}
	// Each now gets what the later ones had.
	for _, side := range sides {
		err = errors.Join(err, side.Mirror.CatchUp(ctx), side.writeShared(ctx, opts.Introduce))
	}
	return report, err
}

// KeepShared is a [Part] that publishes the project's context, if it has links, and brings in theirs.
func (a *App) KeepShared(ctx context.Context) error {
	peers, err := a.Peers(ctx)
	if err == nil && len(peers) > 0 {
		if _, err = a.share(ctx, false); err == nil {
			err = a.writeShared(ctx, false)
		}
	}
	if err != nil && ctx.Err() == nil {
		a.Warn("the shared context is not up to date: " + err.Error())
	}
	return nil
}

func (a *App) scan(ctx context.Context, full bool) (shared.Context, error) {
	rules := ignore.Options{Root: a.Root, UserFile: userIgnoreFile()}
	matcher, err := ignore.New(rules)
	if err != nil {
		return shared.Context{}, err
	}
	// The cache holds source unredacted, and a cloned repository must not supply it.
	cache := filepath.Join(string(a.Home), "scans", events.Hash(a.Root)[:24])
	found, err := scan.Project(ctx, scan.Options{Root: a.Root, Ignore: matcher, Cache: cache, Full: full})
	if err != nil {
		return shared.Context{}, fmt.Errorf("scan %s: %w", a.Config.Name, err)
	}
	if found.Parsed > 0 {
		for _, warning := range found.Warnings {
			a.Warn(warning)
		}
	}
	return shared.Of(a.Config.Name, found, a.Redact), nil
}

func userIgnoreFile() string {
	if dir := config.UserDir(); dir != "" {
		return filepath.Join(dir, "rotaignore")
	}
	return ""
}

func (a *App) share(ctx context.Context, full bool) (shared.Context, error) {
	if err := a.Register(ctx); err != nil {
		return shared.Context{}, err
	}
	own, err := a.scan(ctx, full)
	if err != nil {
		return own, err
	}
	return shared.Publish(ctx, a.Conn, a.Threads.Project(), own)
}

// SharingPeers returns the linked projects with what they have published.
func (a *App) SharingPeers(ctx context.Context) ([]shared.Peer, error) {
	linked, err := a.registry().Linked(ctx, a.Threads.Project().ID)
	peers := make([]shared.Peer, len(linked))
	for i := 0; i < len(linked) && err == nil; i++ {
		peers[i].Link = linked[i]
		peers[i].Context, err = shared.Load(ctx, a.Conn, linked[i].Project)
	}
	return peers, err
}

// Contexts returns this project's context as it is now, and then those that the linked ones have published.
func (a *App) Contexts(ctx context.Context) ([]shared.Context, error) {
	own, err := a.scan(ctx, false)
	peers, peersErr := a.SharingPeers(ctx)
	all := []shared.Context{own}
	for _, p := range peers {
		all = append(all, p.Context)
	}
	return all, errors.Join(err, peersErr)
}

func (a *App) writeShared(ctx context.Context, introduce bool) error {
	own, err := shared.Load(ctx, a.Conn, a.Threads.Project())
	peers, peersErr := a.SharingPeers(ctx)
	if err := errors.Join(err, peersErr); err != nil {
		return err
	}
	return errors.Join(
		shared.WriteMemory(a.Root, version.String(), own, peers),
		shared.Workspace{Root: a.Root, Name: a.Config.Name, ThreadsDir: a.Config.Threads.Dir}.Introduce(peers, introduce),
	)
}
