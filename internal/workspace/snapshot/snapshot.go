// Package snapshot gives the files of a folder an identity, and says how they differ from an earlier one.
//
// A snapshot covers every file that git tracks or does not ignore. It reads the files itself, so it
// needs no repository, and no filter or flag in git's index can hide a change from it.
//
// [Store.Take] reads a folder. [Store.Keep] stores a snapshot with copies of its files, so that
// [Store.Load] can bring it back for [Compare].
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// A Snapshot is the files of a folder at one moment.
type Snapshot struct {
	// ID is the same for two snapshots exactly if their files are, wherever the folders lie.
	ID string
	// Files is by path from the folder, with slashes.
	Files map[string]File

	// root is the folder, and ignored the outermost paths in it that are not covered.
	// A snapshot that was loaded has neither.
	root    string
	ignored []string
}

// A File is a regular file or a symbolic link.
type File struct {
	// Hash is the hash of the content, or of the file's stamp if the file is unreadable or very large.
	Hash       string
	Size       int64
	Executable bool
	// Link is the target of a symbolic link.
	Link string
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func identify(files map[string]File) string {
	hash := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file := files[path]
		fmt.Fprintf(hash, "%s\x00%s\x00%t\x00%s\x00", path, file.Hash, file.Executable, file.Link)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// A Change is a path at which two snapshots differ. Before is nil for a new file, and After for a deleted one.
type Change struct {
	Path          string
	Before, After *File
}

// Compare returns the changes from one snapshot to another, sorted by path.
func Compare(before, after *Snapshot) []Change {
	var changed []string
	for path, file := range before.Files {
		if after.Files[path] != file {
			changed = append(changed, path)
		}
	}
	for path := range after.Files {
		if before.file(path) == nil {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	changes := make([]Change, len(changed))
	for i, path := range changed {
		changes[i] = Change{Path: path, Before: before.file(path), After: after.file(path)}
	}
	return changes
}

func (s *Snapshot) file(path string) *File {
	file, found := s.Files[path]
	if !found {
		return nil
	}
	return &file
}
