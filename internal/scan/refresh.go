package scan

import (
	"context"
	"hash/crc32"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// coarsestClock is the longest tick of a file system's modification times.
const coarsestClock = 2 * time.Second

// refresh returns the cache for the files as they are now, and how many of them it had to parse.
func refresh(ctx context.Context, root *os.Root, stamps []stamp, old cache) (cache, int, error) {
	settled := time.Now().Add(-coarsestClock).UnixNano()
	before := make(map[string]int, len(old.Stamps))
	for i, file := range old.Stamps {
		before[file.Path] = i
	}
	kept := map[string]int{}
	for i := range stamps {
		file := &stamps[i]
		file.Recent = file.Modified > settled
		if j, ok := before[file.Path]; ok && unchanged(root, *file, old.Stamps[j]) {
			file.Sum = old.Stamps[j].Sum
			kept[file.Path] = j
		}
	}
	if old.valid && len(kept) == len(stamps) && len(kept) == len(old.Stamps) {
		old.Stamps = stamps
		return old, 0, context.Cause(ctx)
	}

	var known []facts.File
	if len(kept) > 0 {
		known = old.files()
	}
	files := make([]facts.File, len(stamps))
	parsed := 0
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(stamps) && ctx.Err() == nil; i++ {
		if j, ok := kept[stamps[i].Path]; ok && j < len(known) {
			files[i] = known[j]
			continue
		}
		parsed++
		group.Go(func() error {
			files[i] = learn(root, &stamps[i])
			return nil
		})
	}
	_ = group.Wait() // A file's failure is its warning.
	if ctx.Err() != nil {
		return cache{}, 0, context.Cause(ctx)
	}
	result, err := join(ctx, files)
	return cache{index: index{Stamps: stamps, Result: result}, valid: true, files: func() []facts.File { return files }}, parsed, err
}

func unchanged(root *os.Root, now, before stamp) bool {
	if now.Size != before.Size || now.Modified != before.Modified || before.Failed {
		return false
	}
	if !before.Recent {
		return true
	}
	data, err := read(root, now)
	return err == nil && crc32.ChecksumIEEE(data) == before.Sum
}

// learn reads a file and completes its stamp.
func learn(root *os.Root, file *stamp) facts.File {
	data, err := read(root, *file)
	if err != nil {
		file.Failed = true
		return facts.File{Path: file.Path, Warning: unreadable(err)}
	}
	file.Sum = crc32.ChecksumIEEE(data)
	return parse(file.Path, data)
}
