package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func (w *world) serveVendors(script fakemodel.Script) *fakemodel.Server {
	testenv.RequireReal(w.T, "claude", "codex")
	model := w.serve(script)
	w.env = append(w.env, testenv.Codex(w.T, filepath.Join(w.dir, "home"), model.URL())...)
	return model
}

func TestClaudeCodexAndANativeAgentTakeTurns(t *testing.T) {
	w := newWorld(t, nil)
	agentOf := map[fakemodel.API]string{fakemodel.Anthropic: "coder", fakemodel.Responses: "reviewer", fakemodel.Chat: "judge"}
	model := w.serveVendors(func(r fakemodel.Request) fakemodel.Reply {
		round := 1
		if strings.Contains(r.Text(), "round 2 of 2") {
			round = 2
		}
		return fakemodel.Reply{Text: fmt.Sprintf("words-of-%s-%d", agentOf[r.API], round)}
	})
	w.rota("run", "-a", "coder=claude", "-a", "reviewer=codex", "-a", "judge=native:gpt-4o", "--no-verdict", "--rounds", "2", "Fix the failing test")

	thread := w.latest()
	want := []string{"user: Fix the failing test"}
	for i := range 6 {
		agent := []string{"coder", "reviewer", "judge"}[i%3]
		want = append(want, fmt.Sprintf("%s: words-of-%[1]s-%d", agent, i/3+1))
	}
	if diff := cmp.Diff(want, said(thread)); diff != "" || len(model.Requests()) != 6 {
		t.Fatalf("%d requests: %s", len(model.Requests()), diff)
	}
	if u := thread.Usage; u.InputTokens != 600 || u.OutputTokens != 60 || u.CostUSD == nil {
		t.Errorf("usage %+v", u)
	}
	for i, r := range model.Requests() {
		agent := thread.Turns[i+1].Agent
		if !strings.Contains(r.System+r.Text(), "You are "+agent+",") {
			t.Errorf("request %d lacks the briefing of %s", i, agent)
		}
		for _, earlier := range thread.Turns[:i+1] {
			// The agent's own turn can only be an assistant message if its session was resumed.
			role := map[bool]string{true: "assistant", false: "user"}[earlier.Agent == agent]
			var roles []string
			for _, m := range r.Messages {
				for range strings.Count(m.Text, earlier.Text) {
					roles = append(roles, m.Role)
				}
			}
			if len(roles) != 1 || roles[0] != role {
				t.Errorf("request %d, by %s, has turn %d as %q, want once as %s", i, agent, earlier.N, roles, role)
			}
		}
	}
}

func TestAKilledRunLeavesNothingOfClaudeBehind(t *testing.T) {
	w := newWorld(t, nil)
	w.serveVendors(func(r fakemodel.Request) fakemodel.Reply {
		if w.read("child") != "" {
			return fakemodel.Reply{Text: "carried on"}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{testenv.ShellCall(r, "echo ran >> $OUT/effects; echo $$ > $OUT/child; exec tail -f /dev/null")}}
	})
	run := w.start("run", "-a", "claude", "--approval", "full_auto", "--rounds", "1", "task")
	child := w.pid("child")
	w.check(run.Process.Kill())
	w.until("the shell is gone", func() bool { return gone(child) })
	turns := said(w.thread(w.rota("run", "--resume", "--json")))
	if diff := cmp.Diff([]string{"user: task", "claude: carried on"}, turns); diff != "" || w.read("effects") != "ran\n" {
		t.Errorf("effects %q: %s", w.read("effects"), diff)
	}
}

func TestUndoTakesBackATurnOfClaude(t *testing.T) {
	w := newWorld(t, map[string]string{"tracked.txt": "\ufeffone\r\ntwo\r\n"})
	testenv.WriteFile(t, filepath.Join(w.root, "untracked.txt"), "mine")
	w.serveVendors(scripted(strings.ReplaceAll(`
* call Read {"file_path": "ROOT/tracked.txt"}
* call Edit {"file_path": "ROOT/tracked.txt", "old_string": "two", "new_string": "three"}
* call Write {"file_path": "ROOT/new/file.txt", "content": "new"}
* call Bash {"command": "rm untracked.txt"}
* say edited`, "ROOT", w.root)))
	tree := func() []string {
		return []string{w.read("shop/tracked.txt"), w.read("shop/untracked.txt"), w.read("shop/new/file.txt")}
	}
	before := tree()
	w.rota("run", "-a", "claude", "--approval", "full_auto", "--rounds", "1", "task")
	for i, after := range tree() {
		if after == before[i] {
			t.Errorf("file %d was not changed", i)
		}
	}
	w.rota("undo")
	if diff := cmp.Diff(before, tree()); diff != "" {
		t.Error(diff)
	}
}

func TestRealMCPServersWorkThroughANativeTurn(t *testing.T) {
	w := newWorld(t, map[string]string{
		".mcp.json":         `{"mcpServers": {"files": {"command": "mcp-server-filesystem", "args": ["${OUT}/shop"]}}}`,
		".rota/config.yaml": "mcp_servers: {demo: {command: mcp-server-everything}}\nallow: [echo, get-sum]",
		"a.txt":             "the content",
	})
	testenv.RequireReal(t, "mcp-server-filesystem", "mcp-server-everything")
	model := w.serve(scripted(strings.ReplaceAll(`
* call read_text_file {"path": "ROOT/a.txt"}
* call get-sum {"a": 20, "b": 22}
* call move_file {"source": "ROOT/a.txt", "destination": "ROOT/b.txt"}
* say done`, "ROOT", w.root)))

	for mode, moved := range []string{"denied", "Successfully moved"} {
		w.rota("run", "-a", "native:gpt-4o", "--approval", []string{"auto_edit", "full_auto"}[mode], "--rounds", "1", "task")
		shown := model.Requests()[len(model.Requests())-1].Text()
		for _, want := range []string{"the content", "is 42", moved} {
			if !strings.Contains(shown, want) {
				t.Errorf("the model was not shown %q:\n%s", want, shown)
			}
		}
	}
	if w.rota("undo"); w.read("shop/a.txt") != "the content" || w.read("shop/b.txt") != "" {
		t.Error("the move was not undone")
	}
}

// The reviewer approves whatever it is shown, unless that is a change of the test.
func TestTheReadmesCommandEndsWellOnlyIfTheTestIsFixed(t *testing.T) {
	cases := []struct {
		name, file, content string
		exitCode            int
	}{
		{name: "a fix", file: "answer", content: "42"},
		{name: "a claim", file: "notes", content: "It is fixed.", exitCode: 3},
		{name: "a gutted test", file: "test.sh", content: "exit 0", exitCode: 5},
	}
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, map[string]string{"answer": "0", "test.sh": "grep -q 42 answer\n"})
			w.serveVendors(codeAndReview(filepath.Join(w.root, c.file), c.content, "--- a/test.sh"))
			w.rota("init")
			thread := w.thread(w.start("run", "--json", "Fix the failing test").exits(c.exitCode))
			if thread.Verified != (c.exitCode == 0) || (thread.Verified && thread.TurnCount != 3) || len(thread.Denied) > 0 {
				t.Errorf("got %+v", thread)
			}
		})
	}
}

// Nothing names a model here, so the prices can come only from what the CLIs report.
func TestTheDefaultTeamStopsAtALimitOnCost(t *testing.T) {
	const limit = 1.0
	used := usage.Usage{InputTokens: 50_000, OutputTokens: 10}
	w := newWorld(t, nil)
	model := w.serveVendors(func(r fakemodel.Request) fakemodel.Reply {
		if r.API == fakemodel.Anthropic {
			return fakemodel.Reply{Text: "It is done."}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{testenv.ShellCall(r, "ls")}, InputTokens: used.InputTokens, OutputTokens: used.OutputTokens}
	})
	thread := w.thread(w.start("run", "--json", "--max-cost", fmt.Sprint(limit), "Add refunds").exits(3))
	w.expectNoStrays()
	if len(thread.Turns) != 2 || thread.Members[0].Runner != "claude" || thread.Members[1].Runner != "codex" || thread.Turns[1].Usage.CostUSD == nil {
		t.Fatalf("got %+v", thread)
	}

	billed := *thread.Turns[1].Usage.CostUSD
	callsOver := 0
	for _, r := range model.Requests()[1:] {
		cost := prices.Find("openai", r.Model).Cost(used)
		if cost == nil {
			t.Fatalf("the table has no price for %s", r.Model)
		}
		if billed >= limit {
			callsOver++
		}
		billed += *cost
	}
	t.Logf("$%.4f is billed, with %d calls after the one that crossed the limit", billed, callsOver)
	if thread.Reason != "budget" || billed < limit || callsOver > 2 || math.Abs(thread.Limits.Cost-billed) > 1e-6 {
		t.Errorf("got %+v", thread)
	}
}

// codeAndReview has Claude Code write one file and say DONE. Codex gives its verdict through the team tool,
// and blocks if it has been shown a certain text.
func codeAndReview(file, content, objectionable string) fakemodel.Script {
	return func(r fakemodel.Request) fakemodel.Reply {
		answered := 0
		for _, m := range r.Messages {
			if m.Role == "assistant" {
				answered++
			}
		}
		if r.API == fakemodel.Anthropic {
			steps := []fakemodel.Reply{
				{Calls: []fakemodel.Call{{Name: "Read", Arguments: fmt.Sprintf(`{"file_path": %q}`, file)}}},
				{Calls: []fakemodel.Call{{Name: "Write", Arguments: fmt.Sprintf(`{"file_path": %q, "content": %q}`, file, content)}}},
				{Text: "All tests pass.\n\nDONE"},
			}
			return steps[min(answered, len(steps)-1)]
		}
		if !strings.Contains(r.Last().Text, "It is your turn") {
			return fakemodel.Reply{Text: "I have given my verdict"}
		}
		verdict := "approve"
		if strings.Contains(r.Text(), objectionable) {
			verdict = "block"
		}
		codex := testenv.Vendors[slices.IndexFunc(testenv.Vendors, func(v testenv.Vendor) bool { return v.Name == "codex" })]
		return fakemodel.Reply{Calls: []fakemodel.Call{codex.Team(r, "thread_signal", `{"verdict": "`+verdict+`"}`)}}
	}
}
