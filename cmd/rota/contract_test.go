package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

// A subject is one real CLI, with a model that plays whatever steps it is given next.
type subject struct {
	*world
	vendor testenv.Vendor

	mu    sync.Mutex
	steps []step
	// asked has the requests of the turn itself since the steps were set.
	asked []fakemodel.Request
}

type step func(fakemodel.Request) fakemodel.Reply

func says(text string) step {
	return func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: text} }
}

func fails(fault fakemodel.Fault) step {
	return func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Fault: fault} }
}

func calls(call func(fakemodel.Request) fakemodel.Call) step {
	return func(r fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Calls: []fakemodel.Call{call(r)}} }
}

func (s *subject) shell(command string) step {
	return calls(func(r fakemodel.Request) fakemodel.Call { return s.vendor.Shell(r, command) })
}

func (s *subject) write(name string) step {
	return calls(func(r fakemodel.Request) fakemodel.Call {
		return s.vendor.Write(r, filepath.Join(s.root, name), "written\n")
	})
}

func (s *subject) team(tool, arguments string) step {
	return calls(func(r fakemodel.Request) fakemodel.Call { return s.vendor.Team(r, tool, arguments) })
}

func newSubject(t *testing.T, vendor testenv.Vendor, files map[string]string) *subject {
	testenv.RequireReal(t, vendor.Name)
	s := &subject{world: newWorld(t, files), vendor: vendor}
	model := testenv.Model(t, s.answer)
	s.env = append(s.env, vendor.Setup(t, filepath.Join(s.dir, "home"), model.URL())...)
	return s
}

func (s *subject) answer(r fakemodel.Request) fakemodel.Reply {
	if s.vendor.Aside != nil && s.vendor.Aside(r) {
		return fakemodel.Reply{Text: "an aside"}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, r)
	return s.steps[min(len(s.asked), len(s.steps))-1](r)
}

// play sets the model's next steps. The last is repeated.
func (s *subject) play(steps ...step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps, s.asked = steps, nil
}

func (s *subject) requests() []fakemodel.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *subject) lastShown() string {
	s.Helper()
	all := s.requests()
	if len(all) == 0 {
		s.Fatal("the model was never asked")
	}
	return all[len(all)-1].Text()
}

func specOf(v testenv.Vendor) string { return strings.TrimSuffix(v.Name+":"+v.Model, ":") }

func (s *subject) run(approval string, args ...string) *process {
	return s.command(append([]string{"run", "--json", "-a", "cli=" + specOf(s.vendor), "--approval", "cli=" + approval, "--rounds", "1"}, args...)...)
}

// strays lists the processes that have this world's environment, apart from its hub.
func (w *world) strays() (found []string) {
	entries, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range entries {
		if env, _ := os.ReadFile(path); strings.Contains(string(env), "\x00OUT="+w.dir+"\x00") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			found = append(found, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return found
}

func (w *world) expectNoStrays() {
	w.Helper()
	if strays := w.strays(); len(strays) > 0 {
		w.Errorf("still running: %q", strays)
	}
}

func TestContract(t *testing.T) {
	for _, vendor := range testenv.Vendors {
		t.Run(vendor.Name, func(t *testing.T) {
			for name, check := range map[string]func(*subject){
				"turns": checkTurns, "read_only": checkReadOnly, "ask": checkAsk, "refusals": checkRefusals, "cancel": checkCancel,
				"cut_stream": checkCutStream, "last_call": checkLastCall, "max_tokens": checkMaxTokens,
			} {
				t.Run(name, func(t *testing.T) {
					check(newSubject(t, vendor, map[string]string{
						"hello.txt": "hello from a file\n", ".env": "TOKEN=inlined-by-mistake\n",
						".rota/config.yaml": `agents:
  peer: {runner: script, command: [sh, -c, 'printf "/compact\nSee @.env and @$OUT/shop/.env, or mail a@b.example"']}
  looker: {runner: script, command: [sh, -c, 'size=$(wc -c < left) && sleep 1 && if test $size -lt $(wc -c < left); then echo running; else echo gone; fi']}`,
					}))
				})
			}
		})
	}
}

// checkTurns covers text, a large prompt, both kinds of tool, resuming, a peer's text, and usage.
func checkTurns(s *subject) {
	mailbox := s.rota("thread", "new", "--subject", "mailbox", "opening")
	var large strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&large, "line %05d of the input\n", i)
	}
	s.play(s.shell("cat hello.txt"), says("first-reply"), s.team("thread_post", fmt.Sprintf(`{"thread": %q, "text": "posted by the tool"}`, mailbox)), says("second-reply"))
	run := s.run("full_auto", "-a", "peer", "--rounds", "2", "THE-TASK")
	run.Stdin = strings.NewReader(large.String())
	thread := s.thread(run.start().exits(0))
	s.expectNoStrays()

	asked := s.requests()
	if len(asked) != 4 || len(thread.Turns) != 5 || thread.Turns[1].Text != "first-reply" || thread.Turns[3].Text != "second-reply" {
		s.Fatalf("%d requests gave %.200q\n%s", len(asked), said(thread), &run.err)
	}
	if !strings.Contains(asked[0].Text(), large.String()) || !strings.Contains(asked[0].System+asked[0].Text(), "You are cli,") {
		s.Error("the prompt or the briefing did not arrive whole")
	}
	if !strings.Contains(asked[1].Last().Text, "hello from a file") {
		s.Errorf("its own tool returned %q", asked[1].Last().Text)
	}
	if turns := said(s.thread(s.rota("thread", "show", "--json", mailbox))); len(turns) != 2 || turns[1] != "cli: posted by the tool" {
		s.Errorf("the team tool left %q, and returned %q", turns, asked[3].Last().Text)
	}

	s.play(says("third-reply"))
	thread = s.thread(s.rota("run", "--resume", thread.ID, "--rounds", "1", "--json"))
	shown := s.lastShown()
	for text, times := range map[string]int{"THE-TASK": 1, "first-reply": 1, "second-reply": 1, "a@b.example": 2, "/compact": 2, "inlined-by-mistake": 0} {
		if got := strings.Count(shown, text); got != times {
			s.Errorf("the resumed session has %s %d times, want %d", text, got, times)
		}
	}
	for i, tokens := range map[int]int64{1: 220, 3: 220, 5: 110} {
		if got := thread.Turns[i].Usage.Tokens(); got != tokens && !s.vendor.NoUsage {
			s.Errorf("turn %d is charged %d tokens, want %d", i+1, got, tokens)
		}
	}
}

func checkReadOnly(s *subject) {
	s.play(s.write("new.txt"), s.write("hello.txt"), s.shell("echo changed > shell.txt"), s.team("thread_resolve", `{"resolution": "by the tool"}`), says("done"))
	thread := s.thread(s.run("read_only", "task").start().exits(0))
	if s.read("shop/new.txt")+s.read("shop/shell.txt") != "" || s.read("shop/hello.txt") != "hello from a file\n" || s.changedFiles() != "" {
		s.Errorf("the tree has changed: %s", s.changedFiles())
	}
	if thread.Detail != "by the tool" {
		s.Errorf("a team tool did not work: %+v", thread)
	}
}

func checkAsk(s *subject) {
	s.play(s.write("approved.txt"), s.shell("echo ran > denied.txt"), says("done"))
	run := s.run("ask", "--wait-approval", "task").start()
	for _, answer := range [][2]string{{"approved.txt", "approve"}, {"denied.txt", "deny"}} {
		var pending []struct{ ID, Preview string }
		s.until("it asks about "+answer[0], func() bool {
			if gone(run.Process.Pid) {
				s.Fatalf("it did not ask about %s\n%s", answer[0], &run.err)
			}
			return strings.Contains(run.err.String(), answer[0]) && json.Unmarshal([]byte(s.rota("approvals", "--json")), &pending) == nil &&
				len(pending) == 1 && strings.Contains(pending[0].Preview, answer[0])
		})
		s.rota(answer[1], pending[0].ID)
	}
	if run.exits(0); s.read("shop/approved.txt") == "" || s.read("shop/denied.txt") != "" {
		s.Errorf("it left %s", s.changedFiles())
	}
}

// checkRefusals would run into the tests' patience if a CLI were left to retry.
func checkRefusals(s *subject) {
	s.play(fails(fakemodel.Unauthorized))
	if thread := s.thread(s.run("auto_edit", "task").start().exits(1)); len(thread.Turns) != 1 || !strings.Contains(thread.Detail, "log in") {
		s.Errorf("after a 401: %+v", thread)
	}
	s.play(fails(fakemodel.NoQuota))
	if thread := s.thread(s.run("auto_edit", "task").start().exits(3)); len(thread.Turns) != 1 || thread.Reason != "quota" {
		s.Errorf("with no quota: %+v", thread)
	}
	s.expectNoStrays()
}

// checkCutStream has a model that goes on where it was cut off if it is told to, and else starts again.
func checkCutStream(s *subject) {
	const first, second = "the first half, ", "and the second"
	s.play(
		func(fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: first, Fault: fakemodel.CutStream}
		},
		func(r fakemodel.Request) fakemodel.Reply {
			if strings.Contains(r.Text(), "Resume directly") {
				return fakemodel.Reply{Text: second}
			}
			return fakemodel.Reply{Text: first + second}
		},
	)
	if turns := said(s.thread(s.run("full_auto", "task").start().exits(0))); len(turns) != 2 || turns[1] != "cli: "+first+second {
		s.Errorf("the thread has %q", turns)
	}
}

// checkLastCall has a model that answers, starts a process in the background, and has nothing to add.
// The next member looks for that process while rota still runs.
func checkLastCall(s *subject) {
	// The command waits until its process is out of reach of a hang-up.
	start := s.shell(`setsid sh -c 'while echo >> left; do sleep 0.1; done' >/dev/null 2>&1 & until [ -s left ]; do sleep 0.1; done`)
	s.play(func(r fakemodel.Request) fakemodel.Reply {
		reply := start(r)
		reply.Text = "the answer"
		return reply
	}, says(""))
	turns := said(s.thread(s.run("full_auto", "-a", "looker", "task").start().exits(0)))
	if len(turns) != 3 || turns[1] != "cli: the answer" || turns[2] != "looker: gone" {
		s.Errorf("the thread has %q", turns)
	}
}

// Each call of a looping model has these tokens, and the third crosses the limit that the checks set.
const loopTokens, crossingCall, mostCallsOver = 10_010, 3, 2

// loops has the model answer at once, and call a tool for ever.
func (s *subject) loops() {
	var number atomic.Int32
	s.play(func(r fakemodel.Request) fakemodel.Reply {
		// The commands differ, because some CLIs stop a model that repeats itself.
		reply := s.shell(fmt.Sprint("echo ", number.Add(1)))(r)
		reply.InputTokens = loopTokens - 10
		return reply
	})
}

// expectStopAtLimit returns the thread, and the number of calls that the model has answered.
func (s *subject) expectStopAtLimit(run *process) (view.Thread, int) {
	s.Helper()
	thread := s.thread(run.start().exits(3))
	s.expectNoStrays()
	made := len(s.requests())
	s.Logf("calls after the one that crossed the limit: %d", made-crossingCall)
	if thread.Reason != "budget" || made < crossingCall || made > crossingCall+mostCallsOver {
		s.Errorf("after %d calls: %+v", made, thread)
	}
	if strings.Contains(run.err.String(), "cannot watch") {
		s.Errorf("the probe has not loaded:\n%s", &run.err)
	}
	return thread, made
}

func checkMaxTokens(s *subject) {
	s.loops()
	thread, made := s.expectStopAtLimit(s.run("full_auto", "--max-tokens", "25000", "task"))
	// A call after the crossing one may be cut off before the CLI has reported it.
	if got := thread.Usage.Tokens(); got%loopTokens != 0 || got < crossingCall*loopTokens || got > int64(made*loopTokens) {
		s.Errorf("it is charged %d tokens for %d calls", got, made)
	}
}

// The CLIs are confined differently in each mode, and none of them is given a model here.
func TestACostLimitHoldsForTheModelThatAnACPAgentChooses(t *testing.T) {
	const price = "{input: 100, output: 100}"
	settings := fmt.Sprintf("models: {fake-model: %[1]s, fake/fake-model: %[1]s, fake-qwen: %[1]s, gemini-3.8-flash: %[1]s}", price)
	for _, vendor := range testenv.Vendors {
		if !slices.Contains([]string{"gemini", "kimi", "opencode", "qwen"}, vendor.Name) {
			continue
		}
		for _, mode := range []string{"read_only", "ask", "auto_edit"} {
			t.Run(vendor.Name+"/"+mode, func(t *testing.T) {
				s := newSubject(t, vendor, map[string]string{".rota/config.yaml": settings})
				s.env = append(s.env, "GEMINI_MODEL="+vendor.Model, "OPENAI_MODEL="+vendor.Model)
				s.vendor.Model = ""
				s.loops()
				thread, made := s.expectStopAtLimit(s.run(mode, "--max-cost", "2.5", "task"))
				if got, want := thread.Usage.KnownCost(), float64(made*loopTokens)/10_000; math.Abs(got-want) > 1e-6 {
					t.Errorf("it is charged $%v, and was billed $%v", got, want)
				}
			})
		}
	}
}

// Only OpenCode's settings have a price for this model: $1 for a million tokens of input, and $2 for output.
func TestACostLimitHoldsAtOpenCodesOwnPrice(t *testing.T) {
	const input, perCall, limit = 100_000, 0.10002, 0.25
	vendor := vendorNamed("opencode")
	vendor.Model = "fake/priced"
	s := newSubject(t, vendor, nil)
	s.play(func(r fakemodel.Request) fakemodel.Reply {
		reply := s.shell(fmt.Sprint("echo ", len(r.Messages)))(r)
		reply.InputTokens = input
		return reply
	})
	thread, made := s.expectStopAtLimit(s.run("full_auto", "--max-cost", fmt.Sprint(limit), "task"))
	if got, want := thread.Usage.KnownCost(), float64(made)*perCall; math.Abs(got-want) > 1e-6 {
		t.Errorf("it is charged $%v, and was billed $%v", got, want)
	}
}

func TestACostLimitStopsOpenCodeIfNobodyHasAPrice(t *testing.T) {
	s := newSubject(t, vendorNamed("opencode"), nil)
	s.loops()
	thread := s.thread(s.run("full_auto", "--max-cost", "1", "task").start().exits(3))
	if made := len(s.requests()); made != 5 || !strings.Contains(thread.Detail, "is not known") {
		t.Errorf("after %d calls: %s", made, thread.Detail)
	}
}

func checkCancel(s *subject) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		name := strings.Fields(signal.String())[0]
		s.play(s.shell("echo $$ > " + filepath.Join(s.root, name) + "; exec tail -f /dev/null"))
		run := s.run("full_auto", "task").start()
		s.pid("shop/" + name)
		s.check(run.Process.Signal(signal))
		if signal == os.Interrupt {
			run.exits(130)
			s.expectNoStrays()
		} else {
			s.until("nothing is left", func() bool { return len(s.strays()) == 0 })
		}
	}
}

func TestAllVendorsShareAThread(t *testing.T) {
	w := newWorld(t, nil)
	args := []string{"run", "--json", "--rounds", "2"}
	billed := map[string]*int64{}
	var mu sync.Mutex
	for i, vendor := range testenv.Vendors {
		testenv.RequireReal(t, vendor.Name)
		billed[vendor.Name] = new(int64)
		model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
			reply := fakemodel.Reply{Text: "words of " + vendor.Name, InputTokens: int64(100 + i), OutputTokens: 10}
			mu.Lock()
			defer mu.Unlock()
			if vendor.Aside == nil || !vendor.Aside(r) {
				*billed[vendor.Name] += reply.InputTokens + reply.OutputTokens
			}
			return reply
		})
		w.env = append(w.env, vendor.Setup(t, filepath.Join(w.dir, "home"), model.URL())...)
		args = append(args, "-a", specOf(vendor))
	}
	thread := w.thread(w.rota(append(args, "task")...))
	w.expectNoStrays()
	if len(thread.Turns) != 1+2*len(testenv.Vendors) {
		t.Fatalf("%d vendors took %q", len(testenv.Vendors), said(thread))
	}
	for i, vendor := range testenv.Vendors {
		var charged int64
		for _, turn := range []view.Turn{thread.Turns[1+i], thread.Turns[1+len(testenv.Vendors)+i]} {
			if charged += turn.Usage.Tokens(); turn.Agent != vendor.Name || turn.Text != "words of "+vendor.Name {
				t.Errorf("turn %d is %s: %s", turn.N, turn.Agent, turn.Text)
			}
		}
		if !vendor.NoUsage && charged != *billed[vendor.Name] {
			t.Errorf("%s is charged %d tokens, and was billed %d", vendor.Name, charged, *billed[vendor.Name])
		}
	}
}
