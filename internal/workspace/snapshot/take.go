package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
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
var ErrTooLarge = fmt.Errorf("the folder has over %d files or %d GiB that git does not ignore: list the rest in a .gitignore, or make a subfolder the project's root",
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
	began := time.Now()
	listing, err := List(ctx, folder)
	if err != nil {
		return nil, err
	}
	w := &walk{
		Folder: folder, began: began, tracks: listing.tracks,
		found:  &Snapshot{Files: map[string]File{}, root: folder.Root, ignored: listing.Ignored},
		stamps: map[string]stamp{},
		next:   cache{Hashes: map[string]cachedHash{}, Logs: map[string]uint64{}},
	}
	cachePath := s.path(cachesDir, hashOf([]byte(folder.Root))[:32])
	// Without a cache every file is read.
	_ = readGob(cachePath, &w.earlier)
	for _, name := range listing.Files {
		if err := w.add(name); err != nil {
			return nil, err
		}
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

// A walk takes one snapshot. It lists all files before it reads any, so that too large a folder is refused quickly.
type walk struct {
	Folder
	tracks func(name string) bool
	began  time.Time

	found  *Snapshot
	stamps map[string]stamp
	bytes  int64

	earlier, next cache
	// learnt is set once next holds something that earlier does not.
	learnt bool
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
	if w.bytes > mostBytes {
		return ErrTooLarge
	}
	return nil
}

func (w *walk) addRegular(name string, info *unix.Stat_t) {
	inode, logged := w.earlier.Logs[name]
	wasLog := logged && inode == info.Ino
	if !w.tracks(name) && (wasLog || slices.Contains(w.Logs, filepath.Join(w.Root, name))) {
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
	if data, err := bounded.ReadFile(path, largestRead); err == nil {
		return hashOf(data)
	}
	return hashOf(fmt.Append(nil, "stamp ", at))
}
