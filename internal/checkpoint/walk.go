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
	ignored map[string]bool
	listed  map[string][]entry
	// began is the tree when the step began, if this is its end. What was covered then stays covered,
	// even if the step has it ignored or makes a repository around it.
	began snapshot
}

func (s *Store) captureTree(ctx context.Context, earlier, began snapshot) (snapshot, error) {
	return s.capture(ctx, earlier, func(sc *scan) (err error) {
		w := walk{scan: sc, began: began}
		var git sync.WaitGroup
		git.Go(func() { w.ignored, err = s.ignoredPaths(ctx) })
		w.listed = s.listAhead(ctx, earlier)
		if git.Wait(); err != nil {
			return err
		}
		top, err := s.list(".")
		if err != nil {
			return &os.PathError{Op: "read", Path: s.root, Err: err}
		}
		return w.visit(ctx, top, "", false)
	})
}

func (w *walk) followed(path string) bool {
	was, ok := w.began[path]
	return ok && was.skip != ignored && was.skip != NestedRepository
}

// visit scans the entries of a folder. If that is hidden, git has not looked into it.
func (w *walk) visit(ctx context.Context, entries []entry, prefix string, hidden bool) error {
	for _, e := range entries {
		path := prefix + e.name
		hidden := hidden || w.ignored[path]
		if e.name == ".git" && prefix != "" {
			w.found[path] = state{kind: folder, skip: NestedRepository}
			continue
		}
		if hidden && !w.followed(path) {
			w.found[path] = state{kind: other, skip: ignored}
			continue
		}
		at, err := w.inspect(ctx, path, e)
		if err == nil && at.kind == folder {
			at, err = w.descend(ctx, path, at, hidden)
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

func (w *walk) descend(ctx context.Context, path string, at state, hidden bool) (_ state, err error) {
	entries := w.listed[path]
	if entries == nil {
		if entries, err = w.store.list(path); err != nil {
			return w.failed(path, at, err)
		}
	}
	nested := slices.ContainsFunc(entries, func(e entry) bool { return e.name == ".git" })
	if nested && !w.followed(path) {
		at.skip = NestedRepository
		return at, nil
	}
	return at, w.visit(ctx, entries, path+"/", hidden || nested)
}
