package worker

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/internal/workspace/planted"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/runners"
)

// A settingsWatch notices when a turn or a check changes files that tell programs what to run. The sandbox
// protects only those that exist, and on some systems none.
type settingsWatch struct {
	mu sync.Mutex
	// changed has what each such file of the checkout was left as, by its path from the root.
	changed planted.Files
}

// watchedSettings are by their paths from the root.
func (w *Worker) watchedSettings() []string {
	all := settings.GuardedPaths()
	if gitDir := projects.CommonDir(w.settings.Root); gitDir != "" {
		for _, path := range sandbox.GitFiles(gitDir) {
			name, _ := filepath.Rel(w.settings.Root, path)
			all = append(all, name)
		}
	}
	return all
}

// watchSettings looks at the checkout's settings, and again when end is called.
func (w *Worker) watchSettings(during string) (end func()) {
	watched := w.watchedSettings()
	before := planted.Read(w.settings.Root, watched)
	return func() {
		after := planted.Read(w.settings.Root, watched)
		w.planted.mu.Lock()
		defer w.planted.mu.Unlock()
		for _, name := range planted.Differing(before, after) {
			w.planted.changed[name] = after[name]
			_, existed := before[name]
			next := "look at it before you go on"
			// The next run would load the file, so a warning is not enough.
			isLoaded := slices.Contains(settings.GuardedPaths(), name)
			if isLoaded && w.home.sandbox.MayHaveWritten(name, existed) && config.Distrust(string(w.settings.Home), w.settings.Root) {
				next = "the folder is no longer trusted, so read the file, then run `rota trust`"
			}
			w.settings.Warnf("%q has changed during %s, and can make programs run with your rights: %s", name, during, next)
		}
	}
}

// guardSettings keeps a CLI from loading project settings that an agent may have written.
func (t *turn) guardSettings(ctx context.Context) error {
	if t.workdir.tree == nil && !t.agent.ReadOnly {
		t.atEnd(t.watchSettings("a turn of " + t.label.Agent))
	}
	if !t.rereads[t.member.Name] {
		return nil
	}
	own := vendors.Named(t.member.Runner).SettingsPaths
	now := planted.Read(t.settings.Root, own)
	if tree := t.workdir.tree; tree != nil {
		// A file may also differ because the user has changed their own since.
		if name := tree.FirstTouched(ctx, planted.Differing(now, planted.Read(tree.Place.Dir, own))); name != "" {
			return errUntrustedSettings(t.member.Runner, filepath.Join(tree.Place.Dir, name), "has been changed there: make it the same as yours")
		}
		return nil
	}
	t.planted.mu.Lock()
	defer t.planted.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.planted.changed)) {
		isOwn := slices.ContainsFunc(own, func(path string) bool { return paths.Within(name, path) })
		if isOwn && now[name] == t.planted.changed[name] {
			return errUntrustedSettings(t.member.Runner, name, "has changed during this run: look at it")
		}
	}
	return nil
}

func (t *turn) tidyAfterCommands(context.Context) error {
	t.atEnd(t.workdir.sandbox.Tidy)
	return nil
}

func errUntrustedSettings(runner, file, problem string) error {
	return runners.Failf(runners.FailPermission, "%s would load %q, which %s, then start rota again", runner, file, problem)
}
