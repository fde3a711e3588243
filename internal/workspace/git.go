package workspace

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/internal/gitcmd"
	"github.com/rota-agents/rota/internal/proc"
)

// gitPaths are the files that git's settings give a meaning.
type gitPaths struct {
	excludes string
	// hooks has the hooks folder and the links in it.
	hooks []string
}

func (w *Workspace) askGit() *gitPaths {
	var found gitPaths
	if w.options.Env == nil {
		return &found
	}
	var set bool
	if found.excludes, set = gitcmd.Ask(w.dir, w.options.Env, "config", "--path", "core.excludesFile"); !set {
		if dir := proc.Getenv(w.options.Env, "XDG_CONFIG_HOME"); dir != "" {
			found.excludes = filepath.Join(dir, "git", "ignore")
		} else if home := proc.Getenv(w.options.Env, "HOME"); home != "" {
			found.excludes = filepath.Join(home, ".config", "git", "ignore")
		}
	}
	if dir, ok := gitcmd.Ask(w.dir, w.options.Env, "rev-parse", "--git-path", "hooks"); ok {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(w.dir, dir)
		}
		found.hooks = []string{dir}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				found.hooks = append(found.hooks, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return &found
}
