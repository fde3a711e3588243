package checkouts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/internal/workspace/worktree"
	"github.com/rota-agents/rota/threads"
)

// An OpenTree is a work tree that programs can be started in, out of sight of the user's checkout.
type OpenTree struct {
	worktree.Tree
	Place worktree.Place
	// Sandbox also hides the user's checkout, where no overlay can.
	Sandbox *sandbox.Policy

	settings *settings.Project
	// task is the value of ROTA_TASK.
	task string
	// overlay is zero where there can be none.
	overlay proc.Overlay
}

func (s *Service) openTree(ctx context.Context, repo *worktree.Repo, tree worktree.Tree, task string) (*OpenTree, error) {
	place, err := tree.Place(ctx)
	if err != nil {
		return nil, err
	}
	open := &OpenTree{Tree: tree, Place: place, Sandbox: s.Settings.TreeSandbox(place), settings: s.Settings, task: task}
	const inSight = "programs in a work tree can reach your checkout, so a check could pass on its code"
	checkout := repo.Top()
	switch {
	case !s.Settings.Config.Sandbox.Enabled:
	case paths.Within(paths.Real("/", os.Getenv("HOME")), checkout):
		s.Settings.WarnOnce(inSight + ": it holds your home folder, which cannot be hidden")
	case proc.OverlayProblem() == nil:
		open.overlay = proc.Overlay{Hidden: checkout, Substitute: place.Top, Shown: s.ownFiles(place)}
	case open.Sandbox.Hides(checkout):
		open.Sandbox = s.Settings.TreeSandbox(place, paths.AllBut(checkout, s.ownFiles(place))...)
	default:
		s.Settings.WarnOnce(inSight + ": this system allows no mount namespace to hide it in")
	}
	return open, nil
}

// ownFiles returns what git and rota need in a tree, and may find only in the user's checkout.
func (s *Service) ownFiles(place worktree.Place) []string {
	project := s.Settings
	self, _ := os.Executable()
	files := slices.Concat(place.GitData, project.BusSecretFiles(), []string{
		filepath.Join(project.Root, projects.Dir), project.Config.Threads.Dir, project.ConfigFile,
		string(project.Home), place.Top, self,
	})
	var resolved []string
	for _, file := range files {
		if file != "" {
			resolved = append(resolved, paths.Real(project.Root, file))
		}
	}
	return resolved
}

// Env returns the variables of a program in the tree. commands are the user's own, which may be installed in the checkout.
func (t *OpenTree) Env(commands ...[]string) map[string]string {
	env := map[string]string{"ROTA_TASK": t.task, "ROTA_PORT": strconv.Itoa(t.Place.Port)}
	if t.overlay.Hidden == "" {
		return env
	}
	overlay := t.overlay
	for _, command := range commands {
		overlay.Shown = slices.Concat(overlay.Shown, t.installation(command))
	}
	overlay.Shown = slices.DeleteFunc(slices.Clone(overlay.Shown), func(path string) bool {
		return path == overlay.Hidden || !paths.Within(path, overlay.Hidden)
	})
	env[proc.OverlayVariable] = overlay.Encode()
	return env
}

// installation returns the ignored folders of the checkout that a command runs from, such as a CLI's node_modules.
func (t *OpenTree) installation(command []string) []string {
	if len(command) == 0 {
		return nil
	}
	program, _ := proc.Look(command[0], t.Place.Dir, os.Environ())
	var shown []string
	for _, path := range slices.Concat([]string{program, paths.Real("/", program)}, command[1:]) {
		outermostMissing := ""
		for ; filepath.IsAbs(path) && paths.Within(filepath.Dir(path), t.overlay.Hidden); path = filepath.Dir(path) {
			name, _ := filepath.Rel(t.overlay.Hidden, path)
			if !paths.Exists(filepath.Join(t.Place.Top, name)) {
				outermostMissing = path
			}
		}
		if outermostMissing != "" {
			shown = append(shown, outermostMissing)
		}
	}
	return shown
}

// command returns a check or a set-up command as it runs in the tree.
func (t *OpenTree) command(script string, turnEnv []string) checks.Command {
	dir := t.Place.Dir
	return checks.Command{Script: script, Dir: dir, Env: append(t.settings.KeylessEnvironment(dir, t.Env()), turnEnv...), Sandbox: t.Sandbox}
}

// setUp runs the project's set-up command, unless it has passed in this tree.
func (t *OpenTree) setUp(ctx context.Context, turn agents.Assignment) error {
	if t.settings.Config.WorkTree.Setup == "" || t.IsSetUp(ctx) {
		return nil
	}
	run := func() error {
		turn.Notify("setting up the work tree of " + t.Agent)
		return t.runSetUp(ctx)
	}
	// An installation can take minutes, which are not the agent's.
	return turn.Floor.SuspendFor(ctx, threads.ObstacleSetUp, func() error { return t.SetUp(ctx, run) })
}

func (t *OpenTree) runSetUp(ctx context.Context) error {
	script := t.settings.Config.WorkTree.Setup
	command := t.command(script, nil)
	// A set-up may install hooks or submodules, and no agent has touched these files yet.
	command.Sandbox = command.Sandbox.Unprotected()
	result, err := command.Run(ctx)
	if err != nil || result.ExitCode == 0 {
		return err
	}
	output := view.LastLines(t.settings.Redact(result.Output))
	return fmt.Errorf("worktree.setup, %q, exits with %d in %s:\n%s", script, result.ExitCode, t.Place.Dir, output)
}
