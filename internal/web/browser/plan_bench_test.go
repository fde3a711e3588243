package browser

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/plans/planfile"
	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// runningPlan stores a plan of which so many tasks have landed, each with a thread, and up to three are running.
// It reports straight to the hub, since a work tree for each task would take long.
func (p *project) runningPlan(size, landed int) (id string) {
	ctx := p.Context()
	p.rota("plan", "list")
	conn := threadtest.Must(hub.Home(p.home).Connect(ctx, false))
	p.Cleanup(conn.Close)
	client := plans.Client{Conn: conn, Threads: threads.NewClient(conn, threads.Project{ID: projects.StoredID(p.root), Name: "shop"})}
	worker := threadtest.Must(client.Threads.Attend(ctx))
	p.Cleanup(worker.Close)

	agents := []threads.Agent{{Speaker: threads.Speaker{Name: "coder"}, Runner: "script", Approval: approval.FullAuto}}
	spec := plans.Spec{Title: fmt.Sprint("A plan of ", size), Into: "night", Parallel: 3, Team: plans.Team{Agents: agents, Rounds: 1}}
	for i := range size {
		task := planfile.Task{ID: fmt.Sprint("T", i), Title: fmt.Sprintf("Add part %d of the shop's checkout", i), Text: "Write it, and test it."}
		for _, need := range slices.Compact([]int{i - 3 - i%4, i - 9}) {
			if need >= 0 {
				task.Needs = append(task.Needs, fmt.Sprint("T", need))
			}
		}
		spec.Tasks = append(spec.Tasks, task)
	}
	id = "p" + names.NewID(7)
	holder := threadtest.Must(client.Take(ctx, threadtest.Must(client.Create(ctx, id, worker.ID, spec, threads.Limits{})), plans.Sighting{Tip: "start"}))
	state := threadtest.Must(client.Load(ctx, id))
	open := func(task plans.Task) {
		threadtest.Must(client.Threads.Create(ctx, names.User, threads.Spec{
			ID: task.Thread(), Subject: task.Spec.Title, Text: task.Spec.Text, Agents: agents, Isolate: true, Worker: worker.ID,
			Task: &threads.Task{Plan: id, ID: task.ID, Commit: "start"},
		}))
	}
	for state.Counts[plans.Landed] < landed {
		switch batch := state.Batch; {
		case batch != nil && batch.Step == plans.Build:
			p.must(holder.Built(ctx, *batch, plans.Built{Base: state.Tip, Candidates: []plans.Commit{{Task: batch.Tasks[0], ID: names.NewID(20)}}}))
		case batch != nil:
			p.must(holder.Moved(ctx, *batch, true))
		case len(state.Landable()) > 0:
			p.must(holder.Begin(ctx, state.Batches))
		default:
			task := state.InStatus(plans.Running)[0]
			open(task)
			threadtest.Must(client.Threads.Stop(ctx, task.Thread(), names.User))
			p.must(holder.Ended(ctx, task.Progress, plans.End{Outcome: plans.Finished, Work: &plans.Work{Commit: "work"}}))
		}
		p.must(client.CatchUp(ctx, state, nil))
	}
	for _, task := range state.InStatus(plans.Running) {
		open(task)
	}
	return id
}

// timeToUpdate returns the median milliseconds in which the tab fetches its page again and patches it.
func (b *tab) timeToUpdate(path string) float64 {
	b.Helper()
	b.visit(path)
	return value[float64](b, `import("/assets/refresh.js").then(async ({ hooks, refresh }) => {
		const times = [];
		while (times.length < 21) {
			await new Promise((done) => setTimeout(done, 150));
			const start = performance.now();
			await new Promise((done) => { hooks.ended = done; refresh(); });
			times.push(performance.now() - start);
		}
		return times.sort((a, b) => a - b)[10];
	})`)
}

// BenchmarkGoalOpenPlan opens a running plan of 10 tasks and one of 500 in turn. Of each, four in five have landed or are running.
func BenchmarkGoalOpenPlan(b *testing.B) {
	p := newProject(b, nil, nil)
	small, large := "/plans/"+p.runningPlan(10, 5), "/plans/"+p.runningPlan(500, 397)
	tab := p.open(p.serve("up").address)
	const card, node = "#column-active .task-card", ".node"
	tab.timeToOpen(opening{small, card})
	first := tab.timeToOpen(opening{large, card})
	ms := tab.medianOpenings(b, opening{small, card}, opening{large, card}, opening{small + "/graph", node}, opening{large + "/graph", node})
	goals.Goal{Work: "Opening the board of a plan of 500 tasks", Beside: "of 10", Unit: "ms", Own: ms[1], Other: ms[0], Most: 2}.Record(b)
	goals.Goal{Work: "Opening its graph", Beside: "of 10", Unit: "ms", Own: ms[3], Other: ms[2], Most: 2}.Record(b)
	b.ReportMetric(first, "ms/first-500")
	b.ReportMetric(tab.timeToUpdate(small), "ms/update-10")
	b.ReportMetric(tab.timeToUpdate(large), "ms/update-500")
	tab.audit("plan-500")
	tab.visit(large + "/graph")
	tab.audit("plan-500-graph")
}
