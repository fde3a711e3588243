package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestATokenLimitAllowsExactlyThreeCalls(t *testing.T) {
	for _, killedIn := range []int64{0, 2, 3} {
		t.Run(fmt.Sprint("killed in call ", killedIn), func(t *testing.T) {
			w := newWorld(t, nil)
			var calls atomic.Int64
			w.serve(func(r fakemodel.Request) fakemodel.Reply {
				n := calls.Add(1)
				if n == killedIn {
					<-r.Done
				}
				return fakemodel.Reply{InputTokens: 380, OutputTokens: 20, Calls: []fakemodel.Call{{Name: "glob", Arguments: fmt.Sprintf(`{"pattern":"%d"}`, n)}}}
			})
			run := w.start("run", "-a", "coder=native:gpt-4o", "--max-tokens", "1000", "--json", "task")
			if killedIn > 0 {
				w.until("the call is made", func() bool { return calls.Load() == killedIn })
				w.check(run.Process.Kill())
				run.exits(-1)
				w.killHub()
				run = w.start("run", "--resume", "--json")
			}
			run.exits(3)
			if w.start("run", "--resume").exits(3); calls.Load() != 3 {
				t.Errorf("%d calls were made", calls.Load())
			}
		})
	}
}

func TestClaudeAndCodexEditOneFileInIsolation(t *testing.T) {
	w := newWorld(t, map[string]string{"answer.txt": "unknown\n"})
	vendors := map[string]testenv.Vendor{}
	for _, v := range testenv.Vendors {
		vendors[v.Name] = v
	}
	w.serveVendors(func(r fakemodel.Request) fakemodel.Reply {
		switch {
		case strings.Contains(r.Text(), "written-"):
			return fakemodel.Reply{Text: "done"}
		case r.API == fakemodel.Anthropic:
			return fakemodel.Reply{Calls: []fakemodel.Call{vendors["claude"].Shell(r, "echo 41 > answer.txt; echo written-$?")}}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{vendors["codex"].Shell(r, "echo 42 > answer.txt; echo written-$?")}}
	})
	thread := w.thread(w.rota("run", "-a", "claude", "-a", "codex", "--approval", "full_auto", "--isolate", "--policy", "panel", "--until", "grep -qx 42 answer.txt", "--json", "task"))
	if len(thread.Candidates) != 2 || w.changedFiles() != "" {
		t.Fatalf("the candidates are %+v, and the user's tree has %q", thread.Candidates, w.changedFiles())
	}
	w.rota("thread", "merge", thread.ID)
	if got, loser := w.read("shop/answer.txt"), w.read(strings.TrimPrefix(thread.Candidates[0].Path, w.dir)+"/answer.txt"); got != "42\n" || loser != "41\n" {
		t.Errorf("the user has %q, and the other candidate %q", got, loser)
	}
}
