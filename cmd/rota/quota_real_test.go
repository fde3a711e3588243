package main

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// useClaudeSubscription logs Claude Code in as a subscriber, since only those have an allowance.
func (s *subject) useClaudeSubscription() {
	testenv.WriteFile(s.T, filepath.Join(s.dir, "home", ".claude", ".credentials.json"),
		`{"claudeAiOauth": {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 99999999999999, "scopes": ["user:inference"], "subscriptionType": "max"}}`)
	s.env = append(s.env, "ANTHROPIC_API_KEY=")
}

func TestADetachedRunWaitsForARealCLIsResetThroughTheDeathOfTheHub(t *testing.T) {
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t, vendorNamed(name), nil)
			if name == "claude" {
				s.useClaudeSubscription()
			}
			quota := &allowance{outFor: 30 * time.Second}
			s.play(step(quota.before(says("after the reset"))))
			// The time limit is shorter than the wait, and so shows that the clock stands still.
			id := s.rota("run", "--detach", "-a", "cli="+specOf(s.vendor), "--rounds", "1", "--timeout", "25s", "--wait-for-quota", "1h", "task")

			var thread view.Thread
			until := func(what string, reached func() bool) {
				s.until(what, func() bool {
					time.Sleep(250 * time.Millisecond)
					thread = s.thread(s.rota("thread", "show", "--json", id))
					return reached() || thread.Status != threads.Open
				})
			}
			until("it waits", func() bool { return len(thread.Waits) > 0 })
			reset, refusals := quota.state()
			if thread.Status != threads.Open || !thread.ResetsAt.Equal(reset) || refusals != 1 {
				t.Fatalf("after %d calls, and with a reset at %v, the thread is %+v", refusals, reset, thread)
			}

			s.killHub()
			if !time.Now().Before(reset) {
				t.Fatal("the hub has lived until the reset")
			}
			// No command is run meanwhile, so only the run itself can bring the hub back.
			s.until("the model is called again", func() bool { return len(s.requests()) > refusals })
			until("it has ended", func() bool { return false })
			quota.expectOneRefusal(t)
			if thread.Reason != threads.ReasonRounds || !slices.Contains(said(thread), "cli: after the reset") {
				t.Errorf("the thread is %s (%s), with %q", thread.Reason, thread.Detail, said(thread))
			}
			s.until("the run has left", func() bool { return len(s.strays()) == 0 })
		})
	}
}
