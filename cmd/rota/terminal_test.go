package main

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// A console is a process on a terminal of its own.
type console struct {
	*process
	tty *os.File
	// read is how much of the output has been matched.
	read int
	// drained is set once the terminal has closed, and all of the output is there.
	drained atomic.Bool
}

func (w *world) onTerminal(args ...string) *console {
	w.Helper()
	return w.startOnTerminal(w.command(args...))
}

func (w *world) startOnTerminal(p *process) *console {
	w.Helper()
	c := &console{process: p}
	c.Stdout, c.Stderr = nil, nil
	tty, err := pty.StartWithSize(c.Cmd, &pty.Winsize{Rows: 40, Cols: 120})
	w.check(err)
	// A copy that Go polls, so that closing it ends the read below and hangs up.
	c.tty = pollable(w, tty)
	var reader sync.WaitGroup
	reader.Go(func() {
		_, _ = io.Copy(&c.out, c.tty)
		c.drained.Store(true)
	})
	w.Cleanup(func() {
		_ = c.wait()
		_ = c.tty.Close()
		reader.Wait()
	})
	return c
}

func pollable(w *world, file *os.File) *os.File {
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	w.check(err)
	w.check(unix.SetNonblock(fd, true))
	return os.NewFile(uintptr(fd), file.Name())
}

// expect waits for each text, after whatever was expected before.
func (c *console) expect(texts ...string) {
	c.w.Helper()
	defer func() {
		if c.w.Failed() {
			c.w.Log(c.out.String())
		}
	}()
	for _, text := range texts {
		c.w.until("the terminal shows "+text, func() bool { return strings.Contains(c.out.String()[c.read:], text) })
		c.read += strings.Index(c.out.String()[c.read:], text) + len(text)
	}
}

func (c *console) press(keys string) {
	c.w.Helper()
	_, err := c.tty.WriteString(keys)
	c.w.check(err)
}

func TestATerminalShowsTheRunAsItHappens(t *testing.T) {
	w := newWorld(t, map[string]string{"a.txt": "text"})
	seen := make(chan struct{})
	w.serve(func(r fakemodel.Request) fakemodel.Reply {
		if r.Last().Role == "user" {
			return fakemodel.Reply{Text: "Let me look. ", Calls: []fakemodel.Call{{Name: "read_file", Arguments: `{"path": "a.txt"}`}}}
		}
		select {
		case <-seen:
		case <-r.Done:
		}
		return fakemodel.Reply{Text: "All \x1b]0;title\x07 fine"}
	})
	w.env = append(w.env, "NO_COLOR=1")
	c := w.onTerminal("run", "-a", "coder=native:gpt-4o", "--rounds", "1", "task")
	c.expect("coder (native:gpt-4o) · round 1 of 1", "read_file a.txt", "in all · Ctrl-C pauses")
	close(seen)
	c.expect("fine", "ran its 1 round", "200 tokens in, 20 out")
	if shown := c.exits(0); !strings.Contains(shown, "Let me look.") ||
		regexp.MustCompile(`\x1b(\]|\[[0-9;]*m)`).MatchString(shown) {
		t.Errorf("%q", shown)
	}
}

func TestCtrlCAndAClosedTerminalPauseTheThread(t *testing.T) {
	for _, how := range []string{"ctrl-c", "close"} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
			c := w.onTerminal("run", "task")
			child := w.pid("child")
			if how == "close" {
				w.check(c.tty.Close())
			} else {
				c.press("\x03")
				c.expect("rota run --resume ")
			}
			if c.exits(130); !gone(child) || w.latest().Reason != "interrupted" {
				t.Errorf("child gone: %v, %+v", gone(child), w.latest())
			}
		})
	}
}

func TestOnlyATerminalPostsAsTheUser(t *testing.T) {
	w := newWorld(t, nil)
	id := w.rota("thread", "new", "opening")
	w.onTerminal("post", id, "typed").exits(0)
	if turns := said(w.latest()); !slices.Equal(turns, []string{"script: opening", "user: typed"}) {
		t.Error(turns)
	}
}

func TestTheTerminalAnswersRequests(t *testing.T) {
	w := newWorld(t, map[string]string{"a.txt": "old\n"})
	model := w.serve(scripted(`
* call edit_file {"path": "a.txt", "old_string": "old", "new_string": "new"}
* call run_shell {"command": "touch $OUT/refused"}
* call run_shell {"command": "expr one"}
* call run_shell {"command": "expr two | cat"}
* call run_shell {"command": "seq 3 3"}
* call ask_human {"question": "Which colour?"}
* say done`))
	c := w.onTerminal("run", "-a", "native:gpt-4o", "--approval", "ask", "--rounds", "1", "task")
	for _, step := range [][]string{{"-old", "+new", "y"}, {"touch $OUT/refused", "n use make"}, {"expr one", "Suggested pattern: expr *", "p"}, {"seq 3 3", "r seq 3 *"}} {
		c.expect("asks to use")
		c.expect(step[:len(step)-1]...)
		c.expect("Allow?")
		c.press(step[len(step)-1] + "\n")
	}
	c.expect("Your answer")
	c.press("teal\n")
	c.exits(0)

	var results []string
	for _, m := range model.Requests()[6].Messages {
		if m.Role == "tool" {
			results = append(results, strings.TrimSpace(m.Text))
		}
	}
	if w.read("shop/a.txt") != "new\n" || !strings.Contains(results[1], "said: use make") || !slices.Equal(results[2:], []string{"one", "two", "3", "teal"}) {
		t.Errorf("%q", results)
	}
	if kept := w.rota("allowed"); kept != "run_shell seq 3 *" {
		t.Errorf("always allowed: %q", kept)
	}
}

func TestPipedInputThatComesLateIsNotLost(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
	run := w.command("run", "task")
	stdin, err := run.StdinPipe()
	w.check(err)
	run.start()
	w.pid("child")
	_, err = io.WriteString(stdin, "slow output")
	w.check(errors.Join(err, stdin.Close()))
	w.until("the input is a turn", func() bool { return strings.Contains(strings.Join(said(w.latest()), "\n"), "slow output") })
	w.check(run.Process.Signal(os.Interrupt))
	run.exits(130)
}
