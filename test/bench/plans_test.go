package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/threads"
)

// A backlog is a tracked Markdown plan of independent tasks, each of which adds a file.
type backlog struct {
	// The first of the size tasks are open, and the rest are ticked.
	open, size int
	// seconds is how long the agent takes, and check is the value of --until, if any.
	seconds int
	check   string
}

// run works through the backlog in a new repository, with the hub running. It returns the time, and the runs of the check in the queue.
func (p backlog) run(b *testing.B) (took time.Duration, queueChecks int) {
	shop := newLab(b).repository("shop")
	var source strings.Builder
	for i := range p.size {
		fmt.Fprintf(&source, "- [%s] T%d [P] Add part %[2]d\n", map[bool]string{true: " ", false: "x"}[i < p.open], i+1)
	}
	shop.write("BACKLOG.md", source.String())
	script := fmt.Sprintf("sleep %d; echo made >$ROTA_TASK.txt; echo Made it.; echo DONE", p.seconds)
	shop.write(".rota/config.yaml", "agents:\n  coder: {runner: script, command: [sh, -c, '"+script+"']}\n")
	shop.run("git", "config", "user.name", "User")
	shop.run("git", "config", "user.email", "user@example.com")
	shop.run("git", "add", ".")
	shop.run("git", "commit", "-qm", "Begin")
	shop.run("rota", "status")
	defer shop.run("rota", "hub", "stop")

	args := []string{"plan", "run", "BACKLOG.md", "-a", "coder", "--parallel", "4", "--into", "night", "--json"}
	if p.check != "" {
		args = append(args, "--until", p.check)
	}
	began := time.Now()
	output := shop.run("rota", args...)
	took = time.Since(began)

	var plan struct {
		QueueChecks int `json:"queue_checks"`
	}
	shop.check(json.Unmarshal([]byte(output), &plan))
	commits := shop.run("git", "rev-list", "--count", "HEAD..night")
	if commits != fmt.Sprint(p.open) || strings.Contains(shop.run("git", "show", "night:BACKLOG.md"), "[ ]") {
		b.Fatalf("%s commits of %d have landed, or a task is not ticked: %s", commits, p.open, output)
	}
	return took, plan.QueueChecks
}

// medianOf runs each backlog three times, in turn, and returns their median times in seconds.
func medianOf(b *testing.B, backlogs ...backlog) (seconds []float64) {
	times := make([][]time.Duration, len(backlogs))
	for b.Loop() {
		for range 3 {
			for i, p := range backlogs {
				took, _ := p.run(b)
				times[i] = append(times[i], took)
			}
		}
	}
	for _, of := range times {
		seconds = append(seconds, median(of).Seconds())
		b.Log(of)
	}
	return seconds
}

func BenchmarkGoalPlanThroughput(b *testing.B) {
	const ideal = 10
	took := medianOf(b, backlog{open: 40, size: 40, seconds: 1}, backlog{open: 40, size: 40, seconds: 1, check: "true"})
	goals.Goal{Work: "A plan of 40 one-second tasks, 4 at a time", Beside: "the ideal", Unit: "s", Own: took[0], Other: ideal, Most: 1.3}.Record(b)
	goals.Goal{Work: "The same with `--until true`", Beside: "the ideal", Unit: "s", Own: took[1], Other: ideal, Most: 1.3}.Record(b)
}

func BenchmarkGoalPlanBatching(b *testing.B) {
	var runs []int
	for b.Loop() {
		_, checks := backlog{open: 40, size: 40, seconds: 1, check: "sleep 2"}.run(b)
		runs = append(runs, checks)
	}
	goals.Goal{Work: "Landing those with a 2-second check", Beside: "the bound", Unit: "checks", Own: float64(slices.Max(runs)), Other: 15, Most: 1}.Record(b)
}

// BenchmarkGoalPlanSize does the same 40 tasks in sources of two sizes. Its agents answer at once.
func BenchmarkGoalPlanSize(b *testing.B) {
	const tasks = 40
	took := medianOf(b, backlog{open: tasks, size: 200}, backlog{open: tasks, size: 2000})
	goals.Goal{Work: "One of 40 instant tasks, in a source of 2,000", Beside: "of 200", Unit: "ms", Own: took[1] * 1000 / tasks, Other: took[0] * 1000 / tasks, Most: 1.1}.Record(b)
}

// BenchmarkGoalPlanScheduling takes whole plans through the real hub, with a holder that reports at once and touches no file.
func BenchmarkGoalPlanScheduling(b *testing.B) {
	h := newLab(b).repository("shop").hub()
	var contenders []contender
	for _, size := range []int{200, 2000} {
		contenders = append(contenders, contender{fmt.Sprint(size), func() time.Duration {
			began := time.Now()
			h.schedule(size)
			return time.Since(began) / time.Duration(size)
		}})
	}
	took := compare(b, contenders...)
	goals.Goal{Work: "Scheduling a task, in a plan of 2,000", Beside: "of 200", Unit: "ms", Own: took[1], Other: took[0], Most: 1.1}.Record(b)
}

// schedule stores a plan and lands all of it. Each task needs an earlier one, and every tenth names the same file.
func (h runningHub) schedule(size int) {
	ctx := h.Context()
	spec := plans.Spec{Title: "Plan", Into: "night", Parallel: 4, Team: plans.Team{Agents: []threads.Agent{{Runner: "script"}}, Rounds: 1}}
	for i := range size {
		task := planfile.Task{ID: fmt.Sprint("T", i), Title: "Add a part", Files: []string{fmt.Sprint("part", i%10)}}
		if i > 0 {
			task.Needs = []string{fmt.Sprint("T", i/2)}
		}
		spec.Tasks = append(spec.Tasks, task)
	}
	client := plans.Client{Conn: h.conn, Threads: h.client}
	root, err := client.Create(ctx, "p"+names.NewID(7), "bench", spec, threads.Limits{})
	h.check(err)
	holder, err := client.Take(ctx, root, plans.Sighting{Tip: "start"})
	h.check(err)
	state, err := client.Load(ctx, root.State.ID)
	h.check(err)
	for !state.Idle() {
		h.check(report(ctx, holder, state))
		h.check(client.CatchUp(ctx, state, nil))
	}
	if state.Counts[plans.Landed] != size {
		h.Fatalf("the plan has ended with %v", state.Counts)
	}
}

// report does the next thing that a plan waits for. The queue comes first, so each batch has one task.
func report(ctx context.Context, holder plans.Holder, state *plans.State) error {
	switch batch := state.Batch; {
	case batch != nil && batch.Step == plans.Build:
		commit := plans.Commit{Task: batch.Tasks[0], ID: batch.Tasks[0]}
		return holder.Built(ctx, *batch, plans.Built{Base: state.Tip, Candidates: []plans.Commit{commit}})
	case batch != nil:
		return holder.Moved(ctx, *batch, true)
	case len(state.Landable()) > 0:
		return holder.Begin(ctx, state.Batches)
	}
	return holder.Ended(ctx, state.InStatus(plans.Running)[0].Progress, plans.End{Outcome: plans.Finished, Work: &plans.Work{Commit: "work"}})
}
