package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/filecopy"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// committer marks the commits that rota has made.
const committer = "rota@localhost"

// command runs git in the user's repository, on the files under top. Both are spelt out, since git's
// settings for one work tree can point it at another.
func (r *Repo) command(ctx context.Context, top string, args ...string) *gitcmd.Command {
	c := gitcmd.Quiet(ctx, top, append([]string{"--git-dir", r.gitDir, "--work-tree", top}, args...)...)
	c.Env = append(c.Env, "GIT_AUTHOR_NAME=rota", "GIT_AUTHOR_EMAIL="+committer, "GIT_COMMITTER_NAME=rota", "GIT_COMMITTER_EMAIL="+committer)
	return c
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	out, err := r.command(ctx, r.top, args...).Text(ctx)
	return strings.TrimSuffix(out, "\n"), err
}

// resolve returns "" if there is no such object.
func (r *Repo) resolve(ctx context.Context, revision string) string {
	id, _ := r.git(ctx, "rev-parse", "--verify", "--quiet", revision)
	return id
}

// A ref is what git says of one of the repository's refs. It is zero if there is none.
type ref struct {
	commit, tree string
	// checkout is the work tree that is on it, if any.
	checkout string
}

// refs asks about several refs at once, by their full names. It also returns those that lie under them.
func (r *Repo) refs(ctx context.Context, names ...string) (map[string]ref, error) {
	out, err := r.git(ctx, append([]string{"for-each-ref", "--format=%(refname)%00%(objectname)%00%(tree)%00%(worktreepath)%00"}, names...)...)
	found := map[string]ref{}
	for facts := range slices.Chunk(strings.Split(out, "\x00"), 4) {
		if len(facts) == 4 {
			found[strings.TrimSpace(facts[0])] = ref{commit: facts[1], tree: facts[2], checkout: facts[3]}
		}
	}
	return found, err
}

// commitOf is zero if the revision names no commit.
func (r *Repo) commitOf(ctx context.Context, revision string) ref {
	commit := r.resolve(ctx, revision+"^{commit}")
	if commit == "" {
		return ref{}
	}
	return ref{commit: commit, tree: r.resolve(ctx, commit+"^{tree}")}
}

func fields(out string) []string {
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(field string) bool { return field == "" })
}

// An index is a private git index for the files under top.
type index struct {
	repo     *Repo
	top, dir string
}

// newIndex returns an empty index. Close it afterwards.
func (r *Repo) newIndex(top string) (*index, error) {
	dir, err := os.MkdirTemp("", "rota-index-")
	return &index{repo: r, top: top, dir: dir}, err
}

func (x *index) file() string { return filepath.Join(x.dir, "index") }
func (x *index) close()       { _ = os.RemoveAll(x.dir) }

// git runs a command with paths on its standard input.
func (x *index) git(ctx context.Context, input []string, args ...string) (string, error) {
	settings := []string{"-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.sparseCheckout=false"}
	c := x.repo.command(ctx, x.top, append(settings, args...)...)
	c.Env = append(c.Env, "GIT_INDEX_FILE="+x.file())
	c.Stdin = strings.NewReader(strings.Join(input, "\x00"))
	out, err := c.Text(ctx)
	return strings.TrimSpace(out), err
}

// update takes in the changes to tracked files. It stays out of submodules, where git would run the
// filters of their own settings, which an agent's command can write.
func (x *index) update(ctx context.Context, tracked map[string]trackedFile) error {
	pathspecs := []string{":/"}
	hasFiles := false
	for name, inGit := range tracked {
		if inGit.submodule {
			pathspecs = append(pathspecs, ":(top,literal,exclude)"+name)
		} else if !inGit.sparse {
			hasFiles = true
		}
	}
	// Git refuses a pathspec that matches no file of the checkout.
	if !hasFiles {
		return nil
	}
	_, err := x.git(ctx, pathspecs, "add", "--update", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

// commit returns a commit of the index. That is parent, if they hold the same. It moves no branch.
func (x *index) commit(ctx context.Context, message string, parent ref) (string, error) {
	// A partial clone lacks the contents of files that are not checked out.
	tree, err := x.git(ctx, nil, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	if parent.commit == "" {
		return x.repo.git(ctx, args...)
	}
	if parent.tree == tree {
		return parent.commit, nil
	}
	return x.repo.git(ctx, append(args, "-p", parent.commit)...)
}

// copyIndex keeps the index's time, by which git tells the files that may have changed unseen.
// A repository without commits may have no index.
func copyIndex(fromGitDir, toDir string) error {
	entries, err := os.ReadDir(fromGitDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != "index" && !strings.HasPrefix(entry.Name(), "sharedindex.") {
			continue
		}
		if err := filecopy.Copy(paths.Real(fromGitDir, entry.Name()), filepath.Join(toDir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// A trackedFile is an entry of a repository's index.
type trackedFile struct {
	object string
	// sparse is set if git leaves the file out of the checkout.
	sparse bool
	// nested is set if the index is that of a repository within the checkout.
	nested    bool
	submodule bool
}

// trackedIn returns the index of the repository at dir, by path from there.
func trackedIn(ctx context.Context, dir string) (map[string]trackedFile, error) {
	out, err := gitcmd.Output(ctx, dir, listIndex...)
	if err != nil {
		return nil, err
	}
	return parseIndex(out), nil
}

// listIndex makes git print a tag, the mode, the object and the stage of each path.
var listIndex = []string{"ls-files", "-z", "--stage", "-t"}

func parseIndex(out string) map[string]trackedFile {
	tracked := make(map[string]trackedFile, strings.Count(out, "\x00"))
	for _, line := range fields(out) {
		facts, name, _ := strings.Cut(line, "\t")
		parts := strings.Fields(facts)
		tracked[name] = trackedFile{object: parts[2], sparse: parts[0] == "S", submodule: parts[1] == "160000"}
	}
	return tracked
}

// askPath returns one of git's own paths for the repository at dir.
func askPath(ctx context.Context, dir string, question ...string) (string, error) {
	out, err := gitcmd.Output(ctx, dir, append([]string{"rev-parse", "--path-format=absolute"}, question...)...)
	return strings.TrimSuffix(out, "\n"), err
}
