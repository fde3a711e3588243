package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

const (
	// format is that of a tree's record and manifest. A tree in format 1 has neither.
	format       = 2
	recordFile   = "tree.json"
	manifestFile = "manifest"
	basePrefix   = "refs/rota-base/"
	// dot stands for the one character of an agent's name that git is particular about.
	dot = "+"
)

// ErrNoTree is a tree that was never made, or has been removed.
var ErrNoTree = errors.New("the work tree is gone")

var errDamagedRecord = errors.New("is damaged: move it away, and the work is taken from the tree's branch")

// A Tree is one agent's work tree in one thread. It need not exist.
type Tree struct {
	repo          *Repo
	Thread, Agent string
	// suffix sets the folders of a trial apart.
	suffix string
	// commit, if set, is what a new tree starts from.
	commit string
}

// Tree names a work tree.
func (r *Repo) Tree(thread, agent string) Tree { return Tree{repo: r, Thread: thread, Agent: agent} }

func (t Tree) name() string    { return t.Thread + "/" + strings.ReplaceAll(t.Agent, ".", dot) }
func (t Tree) baseRef() string { return basePrefix + t.name() }

// Name is that of the branch which the tree usually has.
func (t Tree) Name() string { return "rota/" + t.name() }

// state returns the path of one of the files that the repository keeps of the tree.
func (t Tree) state(name string) string {
	return filepath.Join(t.repo.statesDir(), t.name()+t.suffix, name)
}

// A record is what is known of a tree beside its files.
type record struct {
	Format int `json:"format"`
	// Top is the tree's folder, and Kept the one for what must outlast it.
	Top    path   `json:"top"`
	Kept   path   `json:"kept"`
	Branch string `json:"branch"`
	// Port is the first of the tree's ten, or zero.
	Port int `json:"port,omitempty"`
	// Nested has the repositories within the tree that borrow their objects from the user's.
	Nested []path `json:"nested,omitempty"`
	// SetUp is true once the project's set-up command has passed in the tree.
	SetUp bool `json:"set_up,omitempty"`
	// Changed counts the files of the work at the last commit. Committed is their digest, if the branch has them all.
	Changed   int    `json:"changed,omitempty"`
	Committed string `json:"committed,omitempty"`
	// Generated has the files that a check has made.
	Generated []path `json:"generated,omitempty"`
	// Frozen is the digest of the work when it was last frozen, and SetAside has the files that were left out then.
	Frozen   string `json:"frozen,omitempty"`
	SetAside []path `json:"set_aside,omitempty"`
}

// A path is stored as bytes, since JSON would alter a string that is not UTF-8.
type path []byte

func (rec record) top() string { return string(rec.Top) }

func (t Tree) newRecord(top string) record {
	return record{Format: format, Top: path(top), Kept: path(top + ".kept-" + names.NewID(4)), Branch: t.Name()}
}

// newTop is where a new tree goes. Its last name differs from that of any other, as tools such as Compose go by it.
func (t Tree) newTop() string {
	project := fmt.Sprintf("%s-%.4x", strings.ToValidUTF8(projects.DefaultName(t.repo.top), "_"), sha256.Sum256([]byte(t.repo.commonDir)))
	return filepath.Join(t.repo.options.Home, project, t.Thread+"-"+t.Agent+t.suffix)
}

// load returns the tree's record. For a tree that has none, it returns the one to give it, and stored is false.
func (t Tree) load(ctx context.Context) (rec record, stored bool, err error) {
	data, err := bounded.ReadFile(t.state(recordFile), bounded.Small)
	if paths.IsAbsent(err) {
		return t.newRecord(t.formerTop(ctx)), false, nil
	}
	if err != nil {
		return rec, false, err
	}
	if err := json.Unmarshal(data, &rec); err != nil || !filepath.IsAbs(rec.top()) {
		return rec, false, fmt.Errorf("%s %w", t.state(recordFile), errDamagedRecord)
	}
	if rec.Format > format {
		return rec, false, fmt.Errorf("the work tree of %s was made by a newer rota (format %d; this one reads %d): upgrade rota", t.Agent, rec.Format, format)
	}
	if t.belongsToAnother(rec.top()) {
		// The repository was copied with its records, and the tree stays with the original.
		branch := rec.Branch
		rec = t.newRecord(t.newTop())
		rec.Branch = branch
		return rec, false, nil
	}
	return rec, true, nil
}

func (t Tree) belongsToAnother(top string) bool {
	common := projects.CommonDir(top)
	isLinked := paths.IsFile(filepath.Join(top, ".git"))
	return isLinked && common != "" && !sameFolder(common, t.repo.commonDir) && !paths.Within(top, t.repo.top)
}

func (t Tree) save(rec record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return atomicfile.Write(t.state(recordFile), data, 0o600)
}

// Exists reports whether the tree has been begun, and not removed to its end.
func (t Tree) Exists() bool { return paths.Exists(t.state("")) }

// isWhole reports whether the tree's folder is there, and was made to its end. What merely cannot be read is not lost.
func (t Tree) isWhole(rec record) bool {
	_, folderErr := os.Stat(rec.top())
	_, manifestErr := os.Stat(t.state(manifestFile))
	return !paths.IsAbsent(folderErr) && !paths.IsAbsent(manifestErr)
}

// A Place is where a tree is.
type Place struct {
	// Top is the tree's folder, and Dir the project's folder in it.
	Top, Dir string
	// Branch is where the work is committed after each turn.
	Branch string
	// Port is the first of ten that no other tree has.
	Port int
	// GitDir is the tree's own git folder. It is empty for a tree in format 1, which has none.
	GitDir string
	// GitData has the folders and files of the user's that git needs in the tree.
	GitData []string
}

// Place returns where the tree is, or would be.
func (t Tree) Place(ctx context.Context) (Place, error) {
	rec, _, err := t.load(ctx)
	if err != nil {
		return Place{}, err
	}
	r := t.repo
	place := Place{Top: rec.top(), Dir: filepath.Join(rec.top(), r.prefix), Branch: rec.Branch, Port: rec.Port}
	if !isFormer(rec) {
		place.GitDir = t.gitDir()
	}
	place.GitData = []string{r.commonDir, filepath.Join(r.top, ".git")}
	for _, nested := range rec.Nested {
		place.GitData = append(place.GitData, filepath.Join(r.top, string(nested), ".git"))
	}
	return place, nil
}

// lock keeps other processes from making, committing or removing the tree.
func (t Tree) lock(ctx context.Context) (unlock func(), err error) {
	return lockFolder(ctx, t.state(""))
}

// lockFolder locks the folder itself, which takes no room on a full disk.
func lockFolder(ctx context.Context, dir string) (unlock func(), err error) {
	for {
		// The removal of another tree may take the parent folder away in between.
		if err := os.MkdirAll(dir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
		_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// The one who had the lock before may have removed the folder.
		locked, _ := lock.Stat()
		named, _ := os.Stat(dir)
		if err == nil && os.SameFile(locked, named) {
			return func() { _ = lock.Close() }, nil
		}
		_ = lock.Close()
	}
}
