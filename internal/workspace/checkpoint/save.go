package checkpoint

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// saveAll keeps all that the undo replaces or removes, and not just the conflicts: a file that a
// step created may have been moved there from a place that no checkpoint covers.
func (r restorer) saveAll(ctx context.Context, saved string) error {
	for _, t := range r.tasks {
		info := r.lookup(t.path)
		if t.done() || info == nil || (info.IsDir() && (t.target.kind == folder || t.target.kind == absent)) {
			continue
		}
		err := filepath.WalkDir(filepath.Join(r.store.root, t.path), func(from string, entry fs.DirEntry, err error) error {
			if err = cmp.Or(err, ctx.Err()); err != nil || entry.IsDir() {
				return err
			}
			name, _ := filepath.Rel(r.store.root, from)
			return save(from, filepath.Join(saved, name), entry.Type())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// save makes a hard link where it can. A link is as good as a copy, because undo never writes into an existing
// file.
func save(from, to string, kind fs.FileMode) error {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(to), ownerAll), os.RemoveAll(to)); err != nil {
		return err
	}
	if kind == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if !kind.IsRegular() || os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}
