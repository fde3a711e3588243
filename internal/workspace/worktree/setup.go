package worktree

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
)

// SetUp runs the project's set-up in the tree, unless it has passed there. What it writes becomes part
// of the files that the work begins from, so no merge brings that.
func (t Tree) SetUp(ctx context.Context, run func() error) error {
	unlock, err := t.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	rec, _, err := t.load(ctx)
	if err != nil || rec.SetUp {
		return err
	}
	before, err := t.survey(ctx, rec)
	if err != nil {
		return err
	}
	earlier, err := t.leftovers(before)
	if err != nil {
		return err
	}
	runErr := run()
	if err := t.absorb(context.WithoutCancel(ctx), before, earlier); err != nil || runErr != nil {
		return errors.Join(runErr, err)
	}
	rec.SetUp = true
	return t.save(rec)
}

// IsSetUp reports whether [Tree.SetUp] has nothing left to do.
func (t Tree) IsSetUp(ctx context.Context) bool {
	rec, _, err := t.load(ctx)
	return err == nil && rec.SetUp
}

// absorb adds to the manifest what has changed since a survey. Work that was there already stays work.
func (t Tree) absorb(ctx context.Context, before *survey, earlierLeftovers map[string]stamp) error {
	now, err := t.survey(ctx, before.record)
	if err != nil {
		return err
	}
	made, err := t.leftovers(now)
	if err != nil {
		return err
	}
	m := now.manifest
	maps.DeleteFunc(made, func(name string, _ stamp) bool { return earlierLeftovers[name] != stamp{} })
	maps.Copy(m.Others, made)
	wasWork := map[string]bool{}
	for _, name := range before.paths() {
		wasWork[name] = true
	}
	for _, c := range now.changes {
		if wasWork[c.Path] {
			continue
		}
		if !c.After.exists() {
			delete(m.Files, c.Path)
			continue
		}
		e, err := t.begin(filepath.Join(now.record.top(), c.Path), trackedFile{})
		if err != nil {
			return err
		}
		e.Untracked = m.Files[c.Path].Untracked || !c.Before.exists()
		e.SetUp = true
		e.Made = !c.Before.exists()
		m.Files[c.Path] = e
	}
	return t.saveManifest(now.record.top(), m)
}
