// Package interop takes in the data of gro, grome and groove.
package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/interop/importer"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// An Importer adds what other tools have stored to one project.
type Importer struct {
	Settings *settings.Project
	Conn     *bus.Conn
	Threads  *threads.Client
	Notes    *keeper.Store
	Mirror   *mirror.Mirror
	Planner  *team.Planner
}

func (i *Importer) writeNotes(ctx context.Context) {
	if err := i.Mirror.SyncNotes(ctx); err != nil {
		i.Settings.Warnf("the note's file is not up to date: %v", err)
	}
}

// An ImportReport counts what an import added. Scripts rely on it: fields may be added, never changed.
type ImportReport struct {
	Threads      int `json:"threads"`
	Turns        int `json:"turns"`
	SessionNotes int `json:"session_notes"`
	// Sessions has the ids of those that are new or have grown.
	Sessions []string           `json:"sessions"`
	Notes    int                `json:"notes"`
	Failures []importer.Failure `json:"failures"`
}

type importRun struct {
	*Importer
	report ImportReport
	// fatal is an error that every further file would meet too.
	fatal error
}

// Import takes in what grome, gro and groove left at path. What fails is in the report, and holds up nothing else.
func (i *Importer) Import(ctx context.Context, path string) (ImportReport, error) {
	found, err := importer.Find(path)
	if err != nil {
		return ImportReport{}, bus.ErrInvalid.With("%v", err)
	}
	r := &importRun{Importer: i, report: ImportReport{Sessions: []string{}, Failures: []importer.Failure{}}}
	r.fail(found.Failures...)
	for _, path := range found.Threads {
		r.try(ctx, path, func() error { return r.importThread(ctx, path) })
	}
	for _, path := range found.SessionNotes {
		r.try(ctx, path, func() error { return r.importSessionNote(ctx, path) })
	}
	r.importSessions(ctx, found.Sessions)
	for _, dir := range found.Keepers {
		r.importKeeper(ctx, dir)
	}
	return r.report, r.fatal
}

func (r *importRun) try(ctx context.Context, path string, work func() error) {
	if r.fatal != nil {
		return
	}
	switch err := work(); {
	case err == nil:
	case ctx.Err() != nil || r.Conn.Err() != nil || errors.Is(err, bus.ErrUnavailable):
		r.fatal = err
	default:
		r.fail(importer.Failed(path, err))
	}
}

func (r *importRun) fail(failures ...importer.Failure) {
	for _, f := range failures {
		r.report.Failures = append(r.report.Failures, importer.Failure{Path: f.Path, Cause: r.Settings.Redact(f.Cause)})
	}
}

func (r *importRun) importThread(ctx context.Context, path string) error {
	text, err := importer.ReadText(path)
	if err != nil {
		return err
	}
	// Only in this project's own files is grome's name for their project ours.
	self := r.Settings.Config.Name
	if dir, _ := projects.Resolve(filepath.Dir(path)); dir == filepath.Join(r.Settings.Root, ".grome", "threads") {
		self = importer.GromeName(r.Settings.Root)
	}
	taken, err := r.Mirror.Import(ctx, filepath.Base(path), []byte(text), self)
	r.report.Threads += taken.Threads
	r.report.Turns += taken.Turns
	return err
}

func (r *importRun) importSessionNote(ctx context.Context, path string) error {
	found, err := importer.ReadSessionNote(path)
	if err != nil {
		return err
	}
	note, added, err := r.Mirror.AddSessionNote(ctx, found.Name, found.Text, "")
	if !added || note.Path == "" {
		return err
	}
	r.report.SessionNotes++
	// An old note must not pass for today's handoff.
	return errors.Join(err, os.Chtimes(filepath.Join(r.Settings.Root, note.Path), found.Written, found.Written))
}

// importSessions goes from the oldest to the latest, which `rota -c` then continues.
func (r *importRun) importSessions(ctx context.Context, dirs []string) {
	type located struct {
		importer.Session
		dir string
	}
	var all []located
	for _, dir := range dirs {
		r.try(ctx, dir, func() error {
			s, err := importer.ReadSession(dir, r.Settings.Redact)
			if len(s.Messages) > 0 {
				all = append(all, located{Session: s, dir: dir})
			}
			return err
		})
	}
	slices.SortStableFunc(all, func(a, b located) int { return a.Updated.Compare(b.Updated) })
	for _, s := range all {
		r.try(ctx, s.dir, func() error { return r.importSession(ctx, s.Session) })
	}
}

var notInID = regexp.MustCompile(`[^a-z0-9]`)

// importedID starts with gro's id, so that this still finds the session. The rest sets projects apart.
func (i *Importer) importedID(groID string) string {
	return fmt.Sprintf("%.8s%.8s", notInID.ReplaceAllString(strings.ToLower(groID), ""), events.Hash(i.Threads.Project().ID+groID))
}

func (r *importRun) importSession(ctx context.Context, s importer.Session) error {
	in := agents.Import{
		ID: r.importedID(s.ID), Subject: cmp.Or(strings.TrimSpace(terminal.Line(s.Messages[0].Text, 72)), "gro session"), From: "gro",
		Agent:   threads.Agent{Speaker: threads.Speaker{Name: "assistant"}, Runner: config.RunnerNative, Model: s.Model, Approval: approval.ReadOnly},
		Created: s.Created, Updated: s.Updated, System: s.System, Messages: s.Messages,
	}
	// This comes first, so that the session never exists without its provider.
	if _, err := r.Conn.Last(ctx, team.SetupTopic(in.ID)); errors.Is(err, bus.ErrNotFound) {
		if head, _, err := r.Threads.Solo(ctx, in.ID); err != nil || head.State.Erased {
			return err
		}
		if err := r.Conn.Put(ctx, team.SetupTopic(in.ID), r.setupFor(s)); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	added, err := (agents.Sessions{Conn: r.Conn, Client: r.Threads}).Import(ctx, in)
	if added > 0 && err == nil {
		r.report.Sessions = append(r.report.Sessions, in.ID)
	}
	return err
}

// setupFor is what `rota -P provider -m model` would remember today.
func (r *importRun) setupFor(s importer.Session) team.Setup {
	flags := team.AgentFlags{Provider: s.Provider, Model: s.Model, Append: markdown.Paragraphs(s.System...)}
	plan, err := r.Planner.PlanChat(flags, nil)
	if err != nil {
		r.Settings.Warnf("to resume session %s, give -P and -m: %v", s.ID, err)
		return team.Setup{Flags: flags, Provider: s.Provider, Model: s.Model}
	}
	return plan.Setup
}

func (r *importRun) importKeeper(ctx context.Context, dir string) {
	notes, failures := importer.ReadKeeper(dir)
	r.fail(failures...)
	// A note that is only in its file so far exists too.
	r.writeNotes(ctx)
	for _, note := range notes {
		r.try(ctx, note.Path, func() error { return r.importNote(ctx, note.Note) })
	}
	if r.fatal == nil {
		r.writeNotes(ctx)
	}
}

func (r *importRun) importNote(ctx context.Context, found keeper.Note) error {
	adopted, err := r.Notes.As(keeper.Author{Name: "groove", Via: "import"}).Adopt(ctx, found)
	if err != nil {
		return fmt.Errorf("#%.200s: %w", found.Tag, err)
	} else if adopted {
		r.report.Notes++
		return nil
	}
	latest, err := r.Notes.Latest(ctx, found.Tag)
	have := latest.Note
	lacksLink := func(link string) bool {
		return !slices.Contains(have.Links, r.Settings.Redact(strings.TrimSpace(link)))
	}
	switch {
	case err != nil:
		return err
	case !latest.Exists():
		return fmt.Errorf("#%s was deleted or moved here, and stays so: `rota keeper save %[1]s -` takes the text anyway", have.Tag)
	case strings.TrimSpace(have.Content) != strings.TrimSpace(r.Settings.Redact(found.Content)):
		return fmt.Errorf("#%s has other text here, which is kept: `rota keeper append %[1]s -` adds this one", have.Tag)
	case have.Type != found.Type || slices.ContainsFunc(found.Links, lacksLink):
		return fmt.Errorf("#%s has the same text here, but another type or fewer links, and is kept as it is", have.Tag)
	}
	return nil
}
