package view_test

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

var (
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.Local)
	coder    = threads.Speaker{Project: "p", Name: "coder"}
	reviewer = threads.Speaker{Project: "p", Name: "reviewer"}
)

// atWork returns a thread in which the coder has been at its first turn for ten minutes.
func atWork(edit func(s *threads.State, g *threads.Grant)) threads.Record {
	s := threads.State{
		ID: "t", Root: "t", Projects: []threads.Project{{ID: "p", Name: "shop"}}, Policy: threads.RoundRobin, Created: noon.Add(-time.Hour),
		Status: threads.Open, Round: 1, Rounds: 2, Turns: 1, Granted: 1, Holder: threads.Holder{Worker: "w", Project: "p"},
		Members: []threads.Member{
			{Agent: threads.Agent{Speaker: coder, Runner: "claude", Approval: approval.AutoEdit}},
			{Agent: threads.Agent{Speaker: reviewer, Runner: "script", Approval: approval.ReadOnly}},
		},
		Grants: []threads.Grant{{ID: "t.1", Kind: threads.GrantTurn, Member: coder, Attempt: 1, Sees: 1, Worker: "w", Began: noon.Add(-10 * time.Minute)}},
	}
	edit(&s, &s.Grants[0])
	return threads.Record{Time: noon, State: s}
}

func waitingFor(what threads.Obstacle) func(*threads.State, *threads.Grant) {
	return func(_ *threads.State, g *threads.Grant) {
		g.WaitingSince, g.WaitingFor = noon.Add(-time.Minute), what
	}
}

func heldBack(what threads.Obstacle, until time.Time) func(*threads.State, *threads.Grant) {
	return func(s *threads.State, g *threads.Grant) {
		s.Waits = []threads.Wait{{For: what, Grant: threads.Grant{Kind: g.Kind, Member: g.Member}, Since: noon, Until: until}}
		s.Grants = nil
	}
}

func ended(status threads.Status, reason threads.Reason, more func(*threads.State)) func(*threads.State, *threads.Grant) {
	return func(s *threads.State, _ *threads.Grant) {
		s.Status, s.Reason, s.Grants, s.Members[0].Seen = status, reason, nil, 1
		if more != nil {
			more(s)
		}
	}
}

func asIs(*threads.State, *threads.Grant) {}

func unclaimed(s *threads.State, g *threads.Grant) { g.Worker, s.Holder = "", threads.Holder{} }

func checking(_ *threads.State, g *threads.Grant) {
	g.Kind, g.Member = threads.GrantCheck, threads.Speaker{Project: "p"}
}

func TestEachStateOfAThreadHasItsWords(t *testing.T) {
	later := noon.Add(3 * time.Hour)
	check := func(passed bool) func(*threads.State) {
		return func(s *threads.State) {
			s.Checks = []threads.Check{{Current: true, Passed: passed, Baseline: threads.FailedBefore}}
			s.Checkouts = []threads.Checkout{{Base: "a", Snapshot: "b"}}
		}
	}
	for _, tc := range []struct {
		edit  func(*threads.State, *threads.Grant)
		signs view.Signs
		state view.Phase
		text  string
	}{
		{edit: asIs, state: "working", text: "coder: working since 11:50"},
		{edit: asIs, signs: view.Signs{LastOutput: map[string]time.Time{"t.1": noon.Add(-time.Second)}}, state: "working", text: "coder: working since 11:50"},
		{edit: asIs, signs: view.Signs{LastOutput: map[string]time.Time{"t.1": noon.Add(-610 * time.Second)}}, state: "silent", text: "coder: silent for 10m"},
		{edit: checking, state: "checking", text: "running the check since 11:50"},
		{edit: waitingFor(threads.ObstacleApproval), state: "needs_approval", text: "coder: waiting for your approval since 11:59"},
		{edit: waitingFor(threads.ObstacleQuestion), state: "needs_answer", text: "coder: waiting for your answer to a question since 11:59"},
		{edit: waitingFor(threads.ObstacleCheckout), state: "awaits_checkout", text: "coder: waiting for the checkout since 11:59"},
		{edit: waitingFor("something new"), state: "waiting", text: "coder: waiting since 11:59"},
		{edit: heldBack(threads.ObstacleQuota, later), state: "awaits_quota", text: "coder: waiting for quota until 15:00"},
		{edit: heldBack(threads.ObstacleOutage, later), state: "outage", text: "coder: retrying after an outage at 15:00"},
		{edit: heldBack(threads.ObstaclePlace, time.Time{}), state: "awaits_place", text: "coder: waiting for another task to make room since 12:00"},
		{edit: func(_ *threads.State, g *threads.Grant) { g.NotBefore = noon.Add(2 * time.Second) }, state: "retrying", text: "coder: retrying after a failed attempt at 12:00:02"},
		{edit: unclaimed, state: "awaits_worker", text: "coder: waiting for a worker, as none serves it"},
		{edit: unclaimed, signs: view.Signs{Served: map[threads.Speaker]time.Time{coder: {}}}, state: "starting", text: "coder: starting"},
		{edit: unclaimed, signs: view.Signs{Served: map[threads.Speaker]time.Time{coder: later}}, state: "resting", text: "coder: resting until 15:00"},
		{edit: func(s *threads.State, _ *threads.Grant) { s.Members[0].Runner = threads.External }, state: "awaits_post", text: "coder: due to post since 11:50"},
		{edit: ended(threads.Open, "", nil), state: "idle", text: "idle"},
		{edit: ended(threads.Paused, threads.ReasonUser, nil), state: "paused", text: "paused"},
		{edit: ended(threads.Paused, threads.ReasonInterrupted, func(s *threads.State) { s.Detail = "its run stopped answering on the bus" }), state: "run_died", text: "its run has died"},
		{edit: ended(threads.Paused, threads.ReasonNeedsUser, nil), state: "needs_reply", text: "waiting for your reply"},
		{edit: ended(threads.Paused, threads.ReasonQuota, func(s *threads.State) { s.ResetsAt = noon.AddDate(0, 0, 1) }), state: "out_of_quota", text: "paused, out of quota until 2026-03-02 12:00"},
		{edit: ended(threads.Resolved, threads.ReasonCheck, check(true)), state: "verified", text: "finished and verified"},
		{edit: ended(threads.Resolved, threads.ReasonResolved, check(false)), state: "unverified", text: "finished, not verified"},
		{edit: ended(threads.Stopped, threads.ReasonRounds, nil), state: "unverified", text: "finished, not verified"},
		{edit: ended(threads.Stopped, threads.ReasonRounds, check(false)), state: "check_failing", text: "ended with the check failing"},
		{edit: ended(threads.Stopped, threads.ReasonRounds, func(s *threads.State) { s.Members[1].Votes, s.Members[1].Verdict = true, threads.Block }), state: "blocked", text: "blocked by a review"},
		{edit: ended(threads.Stopped, threads.ReasonRounds, func(s *threads.State) { s.Turns = 3 }), state: "out_of_rounds", text: "out of rounds"},
		{edit: ended(threads.Stopped, threads.ReasonBudget, nil), state: "out_of_budget", text: "out of budget"},
		{edit: ended(threads.Stopped, threads.ReasonTimeout, nil), state: "out_of_budget", text: "out of budget"},
		{edit: ended(threads.Stopped, threads.ReasonTimeout, func(s *threads.State) { s.FailureKind = "timeout" }), state: "failed", text: "failed"},
		{edit: ended(threads.Stopped, threads.ReasonOutdated, nil), state: "unfinished", text: "unfinished"},
		{edit: ended(threads.Stopped, threads.ReasonCancelled, nil), state: "cancelled", text: "cancelled"},
	} {
		if got := view.ActivityOf(atWork(tc.edit), tc.signs, noon); got.State != tc.state || got.Text != tc.text {
			t.Errorf("got %s, %q, want %s, %q", got.State, got.Text, tc.state, tc.text)
		}
	}
}

func TestAThreadHasTheStateOfItsMostPressingAgent(t *testing.T) {
	got := view.ActivityOf(atWork(func(s *threads.State, g *threads.Grant) {
		second := *g
		second.ID, second.Member = "t.2", reviewer
		waitingFor(threads.ObstacleApproval)(s, &second)
		s.Grants = append(s.Grants, second)
	}), view.Signs{}, noon)
	if got.Brief() != "reviewer: needs approval" || got.Agents[0].State != view.PhaseWorking || got.Agents[1].State != view.PhaseNeedsApproval {
		t.Errorf("got %+v", got)
	}
}
