package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// formerHome is the folder in .rota/ where trees in format 1 are.
const formerHome = "worktrees"

// formerTop returns the folder of a tree in format 1, which may be in another checkout of the repository.
// If there is none, it returns the place for a new tree.
func (t Tree) formerTop(ctx context.Context) string {
	here := filepath.Join(t.repo.root(), projects.Dir, formerHome, t.name())
	if paths.Exists(here + ".ready") {
		return here
	}
	// Such a tree is on git's list of linked work trees, and most repositories have no list.
	if !paths.Exists(filepath.Join(t.repo.commonDir, "worktrees")) {
		return t.newTop()
	}
	elsewhere := t.checkedOutAt(ctx, t.Name())
	if strings.HasSuffix(elsewhere, filepath.Join(projects.Dir, formerHome, t.name())) && paths.Exists(elsewhere+".ready") && !t.belongsToAnother(elsewhere) {
		return elsewhere
	}
	return t.newTop()
}

func isFormer(rec record) bool { return paths.Exists(rec.top()+".ready") && paths.IsDir(rec.top()) }

// open returns the tree's record for reading, and whether its folder holds the work.
func (t Tree) open(ctx context.Context) (rec record, whole bool, err error) {
	rec, stored, err := t.load(ctx)
	if err != nil || stored || !isFormer(rec) {
		return rec, stored && t.isWhole(rec), err
	}
	// A tree in format 1 cannot be read until it has a manifest.
	unlock, err := t.lock(ctx)
	if err != nil {
		return rec, false, err
	}
	defer t.tidy(unlock)
	return t.restore(ctx)
}

// restore returns the tree's record, under its lock. It adopts a tree in format 1, and rebuilds one whose
// folder is lost from its branch. whole is false if there is no tree, or nothing in it to bring back.
func (t Tree) restore(ctx context.Context) (rec record, whole bool, err error) {
	rec, stored, err := t.load(ctx)
	switch {
	case err != nil:
		return rec, false, err
	case stored && t.isWhole(rec):
		t.repair(ctx, rec)
		return rec, true, nil
	case !stored && isFormer(rec):
		return rec, true, t.adopt(ctx, rec)
	}
	if rec.Changed > 0 && rec.Committed == "" && !paths.Exists(rec.top()) {
		t.repo.options.Warn("the folder %s is gone, and with it the work of %s that was not on the branch %s", rec.top(), t.Agent, rec.Branch)
	}
	files, err := t.filesOnBranch(ctx, rec)
	if err != nil || len(files) == 0 {
		return rec, false, err
	}
	fresh := t.newRecord(t.newTop())
	fresh.Branch = rec.Branch
	fresh.Changed = len(files)
	return fresh, true, t.rebuild(ctx, fresh)
}

// adopt gives a tree in format 1 a manifest and a record. It stays where it is.
func (t Tree) adopt(ctx context.Context, rec record) error {
	t.repair(ctx, rec)
	m, err := t.manifestOfBase(ctx)
	if err != nil {
		return err
	}
	tracked, err := trackedIn(ctx, rec.top())
	if err != nil {
		return err
	}
	m.addSparse(rec.top(), tracked)
	if err := t.saveManifest(rec.top(), m); err != nil {
		return err
	}
	s, err := t.survey(ctx, rec)
	if err != nil {
		return err
	}
	rec.Changed = len(s.changes)
	return t.save(rec)
}

func (t Tree) rebuild(ctx context.Context, rec record) error {
	r := t.repo
	if err := t.claimFolder(ctx, rec); err != nil {
		return err
	}
	if err := makeFolder(rec); err != nil {
		return err
	}
	branch := "refs/heads/" + rec.Branch
	if err := t.makeRepository(ctx, rec.top(), r.resolve(ctx, branch)); err != nil {
		return err
	}
	if _, err := gitcmd.Output(ctx, rec.top(), "-c", "core.sparseCheckout=false", "read-tree", branch); err != nil {
		return err
	}
	if _, err := r.export(ctx, branch, rec.top()); err != nil {
		return err
	}
	m, err := t.manifestOfBase(ctx)
	if err != nil {
		return err
	}
	listing, err := r.list(ctx, r.top)
	if err != nil {
		return err
	}
	return t.finish(ctx, rec, listing.Ignored, m)
}

// export writes a commit's files into an empty folder, and returns their objects by path.
func (r *Repo) export(ctx context.Context, commit, top string) (map[string]trackedFile, error) {
	x, err := r.newIndex(r.top)
	if err != nil {
		return nil, err
	}
	defer x.close()
	if _, err := x.git(ctx, nil, "read-tree", commit); err != nil {
		return nil, err
	}
	if _, err := x.git(ctx, nil, "checkout-index", "--all", "--prefix", top+"/"); err != nil {
		return nil, err
	}
	out, err := x.git(ctx, nil, listIndex...)
	return parseIndex(out), err
}

// manifestOfBase describes the files of the commit that the work began from, as git checks them out.
func (t Tree) manifestOfBase(ctx context.Context) (*manifest, error) {
	temp, err := os.MkdirTemp("", "rota-base-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	tracked, err := t.repo.export(ctx, t.baseRef(), temp)
	if err != nil {
		return nil, err
	}
	m := newManifest()
	for name, inGit := range tracked {
		e, err := t.begin(filepath.Join(temp, name), inGit)
		if err != nil {
			return nil, err
		}
		if e.File.exists() {
			m.Files[name] = entry{File: e.File}
		}
	}
	return m, nil
}

// ExportStart writes the commit that the work began from into a folder, and returns the project's root there.
// Without an agent, that is the repository's last commit before the work began.
func (t Tree) ExportStart(ctx context.Context, into string, began time.Time) (string, error) {
	r := t.repo
	earlier, _ := r.git(ctx, "rev-list", "-1", "--first-parent", "--before", began.Format(time.RFC3339), "HEAD")
	commit := cmp.Or(earlier, "HEAD")
	if t.Agent != "" {
		commit = t.baseRef()
	}
	if r.resolve(ctx, commit) == "" {
		return "", ErrNoGit
	}
	if _, err := r.export(ctx, commit, into); err != nil {
		return "", err
	}
	root := filepath.Join(into, r.prefix)
	return root, os.MkdirAll(root, 0o700)
}
