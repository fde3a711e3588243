// Package atomicfile writes whole files durably. No reader sees a partial file, even after a crash.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rota-agents/rota/internal/base/paths"
)

// Write creates or replaces the file at path, whose folder must exist. The umask does not apply
// to perm, and a symbolic link at path is replaced, not followed.
func Write(path string, data []byte, perm fs.FileMode) error {
	return pathError("write", path, publish(path, writing(data), perm, os.Rename))
}

// Create is like [Write] but never replaces anything: of several racing calls one wins, and the
// others get an error that matches [fs.ErrExist].
func Create(path string, data []byte, perm fs.FileMode) error {
	return pathError("create", path, publish(path, writing(data), perm, link))
}

// Stream is [Write], or without replace [Create], for what write produces. Its error is returned as it is.
func Stream(path string, perm fs.FileMode, replace bool, write func(io.Writer) error) error {
	place := link
	if replace {
		place = os.Rename
	}
	err := publish(path, write, perm, place)
	if _, ofFile := errors.AsType[*fs.PathError](err); ofFile {
		return pathError("write", path, err)
	}
	return err
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func publish(path string, write func(io.Writer) error, perm fs.FileMode, place func(temp, path string) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, ".rota-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := fill(temp, write, perm); err != nil {
		return err
	}
	if err := place(temp.Name(), path); err != nil {
		return err
	}
	return SyncDir(dir)
}

func fill(f *os.File, write func(io.Writer) error, perm fs.FileMode) error {
	defer f.Close()
	if err := write(f); err != nil {
		return err
	}
	if err := f.Chmod(perm); err != nil && !unsupported(err) {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

func link(temp, path string) error {
	err := os.Link(temp, path)
	if unsupported(err) {
		return renameIfAbsent(temp, path)
	}
	return err
}

// renameIfAbsent stands in for a hard link. The lock on the folder keeps other calls of Create out.
func renameIfAbsent(temp, path string) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if paths.Exists(path) {
		return fs.ErrExist
	}
	return os.Rename(temp, path)
}

// SyncDir makes the names in a folder durable, where the file system can.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil && !unsupported(err) {
		return err
	}
	return nil
}

// unsupported recognises how FAT and some shared folders refuse links, modes and syncs of a folder.
func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EINVAL)
}

// pathError names the caller's file in place of the temporary one.
func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: paths.Cause(err)}
}
