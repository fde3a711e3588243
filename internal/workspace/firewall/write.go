package firewall

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// A Change replaces, creates or removes the file at a [Target]'s path. Nil stands for no file.
type Change struct {
	Path          string
	Before, After *File
}

// A StaleError means that a file is no longer what a change was based on.
type StaleError struct{ Path string }

func (e *StaleError) Error() string {
	return Show(e.Path) + " has changed since you last saw it, so nothing was written: read it again with read_file, then redo your change"
}

// Writable refuses a path if the file or its folder lacks write permission. Replacing a file would
// get around its mode, and so would being root, but the mode still says what the user wants.
func (w *Workspace) Writable(name string) error {
	const mayWrite = 2
	for _, candidate := range []string{name, path.Dir(name)} {
		nearest, info := w.nearest(candidate)
		if info == nil {
			continue
		}
		err := syscall.Access(path.Join(w.dir, nearest), mayWrite)
		if info.Mode()&0o200 == 0 || errors.Is(err, fs.ErrPermission) {
			return denied(nearest, info)
		}
	}
	return nil
}

// Apply makes all the changes or none, and creates folders as needed. No file is ever seen half
// written, but a crash can fall between two files.
func (w *Workspace) Apply(changes []Change) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	b := batch{ws: w}
	defer b.cleanUp()

	// Whatever is slow or likely to fail comes before the check, and before the first effect.
	temps := make([]string, len(changes))
	for i, c := range changes {
		err := w.Writable(c.Path)
		if err == nil {
			temps[i], err = b.stage(c.Path, c.After)
		}
		if err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := w.unchanged(c); err != nil {
			return err
		}
	}
	for i, c := range changes {
		if err := b.place(temps[i], c.Path); err != nil {
			return errors.Join(err, b.revert(changes[:i]))
		}
	}
	b.folders = nil
	return nil
}

func (w *Workspace) unchanged(c Change) error {
	now, err := w.Load(c.Path)
	switch {
	case err != nil:
		return err
	case now == nil && c.Before == nil:
		return nil
	case now == nil || c.Before == nil || now.Data != c.Before.Data || now.Mode != c.Before.Mode:
		return &StaleError{c.Path}
	}
	return nil
}

// A batch remembers what it has created on the way, so that a failure leaves nothing behind.
type batch struct {
	ws             *Workspace
	temps, folders []string
}

// stage writes file next to name, and returns where. For no file it returns "".
func (b *batch) stage(name string, file *File) (string, error) {
	if file == nil {
		return "", nil
	}
	if err := b.makeFolder(path.Dir(name)); err != nil {
		return "", b.ws.explain(name, err)
	}
	temp := path.Join(path.Dir(name), ".rota-"+rand.Text()+".tmp")
	f, err := b.ws.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.Mode.Perm())
	if err != nil {
		return "", b.ws.explain(name, err)
	}
	b.temps = append(b.temps, temp)
	return temp, b.ws.explain(name, errors.Join(file.writeTo(f), f.Close()))
}

func (file *File) writeTo(f *os.File) error {
	if _, err := f.WriteString(file.Data); err != nil {
		return err
	}
	if file.owner != nil {
		// Only root can give a file away, and some file systems have neither owners nor modes.
		if f.Chown(file.owner.user, file.owner.group) != nil {
			_ = f.Chown(-1, file.owner.group)
		}
		if err := f.Chmod(file.Mode); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EPERM) {
			return err
		}
	}
	return f.Sync()
}

func (b *batch) makeFolder(dir string) error {
	if _, err := b.ws.root.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == "." {
		return err
	}
	if err := b.makeFolder(path.Dir(dir)); err != nil {
		return err
	}
	err := b.ws.root.Mkdir(dir, 0o777)
	if err == nil {
		b.folders = append(b.folders, dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// place moves a staged file to name, or removes name if there is none.
func (b *batch) place(temp, name string) error {
	var err error
	if temp == "" {
		err = b.ws.root.Remove(name)
	} else {
		err = b.ws.root.Rename(temp, name)
	}
	if err != nil {
		return b.ws.explain(name, err)
	}
	// The change is made whether or not the file system can sync a folder.
	if dir, err := b.ws.root.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_DIRECTORY, 0); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

func (b *batch) revert(made []Change) error {
	var failures []error
	for _, c := range slices.Backward(made) {
		temp, err := b.stage(c.Path, c.Before)
		if err == nil {
			err = b.place(temp, c.Path)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s stays changed, because it could not be restored: %w", Show(c.Path), err))
		}
	}
	return errors.Join(failures...)
}

func (b *batch) cleanUp() {
	for _, name := range slices.Backward(slices.Concat(b.folders, b.temps)) {
		_ = b.ws.root.Remove(name)
	}
}
