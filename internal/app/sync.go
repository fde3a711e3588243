package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/version"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/scan"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/internal/workspace/ignore"
)

// SyncOptions says how much a sync does.
type SyncOptions struct {
	// Full trusts no file to be unchanged.
	Full bool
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
	contexts := map[*App]shared.Context{}
	for _, side := range sides {
		own, shareErr := side.share(ctx, opts.Full)
		if shareErr == nil {
			contexts[side] = own
		}
		taken, syncErr := side.Mirror.Sync(ctx, opts.Full)
		report.Add(taken)
		report.Projects, err = append(report.Projects, side.Config.Name), errors.Join(err, shareErr, syncErr)
	}
	// Each now gets what the later ones had.
	for _, side := range sides {
		err = errors.Join(err, side.Mirror.CatchUp(ctx))
		if own, scanned := contexts[side]; scanned {
			err = errors.Join(err, side.writeShared(ctx, own, false))
		}
	}
	report.Shared = contexts[a].Stats()
	return report, err
}

const sharePeriod = 30 * time.Second

// KeepShared is a [Part] that publishes the project's context while it has links, and brings in theirs.
func (a *App) KeepShared(ctx context.Context) error {
	for {
		if err := a.refreshShared(ctx); err != nil && ctx.Err() == nil {
			a.warnOnce("the shared context is not up to date: " + advice.CommandLine(err))
		}
		if pause.For(ctx, sharePeriod) != nil {
			return nil //nolint:nilerr // Being told to stop is no failure.
		}
	}
}

func (a *App) refreshShared(ctx context.Context) error {
	peers, err := a.Peers(ctx)
	if err != nil || len(peers) == 0 && !a.workspace().Introduced() {
		return err
	}
	own, err := a.share(ctx, false)
	if err != nil {
		return err
	}
	return a.writeShared(ctx, own, false)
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
			a.warnOnce(warning)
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

// share returns this folder's context, and publishes it if the folder speaks for the project.
func (a *App) share(ctx context.Context, full bool) (shared.Context, error) {
	speaks, err := a.register(ctx)
	if err != nil {
		return shared.Context{}, err
	}
	own, err := a.scan(ctx, full)
	if err != nil || !speaks {
		return own, err
	}
	return shared.Publish(ctx, a.Conn, a.Threads.Project(), own)
}

// Contexts returns this project's context as it is now, and then those that the linked ones have published.
func (a *App) Contexts(ctx context.Context) ([]shared.Context, error) {
	own, err := a.scan(ctx, false)
	peers, peersErr := shared.Peers(ctx, a.Conn, a.Threads.Project())
	all := []shared.Context{own}
	for _, p := range peers {
		all = append(all, p.Context)
	}
	return all, errors.Join(err, peersErr)
}

func (a *App) workspace() shared.Workspace {
	return shared.Workspace{Root: a.Root, Name: a.Config.Name, ThreadsDir: a.Config.Threads.Dir}
}

// writeShared leaves alone a block that came with a clone, unless a link has just ended.
func (a *App) writeShared(ctx context.Context, own shared.Context, unlinked bool) error {
	peers, err := shared.Peers(ctx, a.Conn, a.Threads.Project())
	if err != nil {
		return err
	}
	if w := a.workspace(); len(peers) > 0 {
		err = w.Introduce(peers)
	} else if unlinked || w.Introduced() {
		err = w.Withdraw()
	}
	return errors.Join(err, shared.WriteMemory(a.Root, version.String(), own, peers))
}
