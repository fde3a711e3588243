// Package worktree gives agents git work trees of their own, and brings their work back.
//
// [Open] a project's checkout and name a [Tree] in it. [Tree.Ensure] makes the tree, [Tree.Changes] lists
// its work, and [Tree.PlanMerge] works out how that applies to the user's files.
//
// A tree lies outside the checkout, and starts as a copy of the user's files. A manifest says what it
// held then, and the work is whatever differs from that. Files are copied, compared and merged as bytes,
// so git's filters, sparse patterns and the borders of submodules have no say.
//
// The repository keeps this of each tree:
//
//	rota-trees/THREAD/AGENT/
//	  tree.json   where the tree is, its branch and its ports
//	  manifest    what it began with; written last and removed first, so a folder without one holds no work
//	  git/        its own git folder
//	  base/       the texts that it began with, where git does not have those bytes
//	refs/rota-base/THREAD/AGENT    the user's tracked files at the start
//	refs/heads/rota/THREAD/AGENT   those files with the work, as of the last turn
//	refs/rota-work/THREAD/AGENT    the work of a task as one commit, while it waits to land
//
// The user's index, branch and stash are never touched.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// ErrNoGit is a project that is not in a git work tree.
var ErrNoGit = errors.New("work trees need a git repository: run git init, or go without isolating the agents")

// Options say how a project's trees are made.
type Options struct {
	// Root is the project's folder, without symbolic links.
	Root string
	// Home is the folder for the trees of all the user's projects.
	Home string
	// Copy has patterns of the ignored files to bring along, from Root.
	Copy []string
	// Needed, if set, lists files that every new tree gets, by their paths from Root.
	Needed func() []string
	// Skip has the absolute paths of folders that no tree gets.
	Skip []string
	// Warn is told where files were put that the user might miss.
	Warn func(format string, args ...any)
}

// A Repo is a project's checkout.
type Repo struct {
	options Options
	// top is the top of the checkout, and prefix leads from there to the project's folder.
	top, prefix string
	// gitDir is the checkout's own, and commonDir the one that all work trees share.
	gitDir, commonDir string
	// skipped has the folders that no tree gets, also as the disk spells them.
	skipped []string
}

// Open asks git where things are. It writes nothing.
func Open(ctx context.Context, options Options) (*Repo, error) {
	r := &Repo{options: options}
	for flag, answer := range map[string]*string{"--show-toplevel": &r.top, "--show-prefix": &r.prefix, "--git-dir": &r.gitDir, "--git-common-dir": &r.commonDir} {
		c := gitcmd.Quiet(ctx, options.Root, "rev-parse", "--path-format=absolute", flag)
		c.Env = append(c.Env, "LC_ALL=C")
		out, err := c.Text(ctx)
		if gitcmd.FoundNoRepository(err) || errors.Is(err, exec.ErrNotFound) {
			return nil, fmt.Errorf("%w (%w)", ErrNoGit, err)
		}
		if err != nil {
			return nil, err
		}
		*answer = strings.TrimSuffix(out, "\n")
	}
	r.prefix = filepath.Clean(r.prefix)
	for _, dir := range append([]string{options.Home, r.commonDir}, options.Skip...) {
		r.skipped = append(r.skipped, dir)
		if spelt, err := projects.Resolve(dir); err == nil && dir != "" {
			r.skipped = append(r.skipped, spelt)
		}
	}
	if !sameFolder(r.root(), options.Root) {
		return nil, fmt.Errorf("git takes %s for the checkout of %s, so a merge would write in the wrong place: correct core.worktree in git's settings", r.top, options.Root)
	}
	return r, nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// root is the project's folder as git spells it.
func (r *Repo) root() string { return filepath.Join(r.top, r.prefix) }

// Top is the top of the user's checkout.
func (r *Repo) Top() string { return r.top }

// Prefix leads from there to the project's folder.
func (r *Repo) Prefix() string { return r.prefix }

// CheckUsable says why a tree would lack the project's files, if it would.
func (r *Repo) CheckUsable(ctx context.Context) error {
	if r.prefix == "." {
		return nil
	}
	if _, err := gitcmd.Output(ctx, r.root(), "check-ignore", "--quiet", "."); err == nil {
		return fmt.Errorf("%w (the repository in %s ignores this folder)", ErrNoGit, r.top)
	}
	return nil
}

// Trees lists the work trees that exist, for one thread or for all.
func (r *Repo) Trees(ctx context.Context, thread string) ([]Tree, error) {
	// A tree in format 1 has only its refs, and one that is half made or half removed may have only its record.
	out, err := r.git(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", basePrefix+thread)
	if err != nil {
		return nil, err
	}
	names := strings.Fields(out)
	threads, _ := os.ReadDir(r.statesDir())
	for _, folder := range threads {
		if thread != "" && folder.Name() != thread {
			continue
		}
		agents, _ := os.ReadDir(filepath.Join(r.statesDir(), folder.Name()))
		for _, agent := range agents {
			name := folder.Name() + "/" + agent.Name()
			if paths.Exists(filepath.Join(r.statesDir(), name, recordFile)) && !strings.HasSuffix(name, trialSuffix) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	var trees []Tree
	for _, name := range slices.Compact(names) {
		thread, agent, _ := strings.Cut(name, "/")
		trees = append(trees, r.Tree(thread, strings.ReplaceAll(agent, dot, ".")))
	}
	return trees, nil
}

func (r *Repo) statesDir() string { return filepath.Join(r.commonDir, projects.TreesInGit) }

// isSkipped reports whether a path from the top of a checkout or a tree is rota's own, and no part of the work.
func (r *Repo) isSkipped(name string) bool {
	own := filepath.Join(r.prefix, projects.Dir)
	if filepath.Dir(name) == own && slices.Contains([]string{formerHome, stagingDir}, filepath.Base(name)) {
		return true
	}
	return slices.Contains(r.skipped, filepath.Join(r.top, name))
}
