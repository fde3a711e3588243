package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// ExportStart writes the commit that the work began from into a folder, and returns the project's root there.
// Without an agent, that is the repository's last commit before the work began.
func (t Tree) ExportStart(ctx context.Context, into string, began time.Time) (string, error) {
	earlier, _ := gitcmd.Output(ctx, t.repo.top, "rev-list", "-1", "--first-parent", "--before", began.Format(time.RFC3339), "HEAD")
	commit := cmp.Or(strings.TrimSpace(earlier), "HEAD")
	if t.Agent != "" {
		commit = t.base()
	}
	if t.repo.resolve(ctx, commit) == "" {
		return "", ErrNoGit
	}
	x := &index{top: t.repo.top, dir: into}
	files := filepath.Join(into, "files")
	if _, err := x.git(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := x.git(ctx, "checkout-index", "--all", "--prefix", files+"/"); err != nil {
		return "", err
	}
	root := filepath.Join(files, t.repo.prefix)
	return root, os.MkdirAll(root, 0o700)
}

// HasCommits reports whether the agent's branch differs from the files that it began with.
func (t Tree) HasCommits(ctx context.Context) bool {
	return t.repo.resolve(ctx, "refs/heads/"+t.Branch()+"^{tree}") != t.repo.resolve(ctx, t.base()+"^{tree}")
}

// A File is a file that a merge writes or removes.
type File struct {
	// Path is from the project's root.
	Path                      string
	Removed, Executable, Link bool
	// Content is as it would be checked out.
	Content []byte
}

// changedFiles returns the project's files that differ between two git trees, the removed ones first.
func (r *Repo) changedFiles(ctx context.Context, from, to string) ([]File, error) {
	out, err := gitcmd.Output(ctx, r.root, "diff-tree", "-r", "-z", "--relative", from, to)
	if err != nil {
		return nil, err
	}
	var removed, written []File
	for change := range slices.Chunk(fields(out), 2) {
		// The fields are the two modes, the two objects and the kind of change.
		parts := strings.Fields(change[0])
		file := File{Path: change[1], Removed: parts[4] == "D", Executable: parts[1] == "100755", Link: parts[1] == "120000"}
		if file.Removed {
			removed = append(removed, file)
			continue
		}
		content, err := gitcmd.Output(ctx, r.top, "cat-file", "--filters", to+":"+filepath.Join(r.prefix, file.Path))
		if err != nil {
			return nil, err
		}
		file.Content = []byte(content)
		written = append(written, file)
	}
	return append(removed, written...), nil
}
