package workspace

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	if found.excludes, set = w.gitSays("config", "--path", "core.excludesFile"); !set {
		if dir, _ := proc.LookupEnv(w.options.Env, "XDG_CONFIG_HOME"); dir != "" {
			found.excludes = filepath.Join(dir, "git", "ignore")
		} else if home, _ := proc.LookupEnv(w.options.Env, "HOME"); home != "" {
			found.excludes = filepath.Join(home, ".config", "git", "ignore")
		}
	}
	if dir, ok := w.gitSays("rev-parse", "--git-path", "hooks"); ok {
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

// gitSays reports false if git has no answer: it is missing, say, or there is no repository.
func (w *Workspace) gitSays(args ...string) (string, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = w.dir
	// The other variables could point git at another repository.
	cmd.Env = slices.DeleteFunc(slices.Clone(w.options.Env), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_") && !strings.HasPrefix(v, "GIT_CEILING_DIRECTORIES=")
	})
	out, err := cmd.Output()
	return strings.TrimSuffix(string(out), "\n"), err == nil
}
