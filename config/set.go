package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// SetOptions says which file [Set] writes.
type SetOptions struct {
	// Root and Home are as in [Options].
	Root, Home string
	// Workspace chooses the project's file in place of the user's.
	Workspace bool
}

// Set gives a dotted key a value in one file, keeps its other values and its comments, and returns
// its path. The file is saved as UTF-8, and a YAML file may be spaced differently.
//
// The value is text, except that a list, a map or a whole entry such as agents.lint takes
// YAML's flow syntax. Nothing is written unless the result loads.
//
// The project's folder becomes trusted only if Set creates its file, and it has no .mcp.json.
func Set(opts SetOptions, key, value string) (path string, err error) {
	if inTurn() {
		return "", ErrInTurn
	}
	ch, err := parseChange(key, value)
	if err != nil {
		return "", err
	}
	if opts.Root, err = projects.Resolve(opts.Root); err != nil {
		return "", invalid("the project root: %w", err)
	}
	if path, err = opts.file(); err != nil {
		return "", err
	}
	// Try the edit before writing, so that a refused value does not leave a new folder behind.
	if _, _, err := opts.edited(path, ch); err != nil {
		return "", err
	}
	created, err := opts.write(path, ch)
	if err != nil {
		return "", err
	}
	// Trusting the folder would also allow the servers in .mcp.json, which the user may not have read.
	if _, err := os.Lstat(filepath.Join(opts.Root, ".mcp.json")); created && opts.Workspace && errors.Is(err, fs.ErrNotExist) {
		return path, Trust(opts.Home, opts.Root)
	}
	return path, nil
}

func (o SetOptions) file() (string, error) {
	dir := UserDir()
	if o.Workspace {
		dir = filepath.Join(o.Root, projects.Dir)
	}
	if dir == "" {
		return "", invalid("HOME does not name a folder: set it, or set XDG_CONFIG_HOME")
	}
	paths, err := filesIn(dir)
	if len(paths) > 1 {
		_, err = readOne(paths)
	}
	if err != nil || len(paths) == 0 {
		return filepath.Join(dir, fileName), err
	}
	if info, err := os.Lstat(paths[0]); err == nil && o.Workspace && !info.Mode().IsRegular() {
		// A cloned repository could aim a link at any file of the user's.
		if trusted, err := isTrusted(o.Home, o.Root); !trusted {
			return "", cmp.Or(err, invalid("%s is not a plain file, and this folder is not trusted: look at it, then run `rota trust`", paths[0]))
		}
	}
	return paths[0], nil
}

// edited returns the file's content after the change, or an error if that content would not load.
func (o SetOptions) edited(path string, ch change) (data []byte, existed bool, err error) {
	var old []byte
	if _, err := os.Lstat(path); err == nil {
		if old, err = readData(path); err != nil {
			return nil, false, err
		}
		existed = true
	}
	before, err := parseData(path, old)
	if err != nil {
		return nil, false, err
	}
	data, after, err := ch.apply(path, old, before)
	if err != nil {
		return nil, false, err
	}
	if err := o.check(before, after); err != nil {
		return nil, false, fmt.Errorf("nothing was changed, because the result would not load: %w", err)
	}
	return data, existed, nil
}

// check loads the changed file together with the other settings file, the user's or the project's.
// A fault that the other file already had does not block the change.
func (o SetOptions) check(before, after *node) error {
	other, err := o.otherFile()
	if err != nil {
		other = &file{}
	}
	load := func(root *node, other *file) error {
		f, err := checkFile(root)
		switch {
		case err != nil:
			return err
		case o.Workspace:
			return new(Config).buildAgents(other, f, nil)
		}
		return new(Config).buildAgents(f, other, nil)
	}
	// The user's file must also load by itself, because other projects use it.
	alone := load(after, &file{})
	if alone != nil && !o.Workspace {
		return alone
	}
	err = load(after, other)
	if err != nil && alone == nil && load(before, other) != nil && !strings.HasPrefix(err.Error(), after.source+":") {
		return alone
	}
	return err
}

func (o SetOptions) otherFile() (*file, error) {
	if o.Workspace {
		return readUserFile()
	}
	trusted, err := isTrusted(o.Home, o.Root)
	if err != nil {
		return nil, err
	}
	return (&Config{Trusted: trusted}).readWorkspaceFile(o.Root, Options{})
}

func (o SetOptions) write(path string, ch change) (created bool, err error) {
	perm := fs.FileMode(0o600)
	if o.Workspace {
		perm = 0o644
		err = projects.EnsureDir(o.Root)
	} else {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return false, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		// The format follows the link's name, so the target is only where the bytes go.
		return o.replace(path, target, perm, ch)
	}
	return o.replace(path, path, perm, ch)
}

// replace edits the file under a lock on its folder. A lock on the file would not outlast the
// rename that replaces it, and a separate lock file would be left in the user's folder.
func (o SetOptions) replace(path, target string, perm fs.FileMode, ch change) (created bool, err error) {
	dir, err := os.Open(filepath.Dir(target))
	if err != nil {
		return false, err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return false, fmt.Errorf("cannot lock %s: %w: edit the file by hand", dir.Name(), err)
	}
	data, existed, err := o.edited(path, ch)
	if err != nil {
		return false, err
	}
	if info, err := os.Stat(target); err == nil {
		perm = info.Mode().Perm()
		if unix.Access(target, unix.W_OK) != nil {
			return false, invalid("%s is read-only: make it writable first", target)
		}
	}
	return !existed, atomicfile.Write(target, data, perm)
}
