package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// An allowance is used up at the first call, and refuses every call until it resets.
type allowance struct {
	outFor time.Duration

	mu       sync.Mutex
	reset    time.Time
	refusals int
}

// refuse answers as Claude's and ChatGPT's plans do, or reports false once the allowance has reset.
func (a *allowance) refuse() (fakemodel.Reply, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reset.IsZero() {
		a.reset = time.Now().Add(a.outFor).Truncate(time.Second)
	}
	if !time.Now().Before(a.reset) {
		return fakemodel.Reply{}, false
	}
	a.refusals++
	at := strconv.FormatInt(a.reset.Unix(), 10)
	header := http.Header{}
	header.Set("Retry-After", a.reset.UTC().Format(http.TimeFormat))
	header.Set("anthropic-ratelimit-unified-status", "rejected")
	header.Set("anthropic-ratelimit-unified-representative-claim", "five_hour")
	header.Set("anthropic-ratelimit-unified-reset", at)
	header.Set("x-codex-primary-used-percent", "100")
	header.Set("x-codex-primary-reset-at", at)
	return fakemodel.Reply{Fault: fakemodel.UsageLimit, Header: header}, true
}

func (a *allowance) before(answer step) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Reply {
		if refusal, refused := a.refuse(); refused {
			return refusal
		}
		return answer(r)
	}
}

func (a *allowance) state() (reset time.Time, refusals int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.reset, a.refusals
}

func (a *allowance) renew() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reset = time.Now()
}

func (a *allowance) expectOneRefusal(t *testing.T) {
	t.Helper()
	if _, got := a.state(); got != 1 {
		t.Errorf("%d calls were made before the reset, and only the first may be", got)
	}
}

func (w *world) plan(text string) (plan view.Plan) {
	w.Helper()
	w.check(json.Unmarshal([]byte(text), &plan))
	return plan
}

func TestARunSleepsThroughAQuotaAndTheDeathOfItsHub(t *testing.T) {
	w := newWorld(t, nil)
	quota := &allowance{outFor: 3 * time.Second}
	w.serve(quota.before(says("after the reset")))
	run := w.start("run", "-a", "a=native:gpt-x", "--rounds", "1", "--wait-for-quota", "1h", "--output-format", "stream-json", "task")
	w.untilShown(&run.out, `{"type":"wait","agent":"a","for":"quota"`)
	w.killHub()
	w.mustHave(run.exits(0), `"text":"after the reset"`)
	quota.expectOneRefusal(t)
}

func TestAResumedRunKeepsItsWaitAndCanGiveItUp(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "agents:\n  other: {runner: script, command: [echo, free]}"})
	quota := &allowance{outFor: 150 * time.Minute}
	w.serve(quota.before(says("with new credit")))
	first := w.start("run", "-a", "a=native:gpt-x", "--rounds", "1", "task")
	first.exits(3)
	id := w.latest().ID
	w.mustHave(first.err.String(), "rota run --resume "+id+" --wait-for-quota 3h")
	w.mustHave(w.rota("status"), "rota run --resume "+id+" --wait-for-quota 3h")

	waiting := w.start("run", "--resume", id, "--wait-for-quota", "3h")
	w.untilShown(&waiting.err, "a waits for its quota until")
	reset, _ := quota.state()
	if thread := w.latest(); thread.Status != threads.Open || thread.ResetsAt.Sub(reset).Abs() > time.Second || len(thread.Waits) != 1 {
		t.Errorf("it shows as %+v", thread)
	}
	// This would wait for the checkout if the sleeping turn had kept it locked.
	w.rota("run", "-a", "other", "--rounds", "1", "task")
	w.check(waiting.Process.Signal(syscall.SIGKILL))
	waiting.exits(-1)

	again := w.start("run", "--resume", id)
	w.untilShown(&again.err, "a waits for its quota until")
	w.rota("thread", "pause", id)
	again.exits(3)
	quota.expectOneRefusal(t)

	last := w.start("run", "--resume", id)
	w.untilShown(&last.err, "a waits for its quota until")
	quota.renew()
	w.rota("thread", "resume", id, "--wait-for-quota", "0")
	w.mustHave(last.exits(0), "with new credit")
}

const threeTasks = "- [ ] T1 [P] One\n- [ ] T2 [P] Two\n- [ ] T3 [P] Three\n"

func newPlanWorld(t *testing.T, settings string) *world {
	return newWorld(t, map[string]string{
		"BACKLOG.md": threeTasks,
		".rota/config.yaml": settings + `
agents:
  coder: {runner: script, command: [sh, -c, 'echo $ROTA_TASK > $ROTA_TASK.txt; echo $ROTA_TASK >> $OUT/coded; echo DONE']}
  reviewer: {runner: native, model: gpt-x}`,
	})
}

func TestAReviewersQuotaDoesNotHoldTheCoder(t *testing.T) {
	w := newPlanWorld(t, "")
	quota := &allowance{outFor: time.Hour}
	w.serve(quota.before(says("VERDICT: approve")))
	plan := w.plan(w.start("plan", "run", "BACKLOG.md", "--parallel", "1", "--json").exits(3))
	reset, _ := quota.state()
	if plan.Status != view.PlanPaused || plan.Reason != threads.ReasonQuota || plan.ResetsAt.Sub(reset).Abs() > time.Second {
		t.Errorf("the plan is %+v", plan.PlanSummary)
	}
	quota.expectOneRefusal(t)
	w.mustHave(w.rota("plan", "show"), "rota plan run --resume "+plan.ID+" --wait-for-quota 1h")

	quota.renew()
	w.rota("plan", "run", "--resume")
	if coded := w.read("coded"); coded != "T1\nT2\nT3\n" {
		t.Errorf("the coder has worked on %q", coded)
	}
}

func TestAPlanGoesOnByItselfAfterTheReset(t *testing.T) {
	w := newPlanWorld(t, "wait_for_quota: 1h")
	quota := &allowance{outFor: 2 * time.Second}
	w.serve(quota.before(says("VERDICT: approve")))
	run := w.start("plan", "run", "BACKLOG.md", "--parallel", "1")
	w.mustHave(run.exits(0), "3 landed")
	w.mustHave(run.err.String(), "T1 reviewer waits for its quota until")
	quota.expectOneRefusal(t)
}

func TestAPlansOutageIsWaitedOutAndSaysHowToWaitLonger(t *testing.T) {
	w := newPlanWorld(t, "")
	w.serve(fakemodel.Script(fails(fakemodel.Overloaded)))
	run := w.start("plan", "run", "BACKLOG.md", "--parallel", "1", "--retry-for", "1ms")
	w.mustHave(run.exits(3), "--retry-for 1h")
	if coded := w.read("coded"); coded != "T1\nT2\nT3\n" {
		t.Errorf("the coder has worked on %q", coded)
	}
}

func TestATaskThatWaitsForApprovalLeavesItsPlaceToTheNext(t *testing.T) {
	w := newWorld(t, map[string]string{"BACKLOG.md": "- [ ] T1 [P] Asks\n- [ ] T2 [P] Takes long\n"})
	var mu sync.Mutex
	var calls []string
	release := make(chan struct{})
	w.serve(func(r fakemodel.Request) fakemodel.Reply {
		task := group(`This is task (T\d)`, r.System+r.Text())
		mu.Lock()
		calls = append(calls, task)
		mu.Unlock()
		switch {
		case r.Last().Role == "tool":
			return fakemodel.Reply{Text: "DONE"}
		case task == "T1":
			return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "run_shell", Arguments: `{"command": "touch one.txt"}`}}}
		}
		select {
		case <-release:
		case <-r.Done:
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "write_file", Arguments: `{"path": "two.txt", "content": "2"}`}}}
	})
	called := func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(calls, " ")
	}
	run := w.start("plan", "run", "BACKLOG.md", "-a", "coder=native:gpt-x", "--approval", "auto_edit", "--parallel", "1", "--wait-approval", "--json")
	w.until("the second task works", func() bool { return called() == "T1 T2" })
	w.rota("approve", group(`"id":"(\w+)"`, w.rota("approvals", "--json")))
	w.until("the first waits for a place", func() bool {
		return w.plan(w.rota("plan", "show", "--json")).Tasks[0].WaitsFor == threads.ObstaclePlace
	})
	close(release)
	plan := w.plan(run.exits(0))
	if called() != "T1 T2 T2 T1" || slices.ContainsFunc(plan.Tasks, func(task view.Task) bool { return task.Status != plans.Landed }) {
		t.Errorf("the calls were for %s, and the tasks are %s", called(), fmt.Sprint(plan.Tasks))
	}
}
