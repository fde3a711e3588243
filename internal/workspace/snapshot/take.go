package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/ignore"
)

const (
	mostFiles = 500_000
	mostBytes = 4 << 30
	// largestRead is the size above which a file is known by its stamp, and not by its content.
	largestRead = 16 << 20
	// clockTick is the coarsest resolution of file times. A file that changed within it could change
	// again and keep its stamp.
	clockTick = 2 * time.Second
)

// ErrTooLarge is a folder past the limits of a snapshot.
var ErrTooLarge = fmt.Errorf("the folder has over %d files or %d GiB that git does not ignore: list the rest in a .gitignore, or work in a subfolder with --root",
	mostFiles, mostBytes>>30)

// A Folder says which files a snapshot covers.
type Folder struct {
	// Root is absolute, without symbolic links.
	Root string
	// Skip, if set, names the folders and files that are never covered.
	Skip func(path string) bool
	// Logs has the absolute paths of the files to which the caller's own output goes. Unless git tracks
	// them they are left out, also of later snapshots, since they grow while the work is judged.
	Logs []string
	// Always, if set, names files that are covered even though git ignores them.
	Always func(path string) bool
}

// A stamp is what the file system says of a file. A program can set the time of modification, but not that of change.
type stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

// A cache spares reading the files that have not changed since the last snapshot of a folder.
type cache struct {
	Hashes map[string]cachedHash
	// Logs has the inode of each file that was a [Folder.Logs].
	Logs map[string]uint64
}

type cachedHash struct {
	Stamp stamp
	Hash  string
}

// Take reads a folder.
func (s Store) Take(ctx context.Context, folder Folder) (*Snapshot, error) {
	rules, err := ignore.New(ignore.Options{Root: folder.Root, GlobalFile: gitcmd.ExcludesFile(folder.Root, os.Environ())})
	if err != nil {
		return nil, err
	}
	w := &walk{
		Folder: folder, rules: rules, began: time.Now(), tracked: trackedPaths(ctx, folder.Root),
		found:  &Snapshot{Files: map[string]File{}, root: folder.Root},
		stamps: map[string]stamp{},
		next:   cache{Hashes: map[string]cachedHash{}, Logs: map[string]uint64{}},
	}
	cachePath := s.path(cachesDir, hashOf([]byte(folder.Root))[:32])
	// Without a cache every file is read.
	_ = readGob(cachePath, &w.earlier)
	if err := w.visit(ctx, "."); err != nil {
		return nil, err
	}
	if err := w.hashFiles(ctx); err != nil {
		return nil, err
	}
	if w.learnt {
		_ = writeGob(cachePath, w.next)
	}
	w.found.ID = identify(w.found.Files)
	return w.found, nil
}

// trackedPaths returns the files that git tracks and the folders above them. Outside a repository there are none.
func trackedPaths(ctx context.Context, root string) map[string]bool {
	out, _ := gitcmd.Output(ctx, root, "ls-files", "-z", "--recurse-submodules")
	tracked := map[string]bool{}
	for name := range strings.SplitSeq(out, "\x00") {
		for name = path.Clean(name); name != "." && !tracked[name]; name = path.Dir(name) {
			tracked[name] = true
		}
	}
	return tracked
}

// A walk takes one snapshot. It lists all files before it reads any, so that too large a folder is refused quickly.
type walk struct {
	Folder
	rules   *ignore.Matcher
	tracked map[string]bool
	began   time.Time

	found  *Snapshot
	stamps map[string]stamp
	bytes  int64

	earlier, next cache
	// learnt is set once next holds something that earlier does not.
	learnt bool
}

func (w *walk) visit(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(w.Root, dir))
	if dir != "." && (paths.IsAbsent(err) || errors.Is(err, fs.ErrPermission)) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.Name() == ".git" || (w.Skip != nil && w.Skip(name)) {
			continue
		}
		covered, err := w.covers(name, entry.IsDir())
		switch {
		case err != nil:
		case !covered:
			w.found.ignored = append(w.found.ignored, name)
		case entry.IsDir():
			err = w.visit(ctx, name)
		default:
			err = w.add(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) covers(name string, isDir bool) (bool, error) {
	if w.tracked[name] || (!isDir && w.Always != nil && w.Always(name)) {
		return true, nil
	}
	rule, err := w.rules.Match(name, isDir, ignore.Secrets, ignore.Project, ignore.User)
	return rule == nil && !isEditorFile(path.Base(name)), err
}

// isEditorFile reports whether a file appears merely because someone has another open in an editor.
func isEditorFile(name string) bool {
	return strings.HasPrefix(name, ".#") || (strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".swp"))
}

func (w *walk) add(name string) error {
	full := filepath.Join(w.Root, name)
	var info unix.Stat_t
	err := unix.Lstat(full, &info)
	if paths.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return &fs.PathError{Op: "read", Path: full, Err: err}
	}
	switch info.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		// A link that has gone meanwhile is a change either way.
		target, _ := os.Readlink(full)
		w.found.Files[name] = File{Hash: hashOf([]byte(target)), Link: target}
	case unix.S_IFREG:
		w.addRegular(name, &info)
	}
	if len(w.found.Files) > mostFiles || w.bytes > mostBytes {
		return ErrTooLarge
	}
	return nil
}

func (w *walk) addRegular(name string, info *unix.Stat_t) {
	inode, logged := w.earlier.Logs[name]
	wasLog := logged && inode == info.Ino
	if !w.tracked[name] && (wasLog || slices.Contains(w.Logs, filepath.Join(w.Root, name))) {
		w.next.Logs[name] = info.Ino
		w.learnt = w.learnt || !wasLog
		return
	}
	w.found.Files[name] = File{Size: info.Size, Executable: info.Mode&0o100 != 0}
	w.stamps[name] = stamp{Size: info.Size, Modified: info.Mtim.Nano(), Changed: info.Ctim.Nano(), Inode: info.Ino}
	if info.Size <= largestRead {
		w.bytes += info.Size
	}
}

func (w *walk) hashFiles(ctx context.Context) error {
	settledBefore := w.began.Add(-clockTick).UnixNano()
	for name, now := range w.stamps {
		if err := ctx.Err(); err != nil {
			return err
		}
		known := w.earlier.Hashes[name]
		settled := now.Changed < settledBefore
		if known.Stamp != now {
			known = cachedHash{Stamp: now, Hash: hashFile(filepath.Join(w.Root, name), now)}
			w.learnt = w.learnt || settled
		}
		if settled {
			w.next.Hashes[name] = known
		}
		file := w.found.Files[name]
		file.Hash = known.Hash
		w.found.Files[name] = file
	}
	return nil
}

func hashFile(path string, at stamp) string {
	if at.Size <= largestRead {
		data, err := os.ReadFile(path)
		if err == nil {
			return hashOf(data)
		}
	}
	return hashOf(fmt.Append(nil, "stamp ", at))
}
