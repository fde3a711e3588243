package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/termtest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

// gatedAgents has a coder that writes a file once the test lets it, and a reviewer that says what the test has put in a file.
const gatedAgents = `
agents:
  coder:
    runner: script
    command: [sh, -c, 'cat >/dev/null; echo $$ >$OUT/coder; until [ -e $OUT/go ]; do sleep 0.05; done; echo work >work$ROTA_TASK.txt; printf "Written.\nDONE\n"']
  reviewer:
    runner: script
    approval: read_only
    command: [sh, -c, 'cat >/dev/null; echo "VERDICT: $(cat $OUT/verdict)"']
`

func newGatedWorld(t *testing.T, verdict string) *world {
	w := newWorld(t, map[string]string{".rota/config.yaml": gatedAgents, "PLAN.md": "- [ ] T1 First\n- [ ] T2 Second\n"})
	w.write("verdict", verdict)
	return w
}

// write writes a file beside the repository.
func (w *world) write(name, text string) { testenv.WriteFile(w.T, filepath.Join(w.dir, name), text) }

func (w *world) inOrder(text string, parts ...string) {
	w.Helper()
	if !termtest.InOrder(text, parts...) {
		w.Errorf("want %q in:\n%s", parts, text)
	}
}

func TestAttachEndsAsTheRunDoes(t *testing.T) {
	for name, c := range map[string]struct {
		run     []string
		verdict string
		code    int
		says    []string
	}{
		"thread":         {[]string{"run", "task"}, "approve", 0, []string{"Thread ", "coder (script)", "reviewer (script)", "Verified by review alone"}},
		"blocked thread": {[]string{"run", "task"}, "block", 5, []string{"a block by reviewer stands", "To continue: rota run --resume"}},
		"branch":         {[]string{"run", "--branch", "b", "task"}, "approve", 0, []string{"Thread ", "reviewer (script)", "Landed on b as"}},
		"blocked branch": {[]string{"run", "--branch", "b", "task"}, "block", 5, []string{"reviewer (script)", "Nothing has landed on b"}},
		"plan":           {[]string{"plan", "run", "PLAN.md"}, "approve", 0, []string{"T1 starts", "T1 has landed", "T2 starts", "T2 has landed"}},
		"failed plan":    {[]string{"plan", "run", "PLAN.md"}, "block", 3, []string{"T1 starts", "T1 has failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newGatedWorld(t, c.verdict)
			run := w.start(append(c.run, "--rounds", "1")...)
			w.pid("coder")
			live := w.start("attach")
			w.untilShown(&live.err, "the run that is under way")
			w.write("go", "")
			printed := run.exits(c.code)
			late := w.start("attach")
			for _, follower := range []*process{live, late} {
				if got := follower.exits(c.code); got != printed {
					t.Errorf("attach printed:\n%s\nthe run printed:\n%s", got, printed)
				}
				w.inOrder(follower.err.String(), c.says...)
			}
			w.inOrder(late.err.String(), "so this is the latest")
		})
	}
}

func TestAttachLooksAtTheFilesAndStoresNothing(t *testing.T) {
	w := newGatedWorld(t, "approve")
	w.write("go", "")
	streamed := w.rota("run", "--output-format", "stream-json", "task")
	id := w.latest().ID
	typesIn := func(stream string) (types []string) {
		for line := range strings.Lines(stream) {
			if kind := group(`"type":"(\w+)"`, line); kind != "token" {
				types = append(types, kind)
			}
		}
		return types
	}
	if got, want := typesIn(w.rota("attach", id[:5], "--output-format", "stream-json")), typesIn(streamed); strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("attach streamed %v, and the run %v", got, want)
	}

	w.write("shop/work.txt", "changed by hand\n")
	var thread view.Thread
	w.check(json.Unmarshal([]byte(w.start("attach", id, "--json").exits(3)), &thread))
	if thread.ID != id || thread.Verified {
		t.Errorf("%+v", thread)
	}
	w.write("shop/work.txt", "work\n")
	if thread := w.thread(w.rota("attach", id, "--json")); !thread.Verified {
		t.Errorf("the look was stored: %+v", thread)
	}
}

func TestAttachChoosesOneRunAndLeavesItGoing(t *testing.T) {
	w := newGatedWorld(t, "approve")
	none := w.start("attach")
	none.exits(2)
	w.inOrder(none.err.String(), "has had no run yet")

	thread := w.start("run", "the first task")
	w.pid("coder")
	id := w.latest().ID
	plan := w.start("plan", "run", "PLAN.md")
	w.untilShown(&plan.err, "T1 starts")
	several := w.start("attach")
	several.exits(2)
	w.inOrder(several.err.String(), "name one", id+"  the first task")
	w.inOrder(several.err.String(), group(`Plan (\w+):`, plan.err.String()))

	follower := w.start("attach", id)
	w.untilShown(&follower.err, "coder (script)")
	w.check(follower.Process.Signal(os.Interrupt))
	follower.exits(130)
	w.inOrder(follower.err.String(), "no longer following "+id)
	w.write("go", "")
	thread.exits(0)
	plan.exits(0)
}

func TestAttachDoesNotWaitForADeadWorker(t *testing.T) {
	w := newGatedWorld(t, "approve")
	run := w.start("run", "task")
	w.pid("coder")
	live := w.start("attach")
	w.untilShown(&live.err, "coder (script)")
	w.check(run.Process.Kill())
	for _, follower := range []*process{live, w.start("attach")} {
		follower.exits(130)
		w.inOrder(follower.err.String(), "its run has died", "To continue: rota run --resume")
	}
}

func TestAttachDoesNotWaitForAThreadThatNobodyServes(t *testing.T) {
	testenv.RequireLong(t)
	w := newGatedWorld(t, "approve")
	follower := w.start("attach", w.rota("thread", "new", "-a", "coder", "task"))
	follower.exits(3)
	w.inOrder(follower.err.String(), "No worker serves this thread", "To continue: rota run --resume")
}
