package main

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/notify"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// recordEvents is a notify command.
const recordEvents = `cat >> "$OUT/events"`

// gatedAgent answers once the file go is there.
const gatedAgent = `agents:
  slow:
    runner: script
    approval: read_only
    command: [sh, -c, 'until [ -e $OUT/go ]; do sleep 0.05; done; echo "finished, with $FROM_SHELL"']
`

type detached struct {
	ID, Kind, Log string
	PID           int
}

func decoded[T any](w *world, text string) (value T) {
	w.Helper()
	w.check(json.Unmarshal([]byte(text), &value))
	return value
}

func (w *world) detach(args ...string) detached {
	w.Helper()
	return decoded[detached](w, w.rota(append(args, "--detach", "--json")...))
}

func (w *world) untilGone(pid int) {
	w.Helper()
	w.until("the run's process has ended", func() bool { return gone(pid) })
}

func (w *world) release() { testenv.WriteFile(w.T, filepath.Join(w.dir, "go"), "") }

func (w *world) notified() (events []notify.Event) {
	w.Helper()
	for line := range strings.Lines(w.read("events")) {
		if strings.HasSuffix(line, "\n") {
			events = append(events, decoded[notify.Event](w, line))
		}
	}
	return events
}

// wantEvents takes each event as "EVENT STATUS REASON".
func (w *world) wantEvents(want ...string) {
	w.Helper()
	var got []string
	for _, e := range w.notified() {
		got = append(got, strings.TrimSpace(e.Event+" "+e.Status+" "+e.Reason))
	}
	if !slices.Equal(got, want) {
		w.Errorf("notified %q, want %q", got, want)
	}
}

func (w *world) bash(script string) *process {
	p := w.command()
	p.Path = "/bin/bash"
	p.Args = []string{"bash", "-c", script}
	return p
}

func TestADetachedPlanOutlivesItsTerminalAndNotifies(t *testing.T) {
	w := newWorld(t, map[string]string{"BACKLOG.md": "- [ ] T1 Add the refund model\n- [ ] T2 Add the endpoint\n  It takes JSON.\n"})
	closed := make(chan struct{})
	model := w.serve(func(r fakemodel.Request) fakemodel.Reply {
		select {
		case <-closed:
		case <-r.Done:
		}
		if strings.Contains(r.Text(), "It takes JSON") {
			return scripted("* call write_file {\"path\": \"endpoint\", \"content\": \"text\"}\n* say DONE")(r)
		}
		return scripted("* call run_shell {\"command\": \"touch model\"}\n* say DONE")(r)
	})
	// The shell stays, as a user's does, so closing the terminal hangs up on all that is still in its session.
	c := w.startOnTerminal(w.bash(`rota plan run BACKLOG.md -a coder=native:gpt-4o --rounds 1 --max-cost 5 --max-tokens 1000000 --into night --detach --notify '` + recordEvents + `'; echo "exit $?"; sleep 600`))
	c.expect("To pause it: rota plan pause", "exit 0")
	id := group(`(?m)^(p\w+)\r$`, c.out.String())
	w.check(c.tty.Close())
	c.exits(-1)
	close(closed)

	w.until("the approval is notified", func() bool { return len(w.notified()) > 0 })
	asked := w.notified()[0]
	if asked.ID != id || !strings.Contains(asked.Summary, "coder asks to use run_shell: touch model") {
		t.Errorf("plan %s: %+v", id, asked)
	}
	w.killHub()
	running := decoded[view.Plan](w, w.rota("plan", "show", id, "--json"))
	if running.Status != view.PlanRunning || running.Run.PID == 0 {
		t.Fatalf("%+v, %+v", running, running.Run)
	}
	w.until("the request is open again", func() bool { return strings.Contains(w.rota("approvals"), asked.Request) })
	w.rota("approve", asked.Request)
	w.untilGone(running.Run.PID)
	w.rota("plan", "run", "--resume", id)
	w.wantEvents("needs_user running approval", "ended done")

	plan := decoded[view.Plan](w, w.rota("plan", "show", id, "--json"))
	if plan.Status != view.PlanDone || plan.Limits.Cost == 0 || plan.Tasks[1].Commit == "" {
		t.Errorf("%+v", plan)
	}
	// The fake model counts 110 tokens for each call.
	totals := decoded[view.Report](w, w.rota("report", "--json")).Totals
	for _, spent := range []threads.Usage{totals.Usage, totals.Agents[0].Usage} {
		if spent.Tokens() != plan.Limits.Tokens || spent.Tokens() != int64(110*len(model.Requests())) || math.Abs(spent.KnownCost()-plan.Limits.Cost) > 1e-9 {
			t.Errorf("the report has %+v, and the budget %+v, for %d calls", spent, plan.Limits, len(model.Requests()))
		}
	}
}

func TestADetachedRunHoldsNothingOfItsCaller(t *testing.T) {
	w := newWorld(t, map[string]string{"settings.yaml": gatedAgent})
	// Each pipe, also the one on descriptor 7, keeps the shell waiting for as long as the run has it.
	id := strings.TrimSpace(w.bash(`set -e -o pipefail; export FROM_SHELL=its-variables
id=$({ echo slow; sleep 0.2; echo input; } | rota run --detach --rounds 1 --config <(cat settings.yaml) task 7>&1 2> >(cat > "$OUT/said") | cat)
echo "$id"`).start().exits(0))
	w.until("the advice is there", func() bool { return strings.Contains(w.read("said"), "rota attach "+id) })
	run := w.thread(w.rota("thread", "show", id, "--json")).Run
	w.check(syscall.Kill(run.PID, syscall.SIGHUP))
	w.killHub()
	w.release()
	w.untilGone(run.PID)

	turns := said(w.latest())
	if len(turns) != 2 || !strings.Contains(turns[0], "slow\ninput") || turns[1] != "slow: finished, with its-variables" {
		t.Errorf("%q", turns)
	}
	log, err := os.ReadFile(run.Log)
	info, statErr := os.Stat(run.Log)
	w.check(errors.Join(err, statErr))
	if info.Mode().Perm() != 0o600 || !strings.Contains(string(log), "ran its 1 round") {
		t.Errorf("the log, with mode %v: %s", info.Mode(), log)
	}
	resume := w.start("run", "--resume", id, "--rounds", "1")
	if resume.exits(2); !strings.Contains(resume.err.String(), "give it again with --config") {
		t.Error(&resume.err)
	}
}

func TestPauseAndStopEndADetachedRun(t *testing.T) {
	for _, c := range []struct{ start, steer, event string }{
		{start: "run task", steer: "thread pause", event: "ended paused user"},
		{start: "run task", steer: "thread stop", event: "ended stopped cancelled"},
		{start: "run --branch work task", steer: "plan pause", event: "ended paused user"},
		{start: "plan run BACKLOG.md", steer: "plan stop", event: "ended stopped cancelled"},
	} {
		t.Run(c.steer, func(t *testing.T) {
			settings := strings.Replace(blockingAgent, "read_only", "auto_edit", 1) + "notify: " + recordEvents + "\n"
			w := newWorld(t, map[string]string{".rota/config.yaml": settings, "BACKLOG.md": "- [ ] Work\n"})
			run := w.detach(strings.Fields(c.start)...)
			child := w.pid("child")
			w.rota(append(strings.Fields(c.steer), run.ID)...)
			w.untilGone(run.PID)
			if w.wantEvents(c.event); !gone(child) {
				t.Error("the agent is still running")
			}
		})
	}
}

func TestStatusTellsOfADeadRunAtOnce(t *testing.T) {
	for start, resume := range map[string]string{"run task": "rota run", "plan run BACKLOG.md": "rota plan run"} {
		t.Run(start, func(t *testing.T) {
			settings := strings.NewReplacer("read_only", "auto_edit", `echo "attempt`, `touch made; echo DONE; : "attempt`).Replace(blockingAgent)
			w := newWorld(t, map[string]string{".rota/config.yaml": settings, "BACKLOG.md": "- [ ] Work\n"})
			run := w.detach(append(strings.Fields(start), "--rounds", "1", "--notify", recordEvents)...)
			child := w.pid("child")
			w.check(syscall.Kill(run.PID, syscall.SIGKILL))
			w.untilGone(run.PID)
			w.untilGone(child)

			resume += " --resume " + run.ID + " --detach"
			status := decoded[view.Status](w, w.rota("status", "--json"))
			if len(status.Needs) != 1 || status.Needs[0].Command != resume || !status.Needs[0].Run.Died || status.Threads.Open+len(status.Plans) > 0 {
				t.Fatalf("%+v", status)
			}
			for _, shown := range []string{w.rota("status"), w.rota(run.Kind, "show", run.ID)} {
				if !strings.Contains(shown, "its run has died") || !strings.Contains(shown, resume) || !strings.Contains(shown, run.Log) {
					t.Error(shown)
				}
			}
			if list := w.rota(run.Kind, "list"); !strings.Contains(list, "paused (interrupted)") {
				t.Error(list)
			}

			w.untilGone(w.detach(strings.Fields(resume)[1:]...).PID)
			// A plan leaves its branch to be merged.
			needs := slices.DeleteFunc(decoded[view.Status](w, w.rota("status", "--json")).Needs, func(n view.Need) bool { return n.Branch != "" })
			if events := w.notified(); len(events) != 1 || *events[0].ExitCode != 0 || len(needs) > 0 {
				t.Errorf("%+v\n%s", events, w.rota("status"))
			}
		})
	}
}

func TestADetachedRunSaysThatItsHubWasStopped(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
	run := w.detach("run", "task", "--notify", recordEvents)
	w.pid("child")
	w.rota("hub", "stop")
	w.untilGone(run.PID)
	w.wantEvents("ended paused interrupted")
	if status := w.rota("status"); !strings.Contains(status, "its run has ended: the hub was stopped\n    rota run --resume "+run.ID+" --detach") || !strings.Contains(w.read("events"), "the hub was stopped") {
		t.Error(status, w.read("events"))
	}
}

func TestADetachedRunOutlivesItsProgramFile(t *testing.T) {
	if _, err := os.Stat("/proc/self/exe"); err != nil {
		t.Skip("only Linux can run a program whose file is gone")
	}
	w := newWorld(t, map[string]string{".rota/config.yaml": gatedAgent})
	w.bash(`cp "$(command -v rota)" "$OUT/rota" && "$OUT/rota" run --detach --rounds 1 task && rm "$OUT/rota"`).start().exits(0)
	pid := w.latest().Run.PID
	w.killHub()
	w.release()
	w.untilGone(pid)
	if thread := w.latest(); thread.Reason != "rounds" {
		t.Errorf("%+v, %+v", thread, thread.Run)
	}
}

func TestAnInterruptedDetachLeavesNothingRunning(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			// The server never answers, so the run is still starting when the signal comes.
			w := newWorld(t, map[string]string{".mcp.json": `{"mcpServers": {"mute": {"command": "sh", "args": ["-c", "echo $$ > $OUT/server; exec sleep 600"]}}}`})
			model := w.serve(scripted(""))
			run := w.start("run", "--detach", "-a", "native:gpt-4o", "--notify", recordEvents, "task")
			server := w.pid("server")
			w.check(run.Process.Signal(signal))
			// This also waits for the detached process, which has the same stdout.
			id := run.exits(map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1}[signal])
			w.untilGone(server)
			if list := w.rota("thread", "list"); id != "" || strings.Contains(list, "open") || len(model.Requests()) > 0 {
				t.Errorf("printed %q, with %d model calls: %s", id, len(model.Requests()), list)
			}
			w.wantEvents()
		})
	}
}

func TestOnlyCtrlCEndsARunWithoutAnEvent(t *testing.T) {
	for signal, want := range map[syscall.Signal][]string{syscall.SIGINT: nil, syscall.SIGTERM: {"ended paused interrupted"}} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
			run := w.start("run", "--notify", recordEvents, "task")
			w.pid("child")
			w.check(run.Process.Signal(signal))
			run.exits(130)
			w.wantEvents(want...)
		})
	}
}

func TestADetachedRunOutlastsALongOutage(t *testing.T) {
	if os.Getenv("ROTA_TEST_LONG") != "1" {
		t.Skip("it takes a minute: set ROTA_TEST_LONG=1")
	}
	for _, start := range []string{"run task", "plan run BACKLOG.md"} {
		t.Run(start, func(t *testing.T) {
			settings := strings.NewReplacer("read_only", "auto_edit", "'until", "'touch made $OUT/began; until", `echo "finished`, `echo DONE; : "`).Replace(gatedAgent)
			w := newWorld(t, map[string]string{".rota/config.yaml": settings, "BACKLOG.md": "- [ ] Work\n"})
			run := w.detach(append(strings.Fields(start), "--rounds", "1", "--notify", recordEvents)...)
			w.until("the turn has begun", func() bool { return paths.Exists(filepath.Join(w.dir, "began")) })
			w.loseHubUntilGivenUp(run)
			w.untilGone(run.PID)
			if events := w.notified(); len(events) != 1 || *events[0].ExitCode != 0 {
				log, _ := os.ReadFile(run.Log)
				t.Errorf("%+v\n%s", events, log)
			}
		})
	}
}

func TestAnOutageDoesNotProlongTheTimeForQuotas(t *testing.T) {
	if os.Getenv("ROTA_TEST_LONG") != "1" {
		t.Skip("it takes a minute: set ROTA_TEST_LONG=1")
	}
	w := newWorld(t, map[string]string{".rota/config.yaml": gatedAgent})
	run := w.detach("run", "task", "--wait-for-quota", "5s", "--notify", recordEvents)
	w.loseHubUntilGivenUp(run)
	w.untilGone(run.PID)
	if w.wantEvents("ended paused interrupted"); !strings.Contains(w.rota("status"), "until the time of --wait-for-quota was over") {
		t.Error(w.rota("status"))
	}
}

// loseHubUntilGivenUp freezes the hub for longer than a connection waits, and lets the agent answer meanwhile.
func (w *world) loseHubUntilGivenUp(run detached) {
	w.check(syscall.Kill(w.pid("state/hub.pid"), syscall.SIGSTOP))
	w.release()
	w.until("the run has given its connection up", func() bool {
		log, _ := os.ReadFile(run.Log)
		return strings.Contains(string(log), "the run waits for the bus")
	})
	w.killHub()
}

func TestNoClockRunsWhileADetachedRunWaitsForAnApproval(t *testing.T) {
	if os.Getenv("ROTA_TEST_LONG") != "1" {
		t.Skip("it has to wait: set ROTA_TEST_LONG=1")
	}
	for _, start := range []string{"run task", "plan run BACKLOG.md"} {
		t.Run(start, func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": "timeout: 10s\nidle_timeout: 10s\n", "BACKLOG.md": "- [ ] Work\n"})
			w.serve(scripted("* call run_shell {\"command\": \"touch made\"}\n* say DONE"))
			run := w.detach(append(strings.Fields(start), "-a", "native:gpt-4o", "--rounds", "1", "--timeout", "10s", "--notify", recordEvents)...)
			w.until("the approval is notified", func() bool { return len(w.notified()) > 0 })
			time.Sleep(12 * time.Second)
			w.rota("approve", w.notified()[0].Request)
			w.untilGone(run.PID)
			if events := w.notified(); len(events) != 2 || *events[1].ExitCode != 0 {
				t.Errorf("%+v", events)
			}
		})
	}
}
