package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != want {
		t.Errorf("the folder holds %v (%v), want %d entries", entries, err, want)
	}
}

func TestWriteReplacesContentAndMode(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, strings.Repeat("n", 255))
	for _, perm := range []fs.FileMode{0o666, 0o400, 0o600} {
		if err := Write(path, []byte(perm.String()), perm); err != nil {
			t.Fatal(err)
		}
		if data, _ := os.ReadFile(path); string(data) != perm.String() {
			t.Errorf("content is %q, want %q", data, perm)
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != perm {
			t.Errorf("stat gives %v, %v, want mode %v", info, err, perm)
		}
	}
	wantEntries(t, dir, 1)
}

func TestFailureNamesTheTargetAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	folder := filepath.Join(dir, "folder")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{folder, filepath.Join(dir, "missing", "file")} {
		for _, write := range []func(string, []byte, fs.FileMode) error{Write, Create} {
			err := write(path, []byte("x"), 0o600)
			if err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".tmp") {
				t.Errorf("writing %s gives %v", path, err)
			}
		}
	}
	wantEntries(t, dir, 1)
}

func TestCreateHasOneWinnerWhoseFileIsWhole(t *testing.T) {
	for name, create := range map[string]func(string, []byte, fs.FileMode) error{
		"with hard links": Create,
		"without": func(path string, data []byte, perm fs.FileMode) error {
			return publish(path, writing(data), perm, renameIfAbsent)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "file")
			content := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 1<<16) }
			errs, seen := make([]error, 16), make([][]byte, 16)
			var racers sync.WaitGroup
			for i := range errs {
				racers.Go(func() {
					errs[i] = create(path, content(i), 0o600)
					seen[i], _ = os.ReadFile(path)
				})
			}
			racers.Wait()
			var winners []int
			for i, err := range errs {
				if err == nil {
					winners = append(winners, i)
				} else if !errors.Is(err, fs.ErrExist) {
					t.Errorf("a loser got %v", err)
				}
			}
			if len(winners) != 1 {
				t.Fatalf("the winners are %v", winners)
			}
			for i, data := range seen {
				if !bytes.Equal(data, content(winners[0])) {
					t.Errorf("racer %d did not read the winner's file", i)
				}
			}
			wantEntries(t, dir, 1)
		})
	}
}
