package worktree

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // It is git's hash, so that git's copy of a content can be found.
	"encoding/gob"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/filecopy"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// largestText is the size of the largest file whose lines are merged.
const largestText = 16 << 20

// A manifest is what a tree held before the work. Paths are from the tree's top.
type manifest struct {
	// Files are those that a merge covers.
	Files map[string]entry
	// Others are those that it does not: the ignored files that were copied, and what the set-up made.
	Others map[string]stamp
	// Heads has the commit of each nested repository.
	Heads map[string]string
}

// An entry is one file of a manifest.
type entry struct {
	File file
	// Stamp spares reading the file while it stays the same.
	Stamp stamp
	// Untracked is set if the outermost repository does not track the file, so it must stay off the branch.
	Untracked bool
	// Sparse is set for a file that git tracks and leaves out of the checkout. Its absence is no deletion.
	Sparse bool
	// SetUp is set for a file that the set-up has written, and Made if it is new, so that the user need not have it.
	SetUp, Made bool
}

// A file is the content of a regular file or a link. It is zero for anything else.
type file struct {
	// Hash is the id that git would give the bytes.
	Hash             string
	Executable, Link bool
}

func (f file) exists() bool    { return f.Hash != "" }
func (f file) isRegular() bool { return f.exists() && !f.Link }

// A stamp is what the file system says of a file. A program can set the time of modification, but not that of change.
type stamp struct {
	Size, Changed int64
	Inode         uint64
}

// stampOf is zero for what cannot be seen.
func stampOf(path string) stamp {
	var info unix.Stat_t
	if unix.Lstat(path, &info) != nil {
		return stamp{}
	}
	return stampIn(&info)
}

func stampIn(info *unix.Stat_t) stamp {
	return stamp{Size: info.Size, Changed: info.Ctim.Nano(), Inode: info.Ino}
}

// awaitTick returns once the disk's clock has moved on, so that any later change of a file shows in its stamp.
func awaitTick(dir string) {
	touch := func() int64 {
		_ = os.Chtimes(dir, time.Now(), time.Now())
		return stampOf(dir).Changed
	}
	const coarsestTick = 2 * time.Second
	deadline := time.Now().Add(coarsestTick)
	for began := touch(); touch() == began && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func newHash(size int64) hash.Hash {
	digest := sha1.New() //nolint:gosec // See the import.
	fmt.Fprintf(digest, "blob %d\x00", size)
	return digest
}

func hashOf(content io.Reader, size int64) (string, error) {
	hash := newHash(size)
	_, err := io.CopyBuffer(hash, io.LimitReader(content, size), make([]byte, min(size+1, 1<<16)))
	return hex.EncodeToString(hash.Sum(nil)), err
}

func hashOfBytes(content []byte) string {
	hash := newHash(int64(len(content)))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}

// inspect reads what is at a path. It follows no link there.
func inspect(path string) (file, error) {
	info, err := os.Lstat(path)
	switch {
	case paths.IsAbsent(err):
		return file{}, nil
	case err != nil:
		return file{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		return file{Hash: hashOfBytes([]byte(target)), Link: true}, err
	case !info.Mode().IsRegular():
		return file{}, nil
	}
	content, err := filecopy.Open(path)
	if err != nil {
		return file{}, err
	}
	defer content.Close()
	hash, err := hashOf(content, info.Size())
	return file{Hash: hash, Executable: info.Mode()&0o100 != 0}, err
}

// readText returns false for a file that is binary, or too large for its lines to be merged.
func readText(path string) (text []byte, isText bool, err error) {
	content, err := filecopy.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer content.Close()
	if info, err := content.Stat(); err != nil || info.Size() > largestText {
		return nil, false, err
	}
	text, err = io.ReadAll(io.LimitReader(content, largestText+1))
	return text, len(text) <= largestText && bytes.IndexByte(text, 0) < 0, err
}

// begin returns the entry for a file that the work begins from. It keeps a copy of a text that is not git's object.
func (t Tree) begin(path string, inGit trackedFile) (entry, error) {
	e := entry{Stamp: stampOf(path), Untracked: inGit.object == "" || inGit.nested}
	var err error
	if e.File, err = inspect(path); err != nil || !e.File.isRegular() || e.File.Hash == inGit.object {
		return e, err
	}
	text, isText, err := readText(path)
	if err != nil || !isText {
		return e, err
	}
	if err := os.MkdirAll(t.state("base"), 0o700); err != nil {
		return e, err
	}
	return e, os.WriteFile(t.state("base/"+e.File.Hash), text, 0o600)
}

// baseText returns what a file held before the work, or false if that is not kept.
func (t Tree) baseText(ctx context.Context, name string, base file) ([]byte, bool) {
	if !base.exists() {
		return nil, true
	}
	text, _, err := readText(t.state("base/" + base.Hash))
	if err != nil {
		// Git finds the repository that has the file, which may be a submodule.
		text, _ = gitcmd.Quiet(ctx, filepath.Join(t.repo.top, filepath.Dir(name)), "cat-file", "blob", base.Hash).Output()
	}
	return text, hashOfBytes(text) == base.Hash && !base.Link
}

// addSparse adds the files that a repository's index has, and that git leaves out of the tree.
func (m *manifest) addSparse(top string, tracked map[string]trackedFile) {
	for name, inGit := range tracked {
		if inGit.sparse && !paths.Exists(filepath.Join(top, name)) {
			m.Files[name] = entry{File: file{Hash: inGit.object}, Sparse: true, Untracked: inGit.nested}
		}
	}
}

func (t Tree) loadManifest() (*manifest, error) {
	stored, err := os.Open(t.state(manifestFile))
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	m := newManifest()
	if err := gob.NewDecoder(stored).Decode(m); err != nil {
		return nil, fmt.Errorf("%s is damaged, so the tree's work cannot be told from the rest: copy what you need, then discard the tree", stored.Name())
	}
	return m, nil
}

func newManifest() *manifest {
	return &manifest{Files: map[string]entry{}, Others: map[string]stamp{}, Heads: map[string]string{}}
}

// saveManifest uses gob, since JSON would alter a name that is not UTF-8.
func (t Tree) saveManifest(top string, m *manifest) error {
	awaitTick(top)
	return atomicfile.Stream(t.state(manifestFile), 0o600, true, func(w io.Writer) error { return gob.NewEncoder(w).Encode(m) })
}
