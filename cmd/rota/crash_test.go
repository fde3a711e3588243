package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The coder's second call blocks, with a child of its own, until the file $OUT/go exists.
const crashScript = `
coder call run_shell {"command": "echo first >> $OUT/effects"}
coder say one
coder call run_shell {"command": "echo second >> $OUT/effects; sleep 600 & echo $! > $OUT/child; until [ -e $OUT/go ]; do sleep 0.05; done; echo finished"}
coder echo
reviewer say two
reviewer say four
`

var crashRun = []string{"run", "-a", "coder=native:gpt-4o", "-a", "reviewer=native:claude-x", "--approval", "coder=full_auto", "--no-verdict", "--rounds", "2", "--json", "task"}

func TestKillingInMidThreadLosesAndRepeatsNothing(t *testing.T) {
	for _, victims := range []string{"run", "hub", "hub and run"} {
		t.Run(victims, func(t *testing.T) {
			w := newWorld(t, nil)
			w.serve(scripted(crashScript))
			run := w.start(crashRun...)
			child := w.pid("child")

			if strings.Contains(victims, "hub") {
				w.killHub()
			}
			outcome := "finished"
			if strings.Contains(victims, "run") {
				w.check(run.Process.Kill())
				run.exits(-1)
				w.until("the child is gone", func() bool { return gone(child) })
				run, outcome = w.start("run", "--resume", "--json"), "interrupted"
			}
			w.check(os.WriteFile(filepath.Join(w.dir, "go"), nil, 0o644))

			turns := said(w.thread(run.exits(0)))
			if len(turns) == 5 && strings.Contains(turns[3], outcome) {
				turns[3] = outcome
			}
			if diff := cmp.Diff([]string{"user: task", "coder: one", "reviewer: two", outcome, "reviewer: four"}, turns); diff != "" {
				t.Error(diff)
			}
			if effects := w.read("effects"); effects != "first\nsecond\n" || !gone(child) {
				t.Errorf("effects %q, child gone: %v", effects, gone(child))
			}
		})
	}
}

const blockingAgent = `agents:
  slow:
    runner: script
    approval: read_only # or a frozen run would keep its hold on the checkout
    command: [sh, -c, 'if [ ! -e $OUT/child ]; then sleep 600 & echo $! > $OUT/child; wait; fi; echo "attempt $ROTA_ATTEMPT"']
`

func TestASignalStopsTheChildrenAndPausesTheThread(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
			run := w.start("run", "--rounds", "1", "--json", "task")
			child := w.pid("child")
			w.start("run", "--resume").exits(4)

			w.check(run.Process.Signal(signal))
			thread := w.thread(run.exits(130))
			if thread.Status != "paused" || thread.Reason != "interrupted" || !gone(child) || !strings.Contains(run.err.String(), "rota run --resume "+thread.ID) {
				t.Fatalf("%+v, child gone: %v\n%s", thread, gone(child), &run.err)
			}
			if diff := cmp.Diff([]string{"user: task", "slow: attempt 1"}, said(w.thread(w.rota("run", "--resume", thread.ID, "--json")))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAnotherCommandCanEndARun(t *testing.T) {
	for command, code := range map[string]int{"thread pause": 3, "thread stop": 130, "thread resolve": 0, "hub stop": 1} {
		t.Run(command, func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
			run := w.start("run", "task")
			child := w.pid("child")
			if args := strings.Fields(command); args[0] == "thread" {
				w.rota(append(args, w.latest().ID)...)
			} else {
				w.rota(args...)
			}
			if run.exits(code); !gone(child) {
				t.Error("the child is still running")
			}
			if command == "hub stop" {
				w.start("hub", "status").exits(1)
			}
		})
	}
}

func TestAFrozenRunIsReplacedAndItsLateReplyRefused(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
	frozen := w.start("run", "--rounds", "1", "task")
	child := w.pid("child")
	w.check(frozen.Process.Signal(syscall.SIGSTOP))
	w.check(syscall.Kill(child, syscall.SIGKILL))
	w.rota("run", "--resume")
	w.check(frozen.Process.Signal(syscall.SIGCONT))
	frozen.exits(4)
	if turns := said(w.latest()); len(turns) != 2 {
		t.Error(turns)
	}
}

func TestTwoRunsWithTheSameNamesKeepTheirOwnTurns(t *testing.T) {
	// Each turn waits until the other run has reached it too.
	const agent = `{runner: script, approval: read_only, command: [sh, -c, 'touch $OUT/$ME$ROTA_TURN; until [ -e $OUT/x$ROTA_TURN -a -e $OUT/y$ROTA_TURN ]; do sleep 0.02; done; echo $ME']}`
	w := newWorld(t, map[string]string{".rota/config.yaml": "agents: {a: " + agent + ", b: " + agent + "}"})
	runs := map[string]*process{}
	for _, me := range []string{"x", "y"} {
		run := w.command("run", "--rounds", "2", "--json", me)
		run.Env = append([]string{"ME=" + me}, run.Env...)
		runs[me] = run.start()
	}
	for me, run := range runs {
		if diff := cmp.Diff([]string{"user: " + me, "a: " + me, "b: " + me, "a: " + me, "b: " + me}, said(w.thread(run.exits(0)))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPostersFromAColdStartShareOneHub(t *testing.T) {
	w := newWorld(t, nil)
	id := w.rota("thread", "new", "--subject", "s", "opening")
	w.rota("hub", "stop")
	var posters []*process
	for i := range 32 {
		posters = append(posters, w.start("post", id, "--as", fmt.Sprint("p", i), fmt.Sprint("text ", i)))
	}
	for _, p := range posters {
		p.exits(0)
	}
	distinct := map[string]bool{}
	turns := said(w.latest())
	for _, turn := range turns {
		distinct[turn] = true
	}
	if starts := strings.Count(w.read("state/hub.log"), "msg=ready"); len(turns) != 33 || len(distinct) != 33 || starts != 2 {
		t.Errorf("%d turns, %d distinct, %d hubs started in all", len(turns), len(distinct), starts)
	}
}
