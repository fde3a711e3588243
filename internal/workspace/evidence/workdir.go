// Package evidence gathers what a thread is judged by: snapshots of its files, runs of its check,
// and the diff that its reviewers read.
//
// A [Workdir] is one folder of a thread. The coordinator decides what the evidence means.
package evidence

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/snapshot"
)

// mostKept bounds the bytes that one snapshot copies only so that a diff can show them.
const mostKept = 512 << 20

// A Workdir is a folder in which a thread works.
type Workdir struct {
	Store  snapshot.Store
	Folder snapshot.Folder
	// Protection names the tests.
	Protection checks.Protection
	// Hidden reports whether a file's contents are kept from agents.
	Hidden func(path string) bool
}

// Take returns the files as they are.
func (w Workdir) Take(ctx context.Context) (*snapshot.Snapshot, error) {
	folder := w.Folder
	folder.Always = checks.IsHook
	return w.Store.Take(ctx, folder)
}

// Keep stores a snapshot as one that work begins from.
func (w Workdir) Keep(ctx context.Context, taken *snapshot.Snapshot) error {
	var kept int64
	return w.Store.Keep(ctx, taken, func(path string, file snapshot.File) bool {
		if w.Protection.Covers(path) {
			return true
		}
		if file.Size > snapshot.LargestDiffed || kept > mostKept || w.Hidden(path) {
			return false
		}
		kept += file.Size
		return true
	})
}

// A Diff is how a folder's files differ from those that the work began from.
type Diff struct {
	workdir   Workdir
	base, now *snapshot.Snapshot
	// tests has the changes that could alter what the check means, and others the rest.
	tests, others []snapshot.Change
}

// Diff compares a snapshot that has just been taken with the kept one whose id is base.
func (w Workdir) Diff(base string, now *snapshot.Snapshot) (*Diff, error) {
	d := &Diff{workdir: w, base: now, now: now}
	if base == now.ID {
		return d, nil
	}
	var err error
	d.base, err = w.Store.Load(base)
	if errors.Is(err, snapshot.ErrNotKept) {
		return nil, fmt.Errorf("the files that the thread began from are not on this machine (%w): `rota thread fork` goes on from today's files", err)
	}
	d.workdir.Protection = w.Protection.WithScripts(func(path string) []byte { return d.content(d.base, path) })
	for _, change := range snapshot.Compare(d.base, now) {
		if d.affectsCheck(change) {
			d.tests = append(d.tests, change)
		} else {
			d.others = append(d.others, change)
		}
	}
	return d, nil
}

// content is empty for a file that is missing, or of which there is no copy.
func (d *Diff) content(of *snapshot.Snapshot, path string) []byte {
	content, _ := d.workdir.Store.Content(of, path)
	return content
}

func (d *Diff) affectsCheck(change snapshot.Change) bool {
	before := func() []byte { return d.content(d.base, change.Path) }
	after := func() []byte { return d.content(d.now, change.Path) }
	return d.workdir.Protection.CoversChange(change.Path, change.Before != nil, before, after)
}

// Changes returns the changes that the check rests on, and the rest. The caller must not change them.
func (d *Diff) Changes() (tests, others []snapshot.Change) { return d.tests, d.others }

// HasChanged reports whether a file has changed since the work began.
func (d *Diff) HasChanged(path string) bool {
	before, existed := d.base.Files[path]
	after, exists := d.now.Files[path]
	return existed != exists || before != after
}

// IsDeleted reports whether a file was there when the work began, and is not now.
func (d *Diff) IsDeleted(path string) bool {
	_, existed := d.base.Files[path]
	_, exists := d.now.Files[path]
	return existed && !exists
}

// Contents returns a file as it was when the work began, and as it is.
func (d *Diff) Contents(path string) (before, after []byte) {
	return d.content(d.base, path), d.content(d.now, path)
}

// Tests lists the changed files that the check rests on. New tests are not among them.
func (d *Diff) Tests() []string {
	var paths []string
	for _, change := range d.tests {
		paths = append(paths, change.Path)
	}
	return paths
}

// A FileDiff is the change of one file.
type FileDiff struct {
	Path string
	snapshot.Patch
}

// Files returns each change, those of the tests first.
func (d *Diff) Files() []FileDiff {
	var files []FileDiff
	for _, changes := range [][]snapshot.Change{d.tests, d.others} {
		for _, change := range changes {
			patch := d.workdir.Store.Patch(d.base, d.now, change, d.workdir.Hidden(change.Path))
			files = append(files, FileDiff{Path: change.Path, Patch: patch})
		}
	}
	return files
}
