package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/ignore"
)

// A repository says which paths git ignores or tracks, in the root's repository or in one below it.
// It reads only what a question needs. Paths are relative to the store's root.
type repository struct {
	store *Store
	// prefix leads from the root to the repository. It is empty, or ends in a slash.
	prefix  string
	rules   *ignore.Matcher
	listed  bool
	tracked []string // sorted, as git lists them
}

func (r *repository) dir() string { return filepath.Join(r.store.root, r.prefix) }

// hasRuleFor reports whether an ignore rule matches the path, which git may track all the same.
func (r *repository) hasRuleFor(path string, isDir bool) (bool, error) {
	var rule *ignore.Rule
	var err error
	if r.rules == nil {
		r.rules, err = ignore.New(ignore.Options{Root: r.dir(), GlobalFile: r.store.excludesFile()})
	}
	if err == nil {
		rule, err = r.rules.Match(path[len(r.prefix):], isDir, ignore.Secrets, ignore.Noise, ignore.GitData, ignore.Project, ignore.User)
	}
	if errors.Is(err, fs.ErrPermission) {
		return false, nil // git too goes on without the rules that it may not read
	}
	return rule != nil, err
}

// tracks reports whether git tracks the path, or anything below it.
func (r *repository) tracks(ctx context.Context, path string) (bool, error) {
	if err := r.list(ctx); err != nil {
		return false, err
	}
	name := path[len(r.prefix):]
	return r.lists(name) || r.lists(gitcmd.Composed(name)), nil
}

func (r *repository) lists(name string) bool {
	if _, found := slices.BinarySearch(r.tracked, name); found {
		return true
	}
	next, _ := slices.BinarySearch(r.tracked, name+"/")
	return next < len(r.tracked) && strings.HasPrefix(r.tracked[next], name+"/")
}

func (r *repository) list(ctx context.Context) error {
	if r.listed {
		return nil
	}
	git := gitcmd.Quiet(ctx, r.dir(), "ls-files", "-z")
	out, err := git.Text(ctx)
	// A nested repository that is broken, or another user's, must not stop the checkpoints around it.
	refused := r.prefix != "" && git.ProcessState != nil && git.ProcessState.Exited()
	if err != nil && !refused {
		return err
	}
	r.tracked = strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
	r.listed = true
	return nil
}

// ignores reports whether git ignores a file.
func (r *repository) ignores(ctx context.Context, path string) (bool, error) {
	matched, err := r.hasRuleFor(path, false)
	if err != nil || !matched {
		return false, err
	}
	tracked, err := r.tracks(ctx, path)
	return !tracked, err
}
