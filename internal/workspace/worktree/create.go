package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/internal/base/filecopy"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
)

// Ensure makes the tree ready for a turn. A new one starts from the user's files as they are now, unless [Tree.From] says otherwise.
func (t Tree) Ensure(ctx context.Context) error {
	if err := t.ensure(ctx); err != nil {
		return fmt.Errorf("cannot make a work tree for %s: %w", t.Agent, err)
	}
	return nil
}

func (t Tree) ensure(ctx context.Context) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	rec, whole, err := t.restore(ctx)
	if err != nil {
		return err
	}
	if !whole {
		if rec, err = t.create(ctx); err != nil {
			return err
		}
	}
	if err := t.detach(ctx, rec); err != nil {
		return err
	}
	port, err := t.repo.reservePorts(ctx, rec.top(), rec.Port)
	if err != nil || port == rec.Port {
		return err
	}
	rec.Port = port
	return t.save(rec)
}

// create makes a new tree, in place of what an earlier attempt may have left.
func (t Tree) create(ctx context.Context) (record, error) {
	r := t.repo
	rec := t.newRecord(t.newTop())
	rec.Branch = t.freeBranch(ctx)
	if projects.IsAgentsTree(r.top) {
		return rec, errors.New("this folder is an agent's work tree already: go without work trees, or leave the thread to `rota up`")
	}
	if err := r.CheckUsable(ctx); err != nil {
		return rec, err
	}
	if err := t.claimFolder(ctx, rec); err != nil {
		return rec, err
	}
	fill := t.fill
	if t.commit != "" {
		fill = t.fillFromCommit
	}
	err := fill(ctx, &rec)
	if err != nil {
		// A half-made tree would only take room, which may be what is short.
		_ = t.removeFolder(context.WithoutCancel(ctx), rec)
	}
	return rec, err
}

func makeFolder(rec record) error {
	return errors.Join(os.MkdirAll(filepath.Dir(rec.top()), 0o700), os.Mkdir(rec.top(), 0o777))
}

func (t Tree) fill(ctx context.Context, rec *record) error {
	r := t.repo
	if err := makeFolder(*rec); err != nil {
		return err
	}
	// Git's part and the copying each leave a core idle at times.
	var starting errgroup.Group
	began := *rec
	index := sync.OnceValues(func() (map[string]trackedFile, error) { return trackedIn(ctx, r.top) })
	starting.Go(func() error {
		tracked, err := index()
		if err != nil {
			return err
		}
		return t.startRepository(ctx, began, tracked)
	})
	m := newManifest()
	listing, err := r.list(ctx, r.top)
	tracked, indexErr := index()
	if err == nil && indexErr == nil {
		err = t.copyListed(ctx, rec, listing, tracked, m)
	}
	if err := errors.Join(err, starting.Wait()); err != nil {
		return err
	}
	return t.finish(ctx, *rec, listing.Ignored, m)
}

func (t Tree) copyListed(ctx context.Context, rec *record, listing *snapshot.Listing, tracked map[string]trackedFile, m *manifest) error {
	for _, folder := range listing.Folders {
		if err := os.Mkdir(filepath.Join(rec.top(), folder), 0o777); err != nil {
			return err
		}
	}
	tracked, err := t.copyRepositories(ctx, rec, listing.Repositories, maps.Clone(tracked))
	if err != nil {
		return err
	}
	if err := t.copyFiles(ctx, rec.top(), listing.Files, tracked, m); err != nil {
		return err
	}
	m.addSparse(rec.top(), tracked)
	for _, nested := range rec.Nested {
		m.Heads[string(nested)] = headOf(ctx, filepath.Join(rec.top(), string(nested)))
	}
	return nil
}

// copyRepositories gives each nested repository its git data. It adds what they track to tracked, by path from the top.
func (t Tree) copyRepositories(ctx context.Context, rec *record, repositories []string, tracked map[string]trackedFile) (map[string]trackedFile, error) {
	for _, nested := range repositories {
		from := filepath.Join(t.repo.top, nested)
		// A work tree of some other repository, or one that is broken, is copied as plain files.
		if projects.CommonDir(from) == "" || projects.IsLinkedWorkTree(from) {
			continue
		}
		if err := copyRepository(ctx, from, filepath.Join(rec.top(), nested)); err != nil {
			return nil, fmt.Errorf("the repository in %q: %w", nested, err)
		}
		rec.Nested = append(rec.Nested, path(nested))
		own, _ := trackedIn(ctx, from)
		for name, inGit := range own {
			inGit.nested = true
			tracked[filepath.Join(nested, name)] = inGit
		}
	}
	return tracked, nil
}

// copyFiles hashes each copy and not its original, which the user may be saving just now.
func (t Tree) copyFiles(ctx context.Context, top string, names []string, tracked map[string]trackedFile, m *manifest) error {
	entries := make([]entry, len(names))
	workers := min(runtime.GOMAXPROCS(0), 8)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		// Each worker has a stretch of its own, since two that write in one folder wait for each other.
		first := len(names) * worker / workers
		end := len(names) * (worker + 1) / workers
		group.Go(func() (err error) {
			small := filecopy.NewSmall(t.repo.top, top)
			defer small.Close()
			for i := first; i < end && err == nil; i++ {
				inGit := cmp.Or(tracked[names[i]], tracked[gitcmd.Composed(names[i])])
				entries[i], err = t.copyFile(top, names[i], inGit, small)
				err = errors.Join(err, ctx.Err())
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	m.Files = make(map[string]entry, len(entries))
	for i, e := range entries {
		if e.File.exists() {
			m.Files[names[i]] = e
		}
	}
	return nil
}

func (t Tree) copyFile(top, name string, inGit trackedFile, small *filecopy.Small) (entry, error) {
	copied, err := small.Copy(name)
	if copied != nil && hashOfBytes(copied.Content) == inGit.object {
		content := file{Hash: inGit.object, Executable: copied.Info.Mode&0o100 != 0}
		return entry{File: content, Stamp: stampIn(&copied.Info), Untracked: inGit.nested}, nil
	}
	from := filepath.Join(t.repo.top, name)
	to := filepath.Join(top, name)
	if copied == nil && err == nil {
		err = filecopy.Copy(from, to)
	}
	if filecopy.IsUncopiable(err, from) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	return t.begin(to, inGit)
}

// finish adds the ignored files that are asked for, and then declares the tree whole.
func (t Tree) finish(ctx context.Context, rec record, ignored []string, m *manifest) error {
	r := t.repo
	if r.prefix != "." {
		// rota, when an agent runs it in the tree, finds the project by this folder.
		dir := filepath.Join(rec.top(), r.prefix)
		if err := errors.Join(os.MkdirAll(dir, 0o777), projects.EnsureDir(dir)); err != nil {
			return err
		}
	}
	copied, err := r.copyIgnored(ctx, rec.top(), ignored)
	if err != nil {
		return err
	}
	for _, name := range copied {
		m.Others[name] = stampOf(filepath.Join(rec.top(), name))
	}
	if err := errors.Join(ctx.Err(), t.save(rec)); err != nil {
		return err
	}
	return t.saveManifest(rec.top(), m)
}

// claimFolder records where a tree is to be made, and clears that place.
func (t Tree) claimFolder(ctx context.Context, rec record) error {
	if t.repo.options.Home == "" {
		return errors.New("HOME does not name a folder: set it, or set XDG_DATA_HOME to a folder for the work trees")
	}
	earlier, stored, err := t.load(ctx)
	if err != nil {
		return err
	}
	if stored {
		t.tellOfKept(earlier)
		err = t.removeFolder(ctx, earlier)
	}
	if err := errors.Join(err, t.forgetManifest()); err != nil {
		return err
	}
	if paths.Exists(rec.top()) {
		aside := paths.Unused(rec.top() + ".earlier")
		t.repo.options.Warn("rota has no record of the folder where the work tree of %s goes: it is kept as %s", t.Agent, aside)
		if err := os.Rename(rec.top(), aside); err != nil {
			return err
		}
	}
	return t.save(rec)
}
