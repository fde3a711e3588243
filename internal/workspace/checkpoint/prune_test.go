package checkpoint

import (
	"strings"
	"testing"
	"time"
)

func TestPruneKeepsWhatLaterStepsNeed(t *testing.T) {
	f := newFixture(t, project)
	f.step("echo early >a; echo early-only >c")
	f.step("rm c")
	between, want := time.Now(), f.tree()
	f.step("echo late >a; rm b")
	running := f.begin(Label{Session: "running"})
	_, err := f.Prune(t.Context(), between)
	f.fails(err, ErrRunning)
	f.must(running.End(t.Context()))

	removed, err := f.Prune(t.Context(), between)
	f.must(err)
	f.equal(removed, 2)
	contents := f.sh("git --git-dir=" + f.path("blobs.git") + " cat-file --batch-all-objects --batch")
	f.equal([]bool{strings.Contains(contents, "early-only"), strings.Contains(contents, "late")}, []bool{false, true})
	f.undo()
	f.equal(f.tree(), want)
	f.refuses(Selector{}, ErrNothingToUndo)

	f.step("echo again >src/deep/c")
	f.undo()
	f.equal(f.tree(), want)
}
