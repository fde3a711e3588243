package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// SetAside moves the files that git ignores, which no branch or merge holds, out of the work tree.
// It returns their new folder, or "" if there are none but rota's own and those that are worthless.
func (t Tree) SetAside(ctx context.Context, worthless func(file string) bool) (dir string, err error) {
	if !t.present() {
		return "", nil
	}
	out, err := gitcmd.Output(ctx, t.top(), "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	files := slices.DeleteFunc(fields(out), func(file string) bool {
		return strings.HasPrefix(file, filepath.Join(t.repo.prefix, projects.Dir)+"/") || worthless(filepath.Clean(file))
	})
	if err != nil || len(files) == 0 {
		return "", err
	}
	dir = filepath.Join(t.repo.home(), "ignored", t.Thread+"-"+t.Agent+"-"+names.NewID(4))
	for _, file := range files {
		to := filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(filepath.Join(t.top(), file), to)); err != nil {
			return dir, err
		}
	}
	return dir, nil
}
