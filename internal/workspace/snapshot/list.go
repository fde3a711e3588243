package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/ignore"
)

// A Listing names what a snapshot of a folder would cover. Paths are from the folder, and each folder comes before what it holds.
type Listing struct {
	// Files has the regular files and the symbolic links.
	Files   []string
	Folders []string
	// Repositories are the Folders with a .git of their own: submodules and nested repositories.
	Repositories []string
	// Ignored has the outermost paths that are not covered.
	Ignored []string

	// tracked has the files that any of the repositories tracks, and the folders above them.
	tracked map[string]bool
}

func (l *Listing) tracks(name string) bool {
	return l.tracked[name] || l.tracked[gitcmd.Composed(name)]
}

// List reads the names in a folder.
func List(ctx context.Context, folder Folder) (*Listing, error) {
	rules, err := ignore.New(ignore.Options{Root: folder.Root, GlobalFile: gitcmd.ExcludesFile(folder.Root, os.Environ())})
	if err != nil {
		return nil, err
	}
	l := lister{Folder: folder, rules: rules, found: &Listing{tracked: map[string]bool{}}}
	// Without git's list, a change to a tracked file that is also ignored would go unseen.
	if err := l.addTracked(ctx, "."); gitcmd.IsForeign(err) {
		return nil, err
	}
	return l.found, l.visit(ctx, ".")
}

type lister struct {
	Folder
	rules *ignore.Matcher
	found *Listing
}

// addTracked adds nothing outside a repository.
func (l lister) addTracked(ctx context.Context, dir string) error {
	out, err := gitcmd.Tracked(ctx, filepath.Join(l.Root, dir))
	for name := range strings.SplitSeq(out, "\x00") {
		for name = path.Join(dir, name); name != "." && !l.found.tracked[name]; name = path.Dir(name) {
			l.found.tracked[name] = true
		}
	}
	return err
}

func (l lister) visit(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(l.Root, dir))
	if dir != "." && (paths.IsAbsent(err) || errors.Is(err, fs.ErrPermission)) {
		return nil
	}
	if err != nil {
		return err
	}
	if dir != "." && slices.ContainsFunc(entries, isGitData) {
		l.found.Repositories = append(l.found.Repositories, dir)
		_ = l.addTracked(ctx, dir) // A nested repository that git cannot read is a plain folder.
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if isGitData(entry) || (l.Skip != nil && l.Skip(name)) {
			continue
		}
		if err := l.add(ctx, name, entry.Type()); err != nil {
			return err
		}
	}
	return nil
}

func isGitData(entry fs.DirEntry) bool { return entry.Name() == ".git" }

func (l lister) add(ctx context.Context, name string, kind fs.FileMode) error {
	covered, err := l.covers(name, kind.IsDir())
	switch {
	case err != nil:
		return err
	case !covered:
		l.found.Ignored = append(l.found.Ignored, name)
	case kind.IsDir():
		l.found.Folders = append(l.found.Folders, name)
		return l.visit(ctx, name)
	case kind.IsRegular() || kind == fs.ModeSymlink:
		l.found.Files = append(l.found.Files, name)
	}
	if len(l.found.Files) > mostFiles {
		return ErrTooLarge
	}
	return nil
}

func (l lister) covers(name string, isDir bool) (bool, error) {
	if l.found.tracks(name) || (!isDir && l.Always != nil && l.Always(name)) {
		return true, nil
	}
	rule, err := l.rules.Match(name, isDir, ignore.Secrets, ignore.Project, ignore.User)
	return rule == nil && !isEditorFile(path.Base(name)), err
}

// isEditorFile reports whether a file appears merely because someone has another open in an editor.
func isEditorFile(name string) bool {
	return strings.HasPrefix(name, ".#") || (strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".swp"))
}
