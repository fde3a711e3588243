package checkpoint

import (
	"context"
	"os"
	"slices"
	"sync"
)

// A walk scans all that git does not ignore.
type walk struct {
	*scan
	ignored func() (map[string]bool, error)
	listed  map[string][]entry
	// began is the tree when the step began, if this is its end. What was covered then stays covered,
	// even if the step has it ignored or makes a repository around it.
	began snapshot
}

func (s *Store) captureTree(ctx context.Context, earlier, began snapshot) (snapshot, error) {
	return s.capture(ctx, earlier, func(sc *scan) error {
		w := walk{scan: sc, began: began}
		w.ignored = sync.OnceValues(func() (map[string]bool, error) { return s.ignoredPaths(ctx) })
		var git sync.WaitGroup
		defer git.Wait()
		if began == nil {
			git.Go(func() { _, _ = w.ignored() }) // visit gets the result
		}
		w.listed = s.listAhead(ctx, earlier)
		top, err := s.list(".")
		if err != nil {
			return &os.PathError{Op: "read", Path: s.root, Err: err}
		}
		return w.visit(ctx, top, "", false)
	})
}

// hidden asks git only about a name that is new since the step began. Git says nothing about what is
// in a folder that has become ignored or a repository, so new names there are hidden too.
func (w *walk) hidden(path string, inRepository bool) (bool, error) {
	if was, ok := w.began[path]; ok {
		return was.skip == ignored, nil
	}
	ignored, err := w.ignored()
	if inRepository || ignored[path] {
		return true, err
	}
	if w.began != nil {
		for dir := range ancestors(path) {
			if ignored[dir] {
				return true, err
			}
		}
	}
	return false, err
}

// visit scans the entries of a folder.
func (w *walk) visit(ctx context.Context, entries []entry, prefix string, inRepository bool) error {
	for _, e := range entries {
		path := prefix + e.name
		if e.name == ".git" && prefix != "" {
			w.found[path] = state{kind: folder, skip: NestedRepository}
			continue
		}
		if hidden, err := w.hidden(path, inRepository); err != nil {
			return err
		} else if hidden {
			w.found[path] = ignoredState(path, e)
			continue
		}
		at, err := w.inspect(ctx, path, e)
		if err == nil && at.kind == folder {
			at, err = w.descend(ctx, path, at, inRepository)
		}
		if err != nil {
			return err
		}
		if at.kind != absent {
			w.found[path] = at
		}
	}
	return ctx.Err()
}

func (w *walk) descend(ctx context.Context, path string, at state, inRepository bool) (_ state, err error) {
	entries := w.listed[path]
	if entries == nil {
		if entries, err = w.store.list(path); err != nil {
			return w.failed(path, at, err)
		}
	}
	nested := slices.ContainsFunc(entries, func(e entry) bool { return e.name == ".git" })
	if was := w.began[path]; nested && (was.kind != folder || was.skip != 0) {
		at.skip = NestedRepository
		return at, nil
	}
	return at, w.visit(ctx, entries, path+"/", inRepository || nested)
}
