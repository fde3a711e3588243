package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// enter types a line at the next prompt.
func (c *console) enter(line string) {
	c.w.Helper()
	c.expect("you> ")
	c.press(line + "\r")
}

func TestTheREPL(t *testing.T) {
	w := newWorld(t, nil)
	model := w.serve(func(r fakemodel.Request) fakemodel.Reply {
		switch last := r.Last(); {
		case last.Role == "tool":
			return fakemodel.Reply{Text: "tool finished"}
		case strings.HasSuffix(last.Text, "write it"):
			return play(`call write_file {"path": "a.txt", "content": "hello\n"}`, r)
		case strings.HasSuffix(last.Text, "think hard"):
			return play("hang", r)
		default:
			return fakemodel.Reply{Text: fmt.Sprintf("heard %q", last.Text)}
		}
	})
	other := group(`"session_id":"(\w+)"`, w.rota("--json", "an earlier prompt"))

	c := w.onTerminal("-m", "gpt-4o", "--approval", "ask")
	c.enter("helo\x1b[Dl")
	c.expect(`heard "hello"`)
	c.enter("\x1b[A again")
	c.expect(`heard "hello again"`)
	c.enter("\x1b[200~one\r:q\rthree\x1b[201~")
	c.expect(`heard "one\n:q\nthree"`)
	w.start("-c", "from elsewhere").exits(4)

	c.enter("write it")
	c.expect("+hello", "Allow?")
	c.press("a\n")
	c.expect("tool finished")
	c.enter("/undo")
	c.expect("remove")
	if w.read("shop/a.txt") != "" {
		t.Error("the file is still there")
	}

	asked := len(model.Requests())
	c.enter("think hard")
	w.until("the model is asked", func() bool { return len(model.Requests()) > asked })
	c.press("\x03")
	c.expect("Cancelled")
	c.enter("instead")
	c.expect(`undone your latest changes to \"a.txt\"`, "think hard", "Do not go on with it", `instead"`)
	asked++
	for _, step := range [][2]string{
		{":help", ":resume SESSION"}, {":cots", "did you mean cost"}, {"/cost", "tokens in"}, {":sessions", "an earlier prompt"},
		{":resume " + other, "Session " + other}, {"/etc/hosts is odd", `heard "/etc/hosts is odd"`},
	} {
		c.enter(step[0])
		c.expect(step[1])
	}
	if all := model.Requests(); len(all) != asked+2 || !strings.Contains(all[asked+1].Text(), "an earlier prompt") {
		t.Errorf("%d requests, the last with %q", len(all), all[len(all)-1].Text())
	}
	c.expect("you> ")
	c.press("\x03")
	c.expect("again to leave", "you> ")
	c.press("\x03")
	c.exits(130)

	// History and the session's approval outlast the process.
	first := group(`"id":"(\w+)","subject":"hello"`, w.rota("sessions", "--json"))
	c = w.onTerminal("resume", first)
	c.enter("\x1b[A")
	c.expect(`/etc/hosts is odd"`)
	c.enter("write it")
	c.expect("tool finished")
	c.enter(":q")
	c.exits(0)
}

func TestASilentStdinDoesNotHangAPrompt(t *testing.T) {
	w := newWorld(t, nil)
	w.serve(scripted("* echo"))
	p := w.command("hello")
	stdin, err := p.StdinPipe()
	w.check(err)
	defer stdin.Close()
	if got := p.start().exits(0); got != "Got: hello\n" {
		t.Error(got)
	}
}

func TestFiveHundredStepsFitASmallWindowAndSurviveAKill(t *testing.T) {
	testenv.RequireLong(t)
	const steps, window = 500, 8192
	for _, strategy := range []string{"lanes", "llm", "algorithmic", "none"} {
		t.Run(strategy, func(t *testing.T) {
			w := newWorld(t, map[string]string{"small.txt": strings.Repeat("a line of text\n", 40), "large.txt": strings.Repeat("a line of text\n", 4000)})
			var step, oversized atomic.Int32
			w.serve(func(r fakemodel.Request) fakemodel.Reply {
				reply := fakemodel.Reply{InputTokens: int64(len(r.Body) / 4), Text: "a summary"}
				if reply.InputTokens > window {
					oversized.Add(1)
					return fakemodel.Reply{Fault: fakemodel.TooLong}
				}
				if len(r.Tools) == 0 {
					return reply
				}
				if !strings.Contains(r.System, "THE SYSTEM PROMPT") || !strings.Contains(r.Text(), "THE TASK") {
					t.Errorf("step %d has lost the system prompt or the task", step.Load())
				}
				switch n := step.Add(1); {
				case n == steps/2:
					return play("hang", r)
				case n > steps:
					reply.Text = "finished"
				default:
					file := map[bool]string{true: "large.txt", false: "small.txt"}[n%25 == 0]
					reply.Text, reply.Calls = "", []fakemodel.Call{{Name: "read_file", Arguments: fmt.Sprintf(`{"path": %q}`, file)}}
				}
				return reply
			})
			first := w.start("-m", "gpt-4o", "--compress", strategy, "--context-tokens", fmt.Sprint(window), "--max-turns", "600", "--system-prompt", "THE SYSTEM PROMPT", "THE TASK")
			w.until("half the steps are done", func() bool { return step.Load() >= steps/2 || gone(first.Process.Pid) })
			w.check(first.Process.Kill())
			first.exits(-1)

			answer := w.rota("-c", "--max-turns", "600")
			stored := strings.Count(w.rota("sessions", "export", group(`"id":"(\w+)"`, w.rota("sessions", "--json"))), `"role":"tool"`)
			if answer != "finished" || stored != steps-1 || oversized.Load() != 0 {
				t.Errorf("answer %q, %d results stored, %d requests too large", answer, stored, oversized.Load())
			}
		})
	}
}
