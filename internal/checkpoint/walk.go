package checkpoint

import (
	"context"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A walk scans all that git does not ignore.
type walk struct {
	*scan
	ignored map[string]bool
	// began is the tree when the step began, if this is its end. What was covered then stays covered,
	// even if the step has it ignored or makes a repository around it.
	began snapshot
}

func (s *Store) captureTree(ctx context.Context, earlier, began snapshot) (snapshot, error) {
	ignored, err := s.ignoredPaths(ctx)
	if err != nil {
		return nil, err
	}
	return s.capture(ctx, earlier, func(sc *scan) error {
		root, names, err := list(unix.AT_FDCWD, s.root)
		if err != nil {
			return &os.PathError{Op: "read", Path: s.root, Err: err}
		}
		defer root.Close()
		return walk{sc, ignored, began}.entries(ctx, root, names, "", false)
	})
}

func list(parent int, name string) (*os.File, []string, error) {
	var fd int
	if err := retry(func() (err error) {
		fd, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, nil, err
	}
	dir := os.NewFile(uintptr(fd), name)
	names, err := dir.Readdirnames(0)
	if err != nil {
		dir.Close()
		return nil, nil, err
	}
	return dir, names, nil
}

func (w walk) followed(path string) bool {
	was, ok := w.began[path]
	return ok && was.skip != ignored && was.skip != NestedRepository
}

// entries scans the names in dir. If dir is hidden, git has not looked into it.
func (w walk) entries(ctx context.Context, dir *os.File, names []string, prefix string, hidden bool) error {
	fd := int(dir.Fd())
	for _, name := range names {
		path := prefix + name
		hidden := hidden || w.ignored[path]
		if name == ".git" && prefix != "" {
			w.found[path] = state{kind: folder, skip: NestedRepository}
			continue
		}
		if hidden && !w.followed(path) {
			w.found[path] = state{kind: other, skip: ignored}
			continue
		}
		at, err := w.inspect(ctx, fd, name, path)
		if err == nil && at.kind == folder {
			at, err = w.descend(ctx, fd, name, path, at, hidden)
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

func (w walk) descend(ctx context.Context, parent int, name, path string, at state, hidden bool) (state, error) {
	dir, names, err := list(parent, name)
	if err != nil {
		return w.failed(path, at, err)
	}
	defer dir.Close()
	nested := slices.Contains(names, ".git")
	if nested && !w.followed(path) {
		at.skip = NestedRepository
		return at, nil
	}
	return at, w.entries(ctx, dir, names, path+"/", hidden || nested)
}
