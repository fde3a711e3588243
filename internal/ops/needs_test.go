package ops_test

import (
	"testing"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (n night) causes() map[string]view.Cause {
	needs := threadtest.Must(n.Status.Needs(n.Context()))
	n.same("the status's list", threadtest.Must(n.Status.Overview(n.Context())).Needs, needs.Open)
	n.same("the report's list", threadtest.Must(n.Reports.Report(n.Context(), ops.ReportRequest{})).Needs, needs.Open)
	causes := map[string]view.Cause{}
	for _, need := range needs.Open {
		causes[need.Thread] = need.Cause
	}
	return causes
}

func (n night) fail(thread, kind string, remedy threads.Remedy) {
	n.Check(n.spend(thread, 1).FailWith(n.Context(), threads.FailedAttempt{Kind: kind, Message: "no", Remedy: remedy}))
}

func TestEachNeedHasItsCauseInEveryList(t *testing.T) {
	n := newNight(t)
	begin := func() string { return n.start(n.Client, names.User, 1) }
	stuck, blocked, failed, quota, cancelled := begin(), begin(), begin(), begin(), begin()
	n.turn(stuck, 1, "STUCK: no mail server")
	n.turn(blocked, 1, "Done.")
	n.turn(blocked, 1, "VERDICT: block")
	for id, remedy := range map[string]threads.Remedy{failed: threads.GiveUp, quota: threads.AwaitQuota} {
		n.turn(id, 1, "Done.")
		n.fail(id, map[string]string{failed: "auth", quota: "quota"}[id], remedy)
	}
	threadtest.Must(n.Client.Stop(n.Context(), cancelled, names.User))
	unserved := threadtest.Must(n.Client.Create(n.Context(), names.User, threads.Spec{Subject: "s", Text: "s", Agents: threadtest.Agents("claude", "coder")})).State.ID

	n.same("the causes", n.causes(), map[string]view.Cause{
		stuck: view.CauseStuck, blocked: view.CauseBlocked, failed: view.CauseFailed, quota: view.CauseOutOfQuota, unserved: view.CauseNoWorker,
	})
}

func TestWhatIsPutAsideComesBackWhenItHappensAgain(t *testing.T) {
	n := newNight(t)
	id := n.start(n.Client, names.User, 3)
	n.turn(id, 1, "Done.")
	n.fail(id, "auth", threads.GiveUp)
	key := threadtest.Must(n.Status.Needs(n.Context())).Open[0].Key

	n.Check(n.Status.PutAside(n.Context(), ops.AsideRequest{Key: key}))
	n.same("the list without it", len(n.causes()), 0)
	n.same("what is aside", threadtest.Must(n.Status.Overview(n.Context())).Aside[0].Thread, id)
	n.Check(n.Status.PutAside(n.Context(), ops.AsideRequest{Key: key, Back: true}))
	n.same("the list with it", len(n.causes()), 1)
	n.Check(n.Status.PutAside(n.Context(), ops.AsideRequest{Key: key}))

	threadtest.Must(n.Client.Resume(n.Context(), id, names.User, threads.Resumption{Worker: n.worker.ID}))
	n.fail(id, "auth", threads.GiveUp)
	n.same("after another failure", n.causes()[id], view.CauseFailed)
	n.Refused(n.Status.PutAside(n.Context(), ops.AsideRequest{Key: key}), "has changed since")
}

func TestARunThatDiesAgainIsNotLeftAside(t *testing.T) {
	n := newNight(t)
	spec := threads.Spec{Subject: "s", Text: "s", Agents: threadtest.Agents("claude", "coder"), Worker: names.NewID(16)}
	id := threadtest.Must(n.Client.Create(n.Context(), names.User, spec)).State.ID
	needs := threadtest.Must(n.Status.Needs(n.Context()))
	n.same("the needs of a dead run", len(needs.Open), 1)
	n.Check(n.Status.PutAside(n.Context(), ops.AsideRequest{Key: needs.Open[0].Key}))

	threadtest.Must(n.Client.Resume(n.Context(), id, names.User, threads.Resumption{Worker: names.NewID(16)}))
	n.same("the needs of the next", len(threadtest.Must(n.Status.Needs(n.Context())).Open), 1)
}
