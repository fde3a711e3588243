package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// nodeWorld has the programs of docs/protocol.md and testdata/node beside the repository, with the npm packages in reach.
func nodeWorld(t *testing.T) *world {
	testenv.RequireReal(t, "node", "claude")
	w := newWorld(t, nil)
	installed, _ := exec.LookPath("claude")
	w.check(os.Symlink(filepath.Dir(filepath.Dir(installed)), filepath.Join(w.dir, "node_modules")))
	w.check(os.CopyFS(w.dir, os.DirFS("testdata/node")))
	page, err := os.ReadFile("../../docs/protocol.md")
	w.check(err)
	for _, block := range regexp.MustCompile("(?s)```js\n(// (\\w+\\.mjs).*?)```").FindAllStringSubmatch(string(page), -1) {
		testenv.WriteFile(t, filepath.Join(w.dir, block[2]), block[1])
	}
	return w
}

func (w *world) node(program string, args ...string) *process {
	p := w.command(append([]string{filepath.Join(w.dir, program)}, args...)...)
	p.Path, _ = exec.LookPath("node")
	return p.start()
}

func TestANATSClientFollowsAThreadAndPostsOnlyInItsTurn(t *testing.T) {
	w := nodeWorld(t)
	id := w.rota("thread", "new", "-a", "ann=external", "-a", "node=external", "--rounds", "1", "opening")
	member := w.node("member.mjs", id, "node")
	w.untilShown(&member.out, "script: opening")
	if codes := w.node("refused.mjs", id, "node").exits(0); codes != "out_of_turn\ninvalid\nnot_found\n" {
		t.Errorf("the refusals were %q", codes)
	}
	w.rota("post", id, "--as", "ann", "yours")
	if heard, want := member.exits(0), "script: opening\nann: yours\nnode: I have read 2 turns.\n"; heard != want || strings.Join(said(w.latest()), "\n")+"\n" != want {
		t.Errorf("it heard %q, and the thread has %q", heard, said(w.latest()))
	}
}

func TestANATSClientServesTurns(t *testing.T) {
	w := nodeWorld(t)
	w.node("worker.mjs").exits(0)
	thread := w.latest()
	if got := fmt.Sprint(said(thread), " ", thread.Reason, " ", thread.Usage.InputTokens); got != "[script: hello echo: HELLO! echo: HELLO!!] rounds 14" {
		t.Error(got)
	}
}

func TestTheTypeScriptMCPClientCallsEveryTool(t *testing.T) {
	w := nodeWorld(t)
	w.rota("keeper", "save", "style", "Use tabs")
	client := w.node("mcp.mjs")
	for _, answer := range [][]string{{"approve"}, {"answer", "blue"}} {
		var id string
		w.until("the agent asks", func() bool {
			id = group(`"id":"(\w+)"`, w.rota("approvals", "--json"))
			return id != "" || strings.Contains(client.err.String(), "Error")
		})
		if id != "" {
			w.rota(append([]string{answer[0], id}, answer[1:]...)...)
		}
	}
	client.exits(0)
	if note := w.rota("keeper", "view", "plan"); !strings.Contains(note, "Ship it") {
		t.Errorf("the note is %q", note)
	}
}

func TestANATSClientFollowsAndSteersAPlan(t *testing.T) {
	w := nodeWorld(t)
	testenv.WriteFile(t, filepath.Join(w.root, "tasks.md"), "- [ ] T1 [P] Hard\n- [ ] T2 [P] Slow\n")
	testenv.WriteFile(t, filepath.Join(w.root, ".rota", "config.yaml"),
		`agents: {coder: {runner: script, command: [sh, -c, 'test $ROTA_TASK = T1 || exec sleep 600; echo "STUCK: no key"']}}`)
	run := w.start("plan", "run", "tasks.md", "-a", "coder")
	var plan string
	w.until("the plan has started", func() bool {
		plan = group(`"id":"(\w+)"`, w.rota("plan", "list", "--json"))
		return plan != ""
	})
	want := "T1 running\nT2 running\nT1 failed\nT1 waiting\nT1 running\nT1 failed\n"
	if heard := w.node("plan.mjs", plan).exits(0); heard != want {
		t.Errorf("it heard %q", heard)
	}
	run.exits(3)
	shown := w.rota("plan", "show", "--json")
	for _, part := range []string{`"status":"paused","reason":"user"`, `"title":"Look into T1"`, `"title":"Hard","needs":[],"status":"skipped"`} {
		if !strings.Contains(shown, part) {
			t.Errorf("want %s in %s", part, shown)
		}
	}
}
