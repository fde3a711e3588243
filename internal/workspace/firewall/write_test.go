package firewall

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func load(t *testing.T, ws *Workspace, name string) *File {
	t.Helper()
	file, err := ws.Load(name)
	must(t, err)
	return file
}

func rewrite(name string, before *File, data string) Change {
	after := *before
	after.Data = data
	return Change{name, before, &after}
}

func wantNames(t *testing.T, ws *Workspace, want ...string) {
	t.Helper()
	got, err := fs.Glob(os.DirFS(ws.Root()), "*")
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("the root holds %q, want %q", got, want)
	}
}

func TestAFailureHalfWayRestoresEverything(t *testing.T) {
	ws, _ := open(t, map[string]string{"changed": "old", "removed": "kept"})
	must(t, os.Chmod(filepath.Join(ws.Root(), "removed"), 0o751))
	changed, removed := load(t, ws, "changed"), load(t, ws, "removed")
	fresh := &File{Data: "new", Mode: 0o644}
	// The second removal passes every check, and fails only when the others have been made.
	wantError(t, ws.Apply([]Change{
		rewrite("changed", changed, "new"), {"a/b/created", nil, fresh}, {"removed", removed, nil}, {"removed", removed, nil},
	}), "removed: no such file")
	wantNames(t, ws, "changed", "removed")
	if got := load(t, ws, "removed"); load(t, ws, "changed").Data != "old" || got.Data != "kept" || got.Mode != 0o751 {
		t.Errorf("got %+v and %+v", load(t, ws, "changed"), got)
	}
}

func TestReadOnlyFilesAndFoldersAreRefused(t *testing.T) {
	ws, _ := open(t, map[string]string{"f": "old", "dir/f": "old"})
	must(t, os.Chmod(filepath.Join(ws.Root(), "f"), 0o444))
	must(t, os.Chmod(filepath.Join(ws.Root(), "dir"), 0o555))
	t.Cleanup(func() { must(t, os.Chmod(filepath.Join(ws.Root(), "dir"), 0o755)) })
	wantError(t, ws.Apply([]Change{rewrite("f", load(t, ws, "f"), "new")}), "f has mode 0444 (-r--r--r--)")
	wantError(t, ws.Apply([]Change{{"f", load(t, ws, "f"), nil}}), "f has mode 0444")
	wantError(t, ws.Apply([]Change{{"dir/a/b", nil, &File{}}}), "dir has mode 0555")
	wantNames(t, ws, "dir", "f")
}

func TestTheOwnerIsKept(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	ws, _ := open(t, map[string]string{"f": "old"})
	if err := os.Chown(filepath.Join(ws.Root(), "f"), 1234, 4321); err != nil {
		t.Skip(err)
	}
	must(t, ws.Apply([]Change{rewrite("f", load(t, ws, "f"), "new")}))
	if got := load(t, ws, "f"); got.Data != "new" || *got.owner != (owner{1234, 4321}) {
		t.Errorf("got %q of %+v", got.Data, got.owner)
	}
}

func TestOfRacingWritersOneWinsAndReadersSeeWholeFiles(t *testing.T) {
	const size = 1 << 18
	ws, _ := open(t, map[string]string{"f": strings.Repeat("x", size)})
	before := load(t, ws, "f")
	results := make([]error, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = ws.Apply([]Change{rewrite("f", before, strings.Repeat(strconv.Itoa(i), size))}) })
		group.Go(func() {
			for range 20 {
				if file, err := ws.Load("f"); err != nil || file == nil || len(file.Data) != size {
					t.Errorf("a reader saw a partial file: %v", err)
				}
			}
		})
	}
	group.Wait()
	winner := slices.Index(results, nil)
	for i, err := range results {
		if _, stale := errors.AsType[*StaleError](err); stale == (i == winner) {
			t.Errorf("writer %d: %v", i, err)
		}
	}
	if got := load(t, ws, "f").Data[:1]; got != strconv.Itoa(winner) {
		t.Errorf("writer %d won, but the file is from %s", winner, got)
	}
	wantNames(t, ws, "f")
}
