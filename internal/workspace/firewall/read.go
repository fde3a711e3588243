package firewall

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// MaxFile is the size of the largest file that is loaded whole, as it must be to be changed.
const MaxFile = 64 << 20

// A File is the whole of a regular file. One that came from [Workspace.Load] is written back with
// exactly its mode and, where that is allowed, its owner. For any other the umask applies to Mode.
type File struct {
	Data string
	Mode fs.FileMode

	owner *owner
}

type owner struct{ user, group int }

// Stat describes what is at a [Target]'s path, or a symbolic link itself.
func (w *Workspace) Stat(name string) (fs.FileInfo, error) {
	info, err := w.root.Lstat(name)
	return info, w.explain(name, err)
}

func (w *Workspace) isDir(name string) bool {
	info, err := w.root.Lstat(name)
	return err == nil && info.IsDir()
}

// OpenFile opens the regular file at a [Target]'s path for reading, and never blocks.
func (w *Workspace) OpenFile(name string) (*os.File, fs.FileInfo, error) {
	// Merely opening a device can have an effect, so look first.
	info, err := w.Stat(name)
	if err != nil {
		return nil, nil, err
	}
	if err := regular(name, info); err != nil {
		return nil, nil, err
	}
	f, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, w.explain(name, err)
	}
	if info, err = f.Stat(); err == nil {
		err = regular(name, info)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func regular(name string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a folder, not a file", Show(name))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file (%s), but a pipe, socket or device", Show(name), info.Mode())
	}
	return nil
}

// Load returns the file at a [Target]'s path, or nil if there is none.
func (w *Workspace) Load(name string) (*File, error) {
	f, info, err := w.OpenFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var data strings.Builder
	size := info.Size()
	if size <= MaxFile {
		data.Grow(int(size))
		if size, err = io.Copy(&data, io.LimitReader(f, MaxFile+1)); err != nil {
			return nil, w.explain(name, err)
		}
	}
	if size > MaxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB, too large for this tool: change it with a shell command", Show(name), MaxFile>>20)
	}
	stat := info.Sys().(*syscall.Stat_t)
	return &File{Data: data.String(), Mode: info.Mode(), owner: &owner{user: int(stat.Uid), group: int(stat.Gid)}}, nil
}

func (w *Workspace) readDir(name string) ([]fs.DirEntry, error) {
	dir, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, w.explain(name, err)
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, w.explain(name, err)
}

// explain puts a system error in terms of the agent's path.
func (w *Workspace) explain(name string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	switch {
	case !ok:
		return err
	case errno == syscall.ENOTDIR:
		return fmt.Errorf("%s: a part of this path is a file, where a folder is needed", Show(name))
	case errors.Is(errno, fs.ErrPermission):
		if nearest, info := w.nearest(name); info != nil {
			return denied(nearest, info)
		}
	}
	return fmt.Errorf("%s: %w", Show(name), errno)
}

// nearest returns name, or else the closest folder above it that can be seen.
func (w *Workspace) nearest(name string) (string, fs.FileInfo) {
	for ; ; name = path.Dir(name) {
		if info, err := w.root.Lstat(name); err == nil || name == "." {
			return name, info
		}
	}
}

func denied(name string, info fs.FileInfo) error {
	return fmt.Errorf("%w: %s has mode %04o (%s); leave it, or ask the user to change that",
		fs.ErrPermission, Show(name), info.Mode().Perm(), info.Mode())
}

// Show returns a path for one line of text, in quotes if it could be taken for something else.
func Show(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.Quote(name)
	}
	return name
}
