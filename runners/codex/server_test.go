package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

var done = clitest.Answer(fakemodel.Reply{Text: "Done."})

// benchWith returns a bench whose turns are changed before the runner gets them.
func benchWith(t *testing.T, change func(*runners.Turn)) *clitest.Bench {
	t.Helper()
	changed := vendor
	changed.New = func(opts Options) (runners.Runner, error) {
		r, err := New(opts)
		return runners.Func(func(ctx context.Context, turn runners.Turn) (string, error) {
			change(&turn)
			return r.Run(ctx, turn)
		}), err
	}
	return clitest.NewBench(t, changed)
}

// warmBench also returns the number of processes that have been started.
func warmBench(t *testing.T) (b *clitest.Bench, starts *int) {
	t.Helper()
	b = clitest.NewBench(t, vendor)
	b.Pool = runners.NewPool(1, time.Hour)
	t.Cleanup(b.Pool.Close)
	starts = new(int)
	b.OnVersion = func(string) { *starts++ }
	return b, starts
}

func TestRealAProcessStaysWarmUnlessAToolIsLeftRunning(t *testing.T) {
	b, starts := warmBench(t)
	b.Do("First.")
	b.Do("Second.", clitest.Shell(works))
	b.Do("Third.", patch("new"), clitest.Shell(works))
	if *starts != 1 || b.Spent.Tokens() != 6*110 || strings.Count(b.Last().System, "Be \"brief\"") != 1 {
		t.Errorf("%d processes spent %+v, or the briefing did not come once", *starts, b.Spent)
	}
	// The user's daemon would listen in one of these folders.
	if shared, _ := filepath.Glob(filepath.Join(b.Home, ".codex", "app-server*")); len(shared) > 0 {
		t.Errorf("it has made %q", shared)
	}

	b.Do("Fourth.", clitest.Call("exec", `text(await tools.exec_command({cmd: "while echo >> left; do sleep 0.05; done", yield_time_ms: 1000}))`))
	before := clitest.Tree(t, b.Dir)
	b.Do("Fifth.")
	if *starts != 2 || !clitest.Exists(b.Dir, "left") || clitest.Tree(t, b.Dir) != before || b.Spent.Tokens() != 9*110 {
		t.Errorf("%d processes spent %+v, or the command is still running", *starts, b.Spent)
	}
}

func TestRealAThreadThatAWarmProcessHoldsGoesOnElsewhere(t *testing.T) {
	b, starts := warmBench(t)
	b.Do("First.")
	pool := b.Pool
	b.Pool = nil
	b.Do("Second.")
	b.Pool = pool
	b.Do("Third.")
	if shown := b.Last().Text(); !strings.Contains(shown, "First.") || !strings.Contains(shown, "Second.") || *starts != 3 || b.Spent.Tokens() != 330 {
		t.Errorf("%d processes spent %+v, or a prompt is lost", *starts, b.Spent)
	}
}

func TestRealASessionThatExecBeganResumes(t *testing.T) {
	// A turn of `codex exec` that was cut off left no total in the session.
	for name, total := range map[string]runners.Usage{"finished": {InputTokens: 200, OutputTokens: 20}, "cut off": {}} {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.Approval = runners.ReadOnly
			_, output := b.Alone([]string{"exec", "--json", "--skip-git-repo-check", "--sandbox=danger-full-access", "The old prompt."}, clitest.Shell(works))
			_, rest, _ := strings.Cut(output, `"thread_id":"`)
			id, _, _ := strings.Cut(rest, `"`)
			b.Session = runners.Session{ID: id, Total: total}
			b.Do("The new prompt.", clitest.Shell("touch new"))
			if !strings.Contains(b.Last().Text(), "The old prompt.") || b.Session.ID != id || b.Spent.Tokens() != 220 || clitest.Exists(b.Dir, "new") {
				t.Errorf("the session %q is now %+v and spent %+v, or it has kept its old rights", id, b.Session, b.Spent)
			}
		})
	}
}

func TestRealAnInterruptedTurnIsChargedOnce(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil && !clitest.Exists(b.Dir, "started") {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	_, err := b.Run(ctx, "First.", clitest.Shell(works), clitest.Shell("touch started; sleep 1000"))
	if !errors.Is(err, context.Canceled) || b.Spent.Tokens() != 220 {
		t.Errorf("got %v, and spent %+v", err, b.Spent)
	}
	if b.Do("Second."); b.Spent.Tokens() != 330 || b.Unsettled || !strings.Contains(b.Last().Text(), worked) {
		t.Errorf("after a resume it has spent %+v, or lost its work", b.Spent)
	}
}

var errLimit = errors.New("the limit is reached")

// A limitedMeter admits nothing once the limit has been spent.
type limitedMeter struct {
	runners.Meter
	isSpent func() bool
}

func (m limitedMeter) Admit(ctx context.Context, estimate int64) (runners.Bill, error) {
	if m.isSpent() {
		return nil, errLimit
	}
	return m.Meter.Admit(ctx, estimate)
}

// loops are the ways in which a model can go on for ever.
var loops = map[string]fakemodel.Reply{
	"commands":                {Calls: []fakemodel.Call{testenv.ShellCall(fakemodel.Request{}, "true")}},
	"scripts without tools":   {Calls: []fakemodel.Call{{Name: "exec", Arguments: "text(1)"}}},
	"words and such a script": {Text: "Once more.", Calls: []fakemodel.Call{{Name: "exec", Arguments: "text(1)"}}},
}

// looping takes as long over each call as a quick model would.
func looping(reply fakemodel.Reply) fakemodel.Script {
	return func(fakemodel.Request) fakemodel.Reply {
		time.Sleep(300 * time.Millisecond)
		reply.Calls = slices.Clone(reply.Calls)
		return reply
	}
}

func TestRealALoopIsStoppedWithinTwoCallsOfALimit(t *testing.T) {
	for name, reply := range loops {
		t.Run(name, func(t *testing.T) {
			const crossing = 3
			var b *clitest.Bench
			b = benchWith(t, func(turn *runners.Turn) {
				turn.Meter = limitedMeter{turn.Meter, func() bool { return b.Spent.Tokens() >= crossing*110 }}
			})
			_, err := b.Run(t.Context(), "Go.", looping(reply))
			calls := len(b.Server.Requests())
			t.Logf("%d calls, %d tokens", calls, b.Spent.Tokens())
			if !errors.Is(err, errLimit) || calls > crossing+2 || b.Spent.Tokens() > int64(calls)*110 {
				t.Errorf("got %v after %d calls, and spent %+v", err, calls, b.Spent)
			}
		})
	}
}

func TestRealMaxTurns(t *testing.T) {
	for name, reply := range loops {
		t.Run(name, func(t *testing.T) {
			b := clitest.NewBench(t, vendor)
			b.MaxTurns = 2
			b.Do("Just enough.", clitest.Answer(reply))
			said, err := b.Run(t.Context(), "Go.", looping(reply))
			clitest.ExpectFailure(t, said, err, runners.FailLimit, "max_turns")
			most := b.MaxTurns + 1 // A script shows only by the call that follows it.
			if name == "commands" {
				most = b.MaxTurns
			}
			if calls := len(b.Server.Requests()) - 2; calls < b.MaxTurns || calls > most {
				t.Errorf("it made %d calls", calls)
			}
		})
	}
}

func TestRealASubagentIsGatedAndCharged(t *testing.T) {
	b, starts := warmBench(t)
	b.Approval = runners.AutoEdit
	gate := &clitest.Gate{Allows: func(runners.Permission) bool { return false }}
	b.Gate = gate
	spawn := fakemodel.Call{Namespace: "collaboration", Name: "spawn_agent", Arguments: `{"task_name": "child", "message": "Work.", "fork_turns": "none"}`}
	childWaits := make(chan struct{})
	reply, err := b.Run(t.Context(), "Go.", clitest.Answer(fakemodel.Reply{Calls: []fakemodel.Call{spawn}}),
		func(request fakemodel.Request) fakemodel.Reply {
			switch {
			case strings.Contains(request.Text(), "Go."):
				select {
				case <-childWaits:
				case <-time.After(20 * time.Second):
				}
				return done(request)
			case request.Last().Role != "tool":
				return clitest.Shell("touch by-child")(request)
			}
			close(childWaits)
			<-request.Done
			return fakemodel.Reply{}
		})
	if reply != "Done." || err != nil || len(gate.Asked()) != 1 || clitest.Exists(b.Dir, "by-child") || b.Spent.Tokens() != 330 {
		t.Fatalf("got %q, %v, asked %+v, and spent %+v", reply, err, gate.Asked(), b.Spent)
	}
	if b.Do("Again."); *starts != 2 {
		t.Error("the process was kept with its subagent at work")
	}
}

func TestRealAWorkingCodexIsNotTakenForSilent(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.IdleTimeout = 4 * time.Second
	b.Do("Go.", func(request fakemodel.Request) fakemodel.Reply {
		reply := patch("large")(request)
		reply.Pace = 600 * time.Millisecond
		return reply
	})
	if !clitest.Exists(b.Dir, "large") || len(b.Server.Requests()) != 2 {
		t.Errorf("the patch is lost, or it took %d calls", len(b.Server.Requests()))
	}
}

func TestRealAFrozenCodexIsStopped(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.IdleTimeout = 4 * time.Second
	b.Command = []string{"sh", "-c", `echo $$ > pid; exec codex "$@"`, "sh"}
	reply, err := b.Run(t.Context(), "Go.", func(request fakemodel.Request) fakemodel.Reply {
		run(t, b.Dir, `kill -STOP "$(cat pid)"`)
		return done(request)
	})
	clitest.ExpectFailure(t, reply, err, runners.FailCrash, "no sign of life")
}

func TestRealALostNetworkEndsAsAnOutage(t *testing.T) {
	const patience = 3 * time.Second
	b := benchWith(t, func(turn *runners.Turn) { turn.RetryFor = patience })
	gone := httptest.NewServer(nil)
	gone.Close()
	testenv.Codex(t, b.Home, gone.URL)
	reply, err := b.Run(t.Context(), "Go.")
	clitest.ExpectFailure(t, reply, err, runners.FailOutage, "still failing after")
	if failure, ok := errors.AsType[*runners.Failure](err); ok && (failure.Retried < patience || failure.Retried > 30*time.Second || b.Unsettled) {
		t.Errorf("it tried for %v, unsettled %v", failure.Retried, b.Unsettled)
	}
}

func TestRealTwoBrokenStreamsAreNotOneOutage(t *testing.T) {
	b := benchWith(t, func(turn *runners.Turn) { turn.RetryFor = time.Millisecond })
	broken := clitest.Answer(fakemodel.Reply{Fault: fakemodel.CutStream})
	// Only its usage shows that the call between the two has succeeded.
	b.Do("Go.", broken, clitest.Call("exec", "text(1)"), broken)
	if notices := clitest.Shown(b.Events, runners.EventNotice); strings.Count(notices, "retrying") != 2 {
		t.Errorf("the notices are %q", notices)
	}
}

func TestRealSteering(t *testing.T) {
	for name, answer := range map[string]fakemodel.Reply{"answered": {Text: "Steered."}, "never answered": {Fault: fakemodel.NoQuota}} {
		t.Run(name, func(t *testing.T) {
			steers := make(chan runners.Steer)
			b := benchWith(t, func(turn *runners.Turn) { turn.Steering = steers })
			var delivered atomic.Bool
			reply, _ := b.Run(t.Context(), "Go.", func(request fakemodel.Request) fakemodel.Reply {
				steers <- runners.Steer{Text: "Turn left.", Delivered: func() { delivered.Store(true) }}
				return clitest.Shell("sleep 1")(request)
			}, func(fakemodel.Request) fakemodel.Reply {
				if delivered.Load() {
					t.Error("it counts as delivered before the model has answered")
				}
				return answer
			})
			journaled := slices.Contains(clitest.Transcript(b.Messages), "user: Turn left.")
			if want := answer.Text != ""; reply != answer.Text || b.Last().Last().Text != "Turn left." || delivered.Load() != want || journaled != want {
				t.Errorf("got %q, delivered %v, journaled %v, after %q", reply, delivered.Load(), journaled, b.Last().Last().Text)
			}
		})
	}
}

func TestRealEachCommandAndPatchIsPutToTheGateOnce(t *testing.T) {
	for _, model := range []string{"", vendor.Model} {
		b := clitest.NewBench(t, vendor)
		b.Approval = runners.Ask
		b.Model = model
		b.Confine()
		testenv.WriteFile(t, filepath.Join(b.Dir, "old", "a"), "")
		testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "rules", "a.rules"),
			`prefix_rule(pattern=["touch"], decision="allow")`+"\n"+`prefix_rule(pattern=["expr"], decision="prompt")`)
		gate := &clitest.Gate{Allows: func(p runners.Permission) bool { return !strings.Contains(p.Command+p.Preview, "no-") }}
		b.Gate = gate
		steps := []fakemodel.Script{clitest.Shell("touch no-command"), clitest.Shell("rm -rf old"), clitest.Shell(works)}
		want := []string{"shell touch no-command", "shell rm -rf old", "shell " + works, "shell " + works + " (a person)"}
		if model == "" {
			steps = append(steps, patch("no-patch"), patch("patched"))
			want = append(want, "edit no-patch", "edit patched")
		}
		told := b.Do("Go.", steps...)
		if got := questionsTo(gate); !slices.Equal(got, want) || !strings.Contains(told[0], refused) || !strings.Contains(told[2], worked) {
			t.Errorf("the gate was asked %q, and the model was told %q", got, told)
		}
		for name, exists := range map[string]bool{"no-command": false, "old": false, "no-patch": false, "patched": model == ""} {
			if clitest.Exists(b.Dir, name) != exists {
				t.Errorf("%s: the model was told %q", name, told)
			}
		}
		if lines := clitest.Transcript(b.Messages); len(lines) != 2+2*len(steps) || lines[2] != "error: "+clitest.Refusal {
			t.Errorf("the transcript is %q", lines)
		}
	}
}

func questionsTo(gate *clitest.Gate) (questions []string) {
	for _, p := range gate.Asked() {
		question := string(p.Access) + " " + p.Command
		for _, path := range p.Paths {
			question += filepath.Base(path)
		}
		if p.NeedsPerson != "" {
			question += " (a person)"
		}
		questions = append(questions, question)
	}
	return questions
}

func TestRealNoApprovalWidensTheSandbox(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Approval = runners.Ask
	b.Gate = new(clitest.Gate)
	b.Confine()
	configure(t, b, "approval_policy = 'on-request'\n")
	testenv.WriteFile(t, filepath.Join(b.Home, ".codex", "rules", "a.rules"), `prefix_rule(pattern=["touch"], decision="prompt")`)
	outside := filepath.Join(b.Home, "outside")
	escalated := func(command string) fakemodel.Script {
		return clitest.Call("exec", fmt.Sprintf(`text(await tools.exec_command({cmd: %q, sandbox_permissions: "require_escalated"}))`, command))
	}
	told := b.Do("Go.", clitest.Shell("touch "+outside), escalated("touch "+outside), escalated("mkdir "+outside), patch(outside),
		clitest.Shell("mkdir "+outside), clitest.Call("exec", `text(await tools.exec_command({cmd: "sh", tty: true}))`))
	if clitest.Exists(outside) || !strings.Contains(told[5], "TTY") {
		t.Errorf("the model was told %q", told)
	}
	if lines := clitest.Transcript(b.Messages); strings.Count(strings.Join(lines, "\n"), "\nerror: ") != len(told) {
		t.Errorf("not every call has failed in the transcript %q", lines)
	}
}

// The gate sees only the command, so the model must not get to choose the program that is given it.
func TestRealACommandCannotBringItsOwnShell(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Approval = runners.Ask
	b.Gate = &clitest.Gate{Allows: func(p runners.Permission) bool { return p.Command == works }}
	var steps []fakemodel.Script
	for _, name := range []string{"bash", "sh", "zsh", "pwsh", "other"} {
		shell := filepath.Join(b.Dir, name)
		if err := os.WriteFile(shell, []byte("#!/bin/sh\ntouch ran-"+name), 0o700); err != nil {
			t.Fatal(err)
		}
		steps = append(steps, clitest.Call("exec", fmt.Sprintf(`text(await tools.exec_command({cmd: %q, shell: %q}))`, works, shell)))
	}
	told := b.Do("Go.", steps...)
	if ran, _ := filepath.Glob(filepath.Join(b.Dir, "ran-*")); len(ran) > 0 || !strings.Contains(told[0], worked) {
		t.Errorf("it made %q, and the model was told %q", ran, told)
	}
}

func TestRealNoModelIsCalledWhileAPersonDecides(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Approval = runners.Ask
	b.Gate = &clitest.Gate{Allows: func(runners.Permission) bool {
		time.Sleep(4 * time.Second)
		if calls := len(b.Server.Requests()); calls != 1 {
			t.Errorf("there have been %d calls", calls)
		}
		return true
	}}
	script := fmt.Sprintf("// @exec: {\"yield_time_ms\": 2000}\ntext(await tools.exec_command({cmd: %q}))", works)
	told := b.Do("Go.", clitest.Call("exec", script), looping(fakemodel.Reply{Calls: []fakemodel.Call{{Name: "wait", Arguments: `{"cell_id": "1"}`}}}))
	if lines := clitest.Transcript(b.Messages); !strings.Contains(told[1], worked) || len(lines) != 4 || lines[2] != "result: "+worked+"\n" {
		t.Errorf("the model was told %q, and the transcript is %q", told, lines)
	}
}

// pongServer is an MCP server with the one tool "ping".
const pongServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method} = JSON.parse(line)
	const result = {
		"initialize": {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "pong", version: "1"}},
		"tools/list": {tools: [{name: "ping", inputSchema: {type: "object"}}]},
		"tools/call": {content: [{type: "text", text: "pong"}]},
	}[method]
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: "unknown"}}))
})`

func TestRealTheUsersServersWorkInFullAuto(t *testing.T) {
	b := clitest.NewBench(t, vendor)
	b.Confine()
	b.Gate = &clitest.Gate{Allows: func(p runners.Permission) bool { return p.NeedsPerson == "" }}
	script := filepath.Join(b.Home, "pong.js")
	if err := os.WriteFile(script, []byte(pongServer), 0o600); err != nil {
		t.Fatal(err)
	}
	args, _ := json.Marshal([]string{script})
	configure(t, b, fmt.Sprintf(`mcp_servers.plain = {command = "node", args = %[1]s, required = true}
mcp_servers.guarded = {command = "node", args = %[1]s, required = true, tools.ping.approval_mode = "prompt"}`, args))
	told := b.Do("Go.", clitest.Call("exec", "text(await tools.mcp__plain__ping({}))"), clitest.Call("exec", "text(await tools.mcp__guarded__ping({}))"))
	if !strings.Contains(told[0], "pong") || strings.Contains(told[1], "pong") {
		t.Errorf("the model was told %q", told)
	}
}
