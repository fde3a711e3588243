package firewall

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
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
	found.excludes = gitcmd.ExcludesFile(w.dir, w.options.Env)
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
