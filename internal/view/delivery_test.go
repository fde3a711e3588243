package view_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func TestADeliverySaysWhoGetsAMessageAndWhen(t *testing.T) {
	type edit = func(*threads.State, *threads.Grant)
	all := func(edits ...edit) edit {
		return func(s *threads.State, g *threads.Grant) {
			for _, e := range edits {
				e(s, g)
			}
		}
	}
	script := func(s *threads.State, _ *threads.Grant) { s.Members[0].Runner = "script" }
	alone := func(s *threads.State, _ *threads.Grant) { s.Members = s.Members[:1] }
	lastRound := func(s *threads.State, _ *threads.Grant) { s.Rounds = 1 }
	mention := func(s *threads.State, _ *threads.Grant) { s.Policy = threads.Mention }
	standIn := func(s *threads.State, g *threads.Grant) {
		s.Members[0].Fallback, g.StandIn = &threads.Agent{Speaker: threads.Speaker{Name: "spare"}, Runner: "gemini"}, true
	}
	panel := func(s *threads.State, g *threads.Grant) {
		second := *g
		second.ID, second.Member = "t.2", reviewer
		s.Policy, s.Granted, s.Grants = threads.Panel, 2, append(s.Grants, second)
	}
	linked := func(s *threads.State, g *threads.Grant) {
		s.Projects = append(s.Projects, threads.Project{ID: "q", Name: "api"})
		s.Members[0].Project, g.Member.Project = "q", "q"
	}
	reset := time.Date(2099, 1, 2, 3, 4, 0, 0, time.Local)
	const same = ""
	for name, tc := range map[string]struct {
		edit               edit
		plain, interrupted string
	}{
		"steerable":         {asIs, "reaches coder before its next model call", "interrupts coder"},
		"a linked project":  {linked, "reaches api/coder before its next model call", "interrupts api/coder"},
		"not steerable":     {all(script, alone), "reaches coder at its next turn", "interrupts coder"},
		"another is next":   {script, "reaches reviewer at its next turn, after coder", "interrupts coder"},
		"a fallback":        {standIn, "reaches reviewer at its next turn, after coder", "interrupts coder"},
		"a hand-off":        {all(script, mention), "reaches whoever speaks next, after coder", "interrupts coder"},
		"the last turn":     {all(script, alone, lastRound), "no round is left: the message waits until the thread is resumed with more", "interrupts coder"},
		"steered last turn": {all(alone, lastRound), "reaches coder before its next model call", "interrupts coder"},
		"a panel":           {panel, "reaches coder before its next model call, but not reviewer in this round", "interrupts coder and reviewer"},
		"a request":         {waitingFor(threads.ObstacleApproval), "reaches coder before its next model call, once you have answered its request", "interrupts coder"},
		"the checkout":      {all(script, waitingFor(threads.ObstacleCheckout)), "reaches coder at its next turn, once the checkout is free", "interrupts coder"},
		"a check":           {checking, "reaches coder at its next turn, after the check", same},
		"a quota":           {heldBack(threads.ObstacleQuota, reset), "reaches coder at its next turn, which is due at 2099-01-02 03:04", same},
		"no worker":         {unclaimed, "reaches coder at its next turn, once a worker takes it", same},
		"paused":            {ended(threads.Paused, threads.ReasonUser, nil), "the thread is paused: the message waits until it is resumed", same},
		"waiting for it":    {ended(threads.Paused, threads.ReasonNeedsUser, nil), "reaches coder at its next turn", same},
		"closed":            {ended(threads.Stopped, threads.ReasonCancelled, nil), "the thread has ended, and takes no message", same},
	} {
		head := atWork(tc.edit)
		if got := view.DeliveryIfSent(head, false).Text; got != tc.plain {
			t.Errorf("%s: got %q, want %q", name, got, tc.plain)
		}
		if got, want := view.DeliveryIfSent(head, true).Text, cmp.Or(tc.interrupted, tc.plain); got != want {
			t.Errorf("%s, interrupting: got %q, want %q", name, got, want)
		}
	}
}

func TestNoModelCallIsPromisedPastALimit(t *testing.T) {
	head := atWork(asIs)
	head.Budget = threads.Budget{MaxTokens: 10, Tokens: 10}
	for _, interrupt := range []bool{false, true} {
		if got := view.DeliveryIfSent(head, interrupt); got.Held != view.HeldAtLimit || len(got.To) > 0 {
			t.Errorf("interrupting: %v: got %+v", interrupt, got)
		}
	}
}
