package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/termtest"
)

// An attached is `rota attach` on a terminal of 80 by 24.
type attached struct {
	*termtest.Terminal
	*process
}

func (w *world) attach(args ...string) attached {
	w.Helper()
	p := w.command(append([]string{"attach"}, args...)...)
	p.Stdout, p.Stderr = nil, nil
	tt := termtest.Start(w.T, p.Cmd, 80, 24)
	w.Cleanup(func() { _ = p.wait() })
	return attached{Terminal: tt, process: p}
}

// sees waits until the window shows all of the texts, in this order.
func (a attached) sees(texts ...string) termtest.View {
	a.w.Helper()
	return a.Until(fmt.Sprintf("the window shows %q", texts), func(v termtest.View) bool { return termtest.InOrder(v.Screen, texts...) })
}

// after types keys, and then waits for texts.
func (a attached) after(keys string, texts ...string) termtest.View {
	a.w.Helper()
	a.Type(keys)
	return a.sees(texts...)
}

func (a attached) leaves(key string) {
	a.w.Helper()
	a.Type(key)
	a.exits(0)
	a.CheckHandedBack()
}

func toolResults(model *fakemodel.Server) (results []string) {
	requests := model.Requests()
	for _, m := range requests[len(requests)-1].Messages {
		if m.Role == "tool" {
			results = append(results, strings.TrimSpace(m.Text))
		}
	}
	return results
}

func TestTheViewAnswersRequests(t *testing.T) {
	w := newWorld(t, nil)
	long, _ := json.Marshal(map[string]string{"path": "a.txt", "content": "top\n" + strings.Repeat("middle\n", 20) + "bottom\n"})
	model := w.serve(scripted(`
* call write_file ` + string(long) + `
* call run_shell {"command": "touch $OUT/refused"}
* call run_shell {"command": "expr one"}
* call run_shell {"command": "expr two"}
* call run_shell {"command": "seq 3 3"}
* call run_shell {"command": "touch $OUT/late"}
* call ask_human {"question": "Which colour?"}
* say done`))
	run := w.start("run", "-a", "coder=native:gpt-4o", "--approval", "ask", "--wait-approval", "--rounds", "1", "task")
	a := w.attach()
	a.sees("1 needs you", "!◆ task", "needs approval", "Approval", "more lines: PgDn", "+top", "y once")
	a.after(strings.Repeat(termtest.PageDown, 4), "+bottom")
	a.after("y", "touch $OUT/refused", "n deny")
	a.after("nuse make\r", "expr one", "Suggested pattern: expr *", "Y pattern")
	a.after("Y", "seq 3 3", "A always")
	asked := a.after("A", "touch $OUT/late", "n deny")

	// The denial is for the request that was on the screen, although another has come since.
	a.after("ntoo late", "reason › too late")
	w.rota("approve", group(`request (\w+)\)`, asked.Screen))
	a.sees("has a question", "Approval, no longer open", "touch $OUT/late")
	a.after("\r", "Which colour?", "is no longer open: it was approved", "a answer")
	a.after("ateal\r", "done", "ran its 1 round")
	run.exits(0)
	a.leaves("q")

	results := toolResults(model)
	if len(results) != 7 || !strings.Contains(results[1], "said: use make") || !slices.Equal(results[2:5], []string{"one", "two", "3"}) || results[6] != "teal" {
		t.Errorf("%q", results)
	}
	if kept := w.rota("allowed"); kept != "run_shell seq *" || !strings.HasSuffix(w.read("shop/a.txt"), "bottom\n") {
		t.Errorf("always allowed: %q, written: %q", kept, w.read("shop/a.txt"))
	}
}

func TestTwoPressesOfAKeyApproveOneRequest(t *testing.T) {
	w := newWorld(t, map[string]string{"PLAN.md": "- [ ] T1 [P] First\n- [ ] T2 [P] Second\n"})
	w.serve(scripted(`* call run_shell {"command": "touch a.txt"}` + "\n* hang"))
	w.start("plan", "run", "PLAN.md", "-a", "coder=native:gpt-4o", "--approval", "ask", "--wait-approval")
	a := w.attach()
	a.sees("2 need you", " of 2 · ", "y once", "] next")
	first := group(`Approval \d of 2 · (T\d)`, a.View().Screen)
	second := map[string]string{"T1": "T2", "T2": "T1"}[first]
	a.after("]", " of 2 · "+second, "y once")
	a.after("yy", "1 needs you", "Approval · "+first, "y once")
	if pending := w.rota("approvals"); strings.Count(pending, "asks to use") != 1 {
		t.Errorf("pending: %s", pending)
	}
	a.leaves("q")
}

func TestTheViewJoinsATurnAndSteersIt(t *testing.T) {
	w := newWorld(t, map[string]string{"a.txt": "old\n"})
	release := make(chan struct{})
	w.serve(func(r fakemodel.Request) fakemodel.Reply {
		switch text := r.Text(); {
		case strings.Contains(text, "drop that"):
			return fakemodel.Reply{Text: "Dropped."}
		case strings.Contains(r.Last().Text, "use tabs"):
			return fakemodel.Reply{Text: "Tabs it is. ", Calls: []fakemodel.Call{{Name: "read_file", Arguments: `{"path": "a.txt"}`}}}
		case strings.Contains(text, "use tabs"):
			<-r.Done
			return fakemodel.Reply{}
		case r.Last().Role == "user":
			return fakemodel.Reply{Text: "Let me write. ", Calls: []fakemodel.Call{{Name: "write_file", Arguments: `{"path": "b.txt", "content": "fresh\n"}`}}}
		}
		w.write("waiting", "1\n")
		select {
		case <-release:
		case <-r.Done:
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "list_files", Arguments: `{}`}}}
	})
	run := w.start("run", "-a", "coder=native:gpt-4o", "--rounds", "1", "--max-cost", "2", "--until", "echo 3 tests failed; false", "the task")
	w.pid("waiting")
	a := w.attach()
	a.sees("● the task", "[1 Stream]", "coder: working", "── user", "── coder", "Let me write.", "→ write_file b.txt")
	a.after("2", "[2 Diff]", "+++ b/b.txt", "+fresh")
	a.after(termtest.Right, "[3 Check]", "fails before any work", "── output", "3 tests failed")
	a.after(termtest.Tab, "[4 Budget]", "Rounds", "1 of 1", "Cost", "of $2.0000")
	a.after("5", "[5 Details]", "Members", "coder (native:gpt-4o)")
	a.after("?", "approve the request once", "any other key closes the help")
	a.after("x1iuse tabs", "It reaches coder before its next model call", "message › use tabs", "Ctrl-X interrupt")
	a.after("\r", "── user", "use tabs", "Sent. It reaches coder before its next model call.")
	close(release)
	a.sees("Tabs it is.")
	a.after("idrop that"+termtest.Ctrl('x'), "Dropped.", "Sent. It interrupts coder.")
	run.exits(3)
	a.sees("1 needs you", "check failing", "Outcome", "r one more round")
	a.leaves(termtest.Ctrl('c'))
}

func TestTheViewPausesContinuesAndStopsAThread(t *testing.T) {
	w := newGatedWorld(t, "block")
	id := w.rota("run", "--detach", "--rounds", "1", "task")
	a := w.attach(id)
	a.sees("coder: working", "p pause")
	a.after("p", "paused", "r continue")
	a.after("r", "coder: working", "goes on, detached")
	a.after("s", "Stop thread "+id, "y yes")
	a.after("x", "coder: working", "s stop")
	a.after("sy", "cancelled", "r continue")
	w.write("go", "")
	a.after("r", "blocked", "r one more round")
	w.write("verdict", "approve")
	a.after("iplease look again", "Enter continues the thread with this message")
	a.after("\r", "✓ task", "verified", "please look again", "Verified by review alone")
	a.leaves("q")

	// What the user has changed since is not verified.
	w.write("shop/work.txt", "by hand\n")
	a = w.attach()
	a.sees("finished, not verified")
	a.leaves("q")
}

func TestTheViewShowsWhyARunCannotGoOn(t *testing.T) {
	w := newWorld(t, nil)
	w.serve(scripted("* say one\n* say two"))
	w.start("run", "-a", "coder=native:gpt-4o", "--rounds", "9", "--max-tokens", "1", "task").exits(3)
	a := w.attach()
	a.sees("out of budget", "r continue")
	a.after("r", "cannot go on", "--max-tokens")
	a.leaves("q")
}

func TestTheViewRunsAPlan(t *testing.T) {
	w := newGatedWorld(t, "block")
	id := w.rota("plan", "run", "PLAN.md", "--rounds", "1", "--detach")
	a := w.attach()
	a.sees("▾ PLAN.md", "0/2 running", "T1 First", "working", "T2 Second", "waiting", "[1 Board]", "── 1 running", "T1 First · coder: working")
	a.after("2", "[2 Queue]", "rota/plan-"+id, "no task is waiting to land")
	a.after("p", "0/2 paused", "r continue")
	a.after("r", "0/2 running", "T1 First", "working")
	a.after("js", "Stop task T1")
	a.after("y", "0/2 stopped", "›!  ✗ T1 First", "failed", "T2 Second", "blocked", "r retry")
	w.write("go", "")
	a.after("r", "0/2 stopped", "VERDICT: block", "Outcome", "goes on, detached")
	a.after("/sec\r", "found by sec", "›   ○ T2 Second", "[1 Details]", "it needs T1")
	a.after("!", "›!  ✗ T1 First", "T2 Second")
	a.after(" ", "›!✗ ▸ PLAN.md", "r retry its tasks")
	w.write("verdict", "approve")
	a.after("r", "2/2 done")
	a.after(" j\r2", "rota · First", "[2 Diff]", "+work", "Esc back")
	a.after(termtest.Escape, "rota · shop", "T2 Second", "landed")
	a.after(termtest.Down+termtest.Left, "›   ✓ T2 Second", "[1 Stream]")
	a.after(termtest.Up, "›   ✓ T1 First")
	a.leaves("q")
}

func TestTheViewKeepsTextAsTextAtAnySize(t *testing.T) {
	const hostile = "A\x1b]0;title\x07B\x1b[2J\x1b[31mC\u202eD\u200fE\u009b6nF\rG 世界世界 👩‍👩‍👧 end"
	w := newWorld(t, nil)
	command, _ := json.Marshal(map[string]string{"command": "touch '" + strings.ReplaceAll(hostile, "\r", "") + "'"})
	file, _ := json.Marshal(map[string]string{"path": "a.txt", "content": hostile + "\n"})
	w.serve(func(r fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "user" {
			return fakemodel.Reply{Text: hostile, Calls: []fakemodel.Call{{Name: "write_file", Arguments: string(file)}}}
		}
		return fakemodel.Reply{Calls: []fakemodel.Call{{Name: "run_shell", Arguments: string(command)}}}
	})
	w.env = append(w.env, "NO_COLOR=yes")
	w.start("run", "-a", "coder=native:gpt-4o", "--approval", "auto_edit", "--wait-approval", strings.Repeat("世", 40)+hostile)
	a := w.attach()
	const spelled = `A\u001b]0;title\u0007B\u001b[2J\u001b[31mC\u202eD\u200fE\u009b6nF`
	a.sees("›!◆ 世世", "…", "needs approval\n", "── coder", spelled, "Approval", "touch", "y once")
	a.after("2", "[2 Diff]", "+"+spelled)
	for _, size := range [][2]int{{30, 8}, {1, 1}, {12, 3}} {
		a.Resize(size[0], size[1])
	}
	a.after("y", "The window")
	a.Resize(140, 30)
	wide := a.sees("needs approval │", "y once")
	if strings.Count(wide.Screen, "│") < 20 {
		t.Errorf("the list is not beside the body:\n%s", wide.Screen)
	}

	w.check(a.Process.Signal(syscall.SIGTERM))
	a.exits(130)
	a.CheckHandedBack()
	written := a.View().Written
	if strings.ContainsAny(written, "\u202e\u200f\u009b") || strings.Contains(written, "\x1b]0;title") {
		t.Errorf("an agent's control characters have reached the terminal: %q", written)
	}
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*(3[0-8]|9[0-7])(;\d+)*m`).FindString(written); colour != "" || !strings.Contains(written, "\x1b[7m") {
		t.Errorf("with NO_COLOR, the colour %q was set, or the selection was not reversed", colour)
	}
}

func TestTheViewScrollsBackAndOutlivesTheHub(t *testing.T) {
	w := newWorld(t, nil)
	a := w.attach()
	a.sees("Nothing has run here yet")
	id := w.rota("thread", "new", "the opening")
	a.sees("the opening", "── script")
	a.Type("q")
	a.exits(0)
	a.CheckHandedBack()
	for n := range 17 {
		w.rota("post", id, fmt.Sprint("post number ", n))
	}
	a = w.attach(id)
	a.sees("post number 16")
	for _, step := range [][2]string{
		{"K", "↓ 1 line "}, {termtest.Ctrl('u'), "↓ 10 lines"}, {"J", "↓ 9 lines"}, {termtest.PageUp, "↓ 26 lines"}, {termtest.Ctrl('d'), "↓ 17 lines"},
	} {
		a.after(step[0], step[1])
	}
	w.until("the first turn is loaded", func() bool {
		a.Type("g")
		time.Sleep(20 * time.Millisecond)
		return strings.Contains(a.View().Screen, "turn 1 ")
	})

	hub := w.pid("state/hub.pid")
	w.check(syscall.Kill(hub, syscall.SIGSTOP))
	a.sees("out of contact with the hub")
	w.killHub()
	a.WaitGone("out of contact")
	before := group(`(↓ \d+ lines)`, a.View().Screen)
	w.rota("post", id, "after the restart")
	a.WaitGone(before)
	a.sees("turn 1 ")
	a.after("G", "after the restart")
	w.rota("post", id, "and another")
	a.sees("and another")
	w.rota("hub", "stop")
	a.exits(1)
	a.CheckHandedBack()
}
