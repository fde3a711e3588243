package main

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/threads"
)

// The model answers at once and calls a tool for ever, and the CLI chooses which model that is.
func TestClaudeAndGrokAreStoppedAtALimit(t *testing.T) {
	const tokensPerCall = 10_010
	// Grok reports a call's usage only as it begins the next.
	for name, mostCallsOver := range map[string]int{"claude": 0, "grok": 2} {
		for _, limit := range []struct {
			flag  string
			value float64
			spent func(usage.Usage) float64
		}{
			{"--max-tokens", 25_000, func(u usage.Usage) float64 { return float64(u.Tokens()) }},
			{"--max-cost", 0.1, func(u usage.Usage) float64 { return *cmp.Or(u.CostUSD, &u.AtLeastUSD) }},
		} {
			t.Run(name+limit.flag, func(t *testing.T) {
				vendor := vendorNamed(name)
				vendor.Model = ""
				s := newSubject(t, vendor, nil)
				s.play(func(r fakemodel.Request) fakemodel.Reply {
					reply := s.shell(fmt.Sprint("echo ", len(r.Messages)))(r)
					reply.InputTokens = tokensPerCall - 10
					return reply
				})
				thread := s.thread(s.run("full_auto", limit.flag, fmt.Sprint(limit.value), "task").start().exits(3))
				s.expectNoStrays()
				counted := int(thread.Usage.Tokens() / tokensPerCall)
				if thread.Reason != threads.ReasonBudget || counted == 0 || thread.Usage.Tokens()%tokensPerCall != 0 {
					t.Fatalf("it is %s (%s), and is charged %+v", thread.Reason, thread.Detail, thread.Usage)
				}
				perCall := limit.spent(thread.Usage) / float64(counted)
				crossing := int(math.Ceil(limit.value / perCall))
				if made := len(s.requests()); counted < crossing || counted > made || made > crossing+mostCallsOver {
					t.Errorf("call %d crosses the limit; %d were made, and %d counted", crossing, made, counted)
				}
			})
		}
	}
}

func TestAThreadStoresWhenClaudesAllowanceResets(t *testing.T) {
	s := newSubject(t, vendorNamed("claude"), nil)
	s.useClaudeSubscription()
	reset := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	header := http.Header{}
	header.Set("anthropic-ratelimit-unified-status", "rejected")
	header.Set("anthropic-ratelimit-unified-representative-claim", "five_hour")
	header.Set("anthropic-ratelimit-unified-reset", strconv.FormatInt(reset.Unix(), 10))
	s.play(func(fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Fault: fakemodel.RateLimited, Header: header}
	})

	run := s.run("auto_edit", "task").start()
	run.exits(3)
	if thread := s.latest(); thread.Reason != threads.ReasonQuota || !thread.ResetsAt.Equal(reset) {
		t.Errorf("it is %s (%s), and resets at %v", thread.Reason, thread.Detail, thread.ResetsAt)
	}
	s.mustHave(run.err.String(), "The quota resets at")
}
