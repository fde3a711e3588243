package checkpoint

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Old counts the steps that ended before a time, and the copies that undo saved before it.
func (s *Store) Old(before time.Time) (int, error) {
	paths, err := s.old(before)
	return len(paths), err
}

// old stops at the first step that is newer, so that the history which stays has no holes.
func (s *Store) old(before time.Time) (paths []string, err error) {
	steps, err := s.ended()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, listed := range slices.Backward(steps) {
		h, err := s.load(listed)
		if err != nil {
			return nil, err
		}
		if !h.Ended.Before(before) {
			break
		}
		paths = append(paths, s.stepPath(h.number, h.undone))
	}
	saved, _ := os.ReadDir(s.path("saved"))
	for _, entry := range saved {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(before) {
			paths = append(paths, s.path("saved", entry.Name()))
		}
	}
	return paths, nil
}

// Prune deletes what [Store.Old] counts, and the contents that nothing else needs.
func (s *Store) Prune(ctx context.Context, before time.Time) (int, error) {
	lock, running, err := s.enter(ctx)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	if len(running) > 0 {
		return 0, ErrRunning
	}
	paths, err := s.old(before)
	if err != nil {
		return 0, err
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return 0, err
		}
	}
	// The index only saves reading, and would keep the contents of a whole tree.
	if err := os.RemoveAll(s.path("index")); err != nil {
		return 0, err
	}
	needed, err := s.neededBlobs()
	if err != nil {
		return 0, err
	}
	return len(paths), s.keepOnly(ctx, needed)
}

func (s *Store) neededBlobs() ([]string, error) {
	steps, err := s.ended()
	if err != nil {
		return nil, err
	}
	needed := map[string]bool{}
	for _, h := range steps {
		_, snapshots, err := readStep(s.stepPath(h.number, h.undone), 2)
		if err != nil {
			return nil, err
		}
		for _, snapshot := range snapshots {
			for _, at := range snapshot {
				if at.kind == file && at.skip == 0 && at.content != "" {
					needed[hex.EncodeToString([]byte(at.content))] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(needed)), nil
}

// keepOnly packs these blobs, and only then deletes every other file of objects.
func (s *Store) keepOnly(ctx context.Context, blobs []string) error {
	objects := s.path("blobs.git", "objects")
	pack := "none"
	if len(blobs) > 0 {
		if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o700); err != nil {
			return err
		}
		git := s.inBlobs(ctx, "-c", "core.fsync=pack,pack-metadata", "pack-objects", "--quiet", "--window=0", filepath.Join(objects, "pack", "pack"))
		git.Stdin = strings.NewReader(strings.Join(blobs, "\n") + "\n")
		name, err := git.Text(ctx)
		if err != nil {
			return err
		}
		pack = "pack-" + strings.TrimSpace(name) + "."
	}
	return filepath.WalkDir(objects, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), pack) {
			return err
		}
		return os.Remove(path)
	})
}
