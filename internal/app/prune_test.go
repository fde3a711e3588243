package app

import (
	"errors"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (m *machine) prune(a *App) view.Pruning {
	m.Helper()
	plan, err := a.PlanPrune(m.Context(), time.Now())
	m.check(err)
	removed, err := plan.Apply(m.Context(), "user")
	m.check(err)
	return removed
}

func TestAWorkTreeIsNotRemovedFromAnotherCheckout(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	m.write("api/main.go", "package main\n")
	m.git("init", "-q")
	m.git("add", ".")
	m.git("commit", "-qm", "start")
	m.git("worktree", "add", "-q", "../feature")
	api, feature := m.open("api"), m.open("feature")
	id := m.start(api, "totals").State.ID
	head := threadtest.Must(api.Threads.Stop(ctx, id, "user"))
	m.check(threadtest.Must(api.repo(ctx)).Ensure(ctx, id, "coder"))
	m.write("api/.rota/worktrees/"+id+"/coder/by-hand.go", "package main\n")

	m.has(m.prune(feature).String(), "keep "+id, "another checkout")
	// Showing a closed thread also removes the work trees that seem to hold nothing.
	head.State.Isolated = true
	threadtest.Must(feature.Candidates(ctx, &head.State))
	m.has(m.prune(api).String(), "keep "+id, "unmerged work")
}

// session makes one that nobody holds, and returns its id and its transcript.
func (m *machine) session(a *App) (string, bus.Topic) {
	ctx := m.Context()
	worker := threadtest.Must(a.Threads.Attend(ctx))
	defer worker.Close()
	spec := threads.Spec{Subject: "s", Text: "private", Solo: true, Worker: worker.ID, Agents: threadtest.Agents("script", "a")}
	id := threadtest.Must(a.Threads.Create(ctx, "user", spec)).State.ID
	transcript := bus.Session(a.Threads.Project().ID, id)
	threadtest.Must(a.Conn.Append(ctx, transcript, 0, struct{}{}))
	threadtest.Must(worker.Leave(ctx, id))
	return id, transcript
}

func TestPruneFinishesADeletionThatWasCutShort(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	a := m.open("api")
	id, transcript := m.session(a)
	m.check(a.Threads.Erase(ctx, id, "user"))

	m.has(m.prune(a).String(), "remove session "+id)
	if _, err := a.Conn.Last(ctx, transcript); !errors.Is(err, bus.ErrNotFound) {
		t.Errorf("the transcript is still there: %v", err)
	}
	m.has(m.prune(a).String(), "nothing to remove")
}

func TestASessionThatIsTakenUpDuringAPruneIsKept(t *testing.T) {
	m, ctx := newMachine(t), t.Context()
	a := m.open("api")
	id, transcript := m.session(a)
	plan := threadtest.Must(a.PlanPrune(ctx, time.Now()))
	threadtest.Must(a.Threads.Prompt(ctx, id, "user", threads.Prompt{Worker: "another", Text: "go on"}))

	m.refused(plan.remove(ctx, "user"), id+" has been used since")
	_, err := a.Conn.Last(ctx, transcript)
	m.check(err)
}
