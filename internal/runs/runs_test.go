package runs

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAProcessThatWasReplacedLeavesTheRecordAlone(t *testing.T) {
	store := In(t.TempDir(), "project")
	frozen, err := store.Begin("run", "frozen", true)
	if err != nil {
		t.Fatal(err)
	}
	later, err := store.Begin("run", "later", false)
	if err != nil {
		t.Fatal(err)
	}
	if err := frozen.End("it was frozen"); err != nil {
		t.Fatal(err)
	}
	if err := later.NotifyFailed("why"); err != nil {
		t.Fatal(err)
	}
	want := Process{Worker: "later", PID: os.Getpid(), NotifyError: "why", Serving: true}
	if got := store.Process("run"); got != want {
		t.Errorf("%+v", got)
	}
	// The system does this to a process that is killed.
	_ = later.locked.Close()
	if got := store.Process("run"); !got.Died() {
		t.Errorf("%+v", got)
	}
}

func TestAnIDCannotLeadOutOfTheStore(t *testing.T) {
	home := t.TempDir()
	store := In(home, "project")
	if err := store.Save("kept", Options{NoMCP: true}); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"", ".", "..", "../..", "x/../kept"} {
		if err := store.Remove(id); err != nil || store.Has(id) {
			t.Errorf("%q: %v", id, err)
		}
	}
	if _, err := os.Stat(filepath.Join(home, "runs", "project", "kept", optionsFile)); err != nil {
		t.Error(err)
	}
}
