package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// treeRefs are the refs of one tree.
type treeRefs struct{ base, branch ref }

func (t Tree) refs(ctx context.Context, branch string) (treeRefs, error) {
	found, err := t.repo.refs(ctx, t.baseRef(), "refs/heads/"+branch)
	return treeRefs{base: found[t.baseRef()], branch: found["refs/heads/"+branch]}, err
}

// freeBranch returns a name for a new tree's branch. Git has no rota/X beside a branch called rota,
// and a branch that the user has taken over stays theirs.
func (t Tree) freeBranch(ctx context.Context) string {
	name := t.Name()
	// The brackets keep git from listing all the branches under rota/.
	switch inTheWay, _ := t.repo.refs(ctx, "refs/heads/rot[a]", "refs/heads/"+name); {
	case len(inTheWay) == 0:
		return name
	case inTheWay["refs/heads/rota"].commit != "":
		name = "rota-" + t.name()
	}
	free := name
	for n := 2; !t.isBranchFree(ctx, free); n++ {
		free = fmt.Sprint(name, "-", n)
	}
	return free
}

func (t Tree) isBranchFree(ctx context.Context, branch string) bool {
	refs, _ := t.refs(ctx, branch)
	return refs.branch.commit == "" || (refs.branch.commit == refs.base.commit && refs.branch.checkout == "")
}

// checkedOutAt returns the work tree that is on a branch, or "".
func (t Tree) checkedOutAt(ctx context.Context, branch string) string {
	refs, _ := t.refs(ctx, branch)
	return refs.branch.checkout
}

// isCheckedOutByUser is false for a tree in format 1, which is on its own branch.
func (refs treeRefs) isCheckedOutByUser(rec record) bool {
	dir := refs.branch.checkout
	return dir != "" && paths.Exists(dir) && !sameFolder(dir, rec.top())
}

// startRepository commits the user's tracked files as they are, and starts the branch and the tree's repository
// there. So an agent's `git reset --hard` takes back no edit of the user's. Untracked files stay out of git.
func (t Tree) startRepository(ctx context.Context, rec record, tracked map[string]trackedFile) error {
	r := t.repo
	x, err := r.newIndex(r.top)
	if err != nil {
		return err
	}
	defer x.close()
	if err := copyIndex(r.gitDir, x.dir); err != nil {
		return err
	}
	if err := x.update(ctx, tracked); err != nil {
		return err
	}
	base, err := x.commit(ctx, "Uncommitted changes at the start of thread "+t.Thread, r.commitOf(ctx, "HEAD"))
	if err == nil && t.suffix == "" {
		err = r.updateRefs(ctx, "update "+t.baseRef()+" "+base, "update refs/heads/"+rec.Branch+" "+base)
	}
	if err != nil {
		return err
	}
	if err := t.makeRepository(ctx, rec.top(), base); err != nil {
		return err
	}
	return copyIndex(x.dir, t.gitDir())
}

func (r *Repo) updateRefs(ctx context.Context, commands ...string) error {
	c := r.command(ctx, r.top, "update-ref", "--stdin")
	c.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	_, err := c.Text(ctx)
	return err
}

// detach takes a tree in format 1 off its branch.
func (t Tree) detach(ctx context.Context, rec record) error {
	if !isFormer(rec) || !sameFolder(t.checkedOutAt(ctx, rec.Branch), rec.top()) {
		return nil
	}
	_, err := gitcmd.Output(ctx, rec.top(), "update-ref", "--no-deref", "HEAD", "HEAD")
	return err
}

// Commit puts the tree's work on its branch, as far as that may hold it.
func (t Tree) Commit(ctx context.Context, message string) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer t.tidy(unlock)
	rec, whole, err := t.restore(ctx)
	if err != nil || !whole {
		return cmp.Or(err, ErrNoTree)
	}
	s, err := t.survey(ctx, rec)
	if err != nil || s.digest() == rec.Committed {
		return err
	}
	rec.Changed = len(s.changes)
	rec.Committed = ""
	if err := t.save(rec); err != nil {
		return err
	}
	refs, err := t.refs(ctx, rec.Branch)
	if err != nil || refs.isCheckedOutByUser(rec) {
		return err
	}
	public := s.public()
	if err := t.commitOnBranch(ctx, rec, refs, public, message); err != nil || len(public) < len(s.changes) {
		return err
	}
	rec.Committed = s.digest()
	return t.save(rec)
}

// public returns the changes that may go on a branch. That leaves out the files in nested repositories,
// and the user's untracked and ignored files, also under a new name.
func (s *survey) public() []change {
	private := map[string]bool{}
	for _, e := range s.manifest.Files {
		if e.Untracked {
			private[e.File.Hash] = true
		}
	}
	delete(private, hashOfBytes(nil))
	return slices.DeleteFunc(slices.Clone(s.changes), func(c change) bool {
		_, wasIgnored := s.manifest.Others[c.Path]
		isNested := slices.ContainsFunc(s.listing.Repositories, func(dir string) bool { return paths.Within(c.Path, dir) })
		return wasIgnored || isNested || s.manifest.Files[c.Path].Untracked || private[c.After.Hash]
	})
}

// indexOf returns an index of the commit that the work began from, with these changes. Close it afterwards.
func (t Tree) indexOf(ctx context.Context, rec record, changes []change) (*index, error) {
	var removed, written []string
	inGit := gitcmd.Namer(t.repo.top, rec.top())
	for _, c := range changes {
		name := inGit(c.Path)
		if name != c.Path {
			// The commit must not have the file under both names.
			removed = append(removed, c.Path)
		}
		if c.After.exists() {
			written = append(written, name)
		} else {
			removed = append(removed, name)
		}
	}
	x, err := t.repo.newIndex(rec.top())
	if err != nil {
		return nil, err
	}
	_, err = x.git(ctx, nil, "read-tree", t.baseRef())
	if err == nil && len(removed) > 0 {
		_, err = x.git(ctx, removed, "update-index", "--force-remove", "-z", "--stdin")
	}
	if err == nil && len(written) > 0 {
		_, err = x.git(ctx, written, "update-index", "--add", "--replace", "-z", "--stdin")
	}
	if err != nil {
		x.close()
		return nil, err
	}
	return x, nil
}

func (t Tree) commitOnBranch(ctx context.Context, rec record, refs treeRefs, changes []change, message string) error {
	r := t.repo
	x, err := t.indexOf(ctx, rec, changes)
	if err != nil {
		return err
	}
	defer x.close()
	tip := refs.branch.commit
	commit, err := x.commit(ctx, message, cmp.Or(refs.branch, refs.base))
	if err != nil || commit == tip {
		return err
	}
	if err := t.detach(ctx, rec); err != nil {
		return err
	}
	_, err = r.git(ctx, "update-ref", "refs/heads/"+rec.Branch, commit, tip)
	return err
}

// filesOnBranch lists the work of a tree whose folder is lost.
func (t Tree) filesOnBranch(ctx context.Context, rec record) ([]string, error) {
	r := t.repo
	branch := "refs/heads/" + rec.Branch
	if r.resolve(ctx, branch) == "" || r.resolve(ctx, t.baseRef()) == "" {
		return nil, ctx.Err()
	}
	out, err := r.git(ctx, "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules", t.baseRef(), branch)
	return fields(out), err
}

// hasOthersCommits reports whether someone other than rota has committed on the tree's branch. In doubt it is true.
func (t Tree) hasOthersCommits(ctx context.Context, rec record) bool {
	out, err := t.repo.git(ctx, "rev-list", "--no-commit-header", "--format=%ce", t.baseRef()+"..refs/heads/"+rec.Branch)
	return err != nil || slices.ContainsFunc(strings.Fields(out), func(address string) bool { return address != committer })
}
