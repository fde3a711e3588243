package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// An index is a private git index that holds a work tree's files as they are, including untracked ones.
type index struct{ top, dir string }

func newIndex(ctx context.Context, top string) (*index, error) {
	dir, err := os.MkdirTemp("", "rota-index-")
	if err != nil {
		return nil, err
	}
	x := &index{top: top, dir: dir}
	if err = x.copyOwn(ctx); err == nil {
		_, err = x.git(ctx, "add", "--all")
	}
	if err != nil {
		x.close()
	}
	return x, err
}

// copyOwn keeps ignored files that are tracked, and spares reading those that have not changed.
func (x *index) copyOwn(ctx context.Context) error {
	path, err := gitcmd.Output(ctx, x.top, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return err
	}
	path = strings.TrimSuffix(path, "\n")
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	// Git goes by the index's own time to tell which files may have changed unseen.
	return errors.Join(os.WriteFile(x.file(), data, 0o600), os.Chtimes(x.file(), info.ModTime(), info.ModTime()))
}

func (x *index) file() string { return filepath.Join(x.dir, "index") }
func (x *index) close()       { _ = os.RemoveAll(x.dir) }

func (x *index) git(ctx context.Context, args ...string) (string, error) {
	c := gitcmd.Quiet(ctx, x.top, append([]string{"-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}, args...)...)
	c.Env = append(c.Env, "GIT_INDEX_FILE="+x.file())
	out, err := c.Text(ctx)
	return strings.TrimSpace(out), err
}

// snapshot returns a commit of the files under top. That is parent, if they are the same.
func (r *Repo) snapshot(ctx context.Context, top, message, parent string) (string, error) {
	x, err := newIndex(ctx, top)
	if err != nil {
		return "", err
	}
	defer x.close()
	tree, err := x.git(ctx, "write-tree")
	if err != nil || (parent != "" && r.resolve(ctx, parent+"^{tree}") == tree) {
		return parent, err
	}
	return r.commit(ctx, tree, message, parent)
}

func (r *Repo) commit(ctx context.Context, tree, message, parent string) (string, error) {
	args := []string{"-c", "user.name=rota", "-c", "user.email=rota@localhost", "commit-tree", "--no-gpg-sign", "-m", message, tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	out, err := gitcmd.Output(ctx, r.top, args...)
	return strings.TrimSpace(out), err
}
