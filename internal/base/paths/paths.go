// Package paths tells where a path leads, also one that does not exist yet, and what is there.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Real returns path, which is relative to the absolute dir unless it is absolute itself, with the
// symbolic links resolved as the system would. Parts that do not exist are kept as they are.
func Real(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	return RealUnder("/", path)
}

// RealUnder is [Real] for a path from a folder that Real has returned, whose own parts it does not read again.
func RealUnder(dir, path string) string {
	const mostLinks = 40
	done := dir
	links := 0
	// Nothing under a missing folder can be a link.
	missing := ""
	for path != "" {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(done, name)
		if name == "" || Within(next, missing) {
			done = next
			continue
		}
		target, err := os.Readlink(next)
		if errors.Is(err, syscall.ENOENT) {
			missing = next
		}
		if err != nil || links == mostLinks {
			done = next
			continue
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		path = target + "/" + path
		links++
	}
	return done
}

// Within reports whether path is dir or lies under it. Both must be clean, and start from the same folder.
func Within(path, dir string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/"))
}

// From returns path, made clean and joined to dir unless it is absolute. Unlike [Real], it goes by spelling alone.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Obstacle returns the outermost file or link that stands where a path from top needs a folder, or "".
func Obstacle(top, name string) string {
	dir := ""
	for part := range strings.SplitSeq(filepath.Dir(name), "/") {
		dir = filepath.Join(dir, part)
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

// IsDiskFull reports whether a write has failed for lack of room, on the disk or within a limit of the user's.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// AllBut returns the fewest paths that cover a folder without some of the paths in it. It leaves out symbolic links.
func AllBut(dir string, except []string) []string {
	if !slices.ContainsFunc(except, func(path string) bool { return Within(path, dir) }) {
		return []string{dir}
	}
	if slices.Contains(except, dir) {
		return nil
	}
	var others []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			others = append(others, AllBut(filepath.Join(dir, entry.Name()), except)...)
		}
	}
	return others
}
