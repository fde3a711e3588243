package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/termtest"
)

// inWindow starts a process on an emulated terminal of the usual size.
func (w *world) inWindow(p *process) *termtest.Terminal {
	w.Helper()
	p.Stdout, p.Stderr = nil, nil
	window := termtest.Start(w.T, p.Cmd, 80, 24)
	w.Cleanup(func() { _ = p.wait() })
	return window
}

// shellCommand is a script for sh, with flags such as -m for job control.
func (w *world) shellCommand(flags, script string) *process {
	p := w.command()
	p.Path = "/bin/sh"
	p.Args = []string{"sh", flags, script}
	// A child of a shell that was killed would keep the test waiting for its output.
	p.WaitDelay = 10 * time.Second
	return p
}

// A gatedModel answers each call with the line of a script that the test hands it.
type gatedModel struct {
	calls   chan fakemodel.Request
	replies chan string
}

func (w *world) serveGated() gatedModel {
	m := gatedModel{calls: make(chan fakemodel.Request, 20), replies: make(chan string, 20)}
	w.serve(func(r fakemodel.Request) fakemodel.Reply {
		m.calls <- r
		select {
		case line := <-m.replies:
			return play(line, r)
		case <-r.Done:
			return fakemodel.Reply{Fault: fakemodel.ServerError}
		}
	})
	return m
}

func (m gatedModel) nextCall(w *world) (call fakemodel.Request) {
	w.Helper()
	w.until("the model is called", func() bool { return len(m.calls) > 0 })
	return <-m.calls
}

// sendUnsent runs the command that a run has given for what was left in its line.
func (w *world) sendUnsent(window *termtest.Terminal) {
	w.Helper()
	command := group(`To send it: (.*)\r\n`, window.Settle().Written)
	if command == "" {
		w.Fatalf("no command is shown:\n%s", window.View().All)
	}
	w.shellCommand("-c", command).start().exits(0)
}

func TestTheInputLineSteersARun(t *testing.T) {
	w := newWorld(t, map[string]string{"a.txt": "text", "edit": "echo editing; read -r text; echo \"$text\" >\"$1\"\n"})
	w.env = append(w.env, "EDITOR=sh edit")
	model := w.serveGated()
	run := w.command("run", "-a", "coder=native:gpt-4o", "--approval", "ask", "--rounds", "1", "task")
	window := w.inWindow(run)
	model.nextCall(w)
	window.Wait("Ctrl-C pauses\n>\nEnter reaches coder before its next model call · Ctrl-X interrupts coder")

	window.Type("[update] #plan", termtest.Enter)
	window.Wait("editing")
	window.Type("in the editor", termtest.Enter)
	window.Wait("Updated #plan.")
	window.Type("[view] #plan", termtest.Enter)
	window.Wait("Updated #plan.\nin the editor")
	window.Type("[view] #missing", termtest.Enter)
	window.Wait("rota: ", "\n> [view] #missing")
	window.Type(termtest.Ctrl('u'))

	window.Paste("use\ttabs\nplease")
	window.Type(termtest.Enter)
	window.Wait("user", "please\n  It reaches coder before its next model call.")
	window.Type("then sa")
	window.Wait("> then sa")
	model.replies <- `call run_shell {"command": "touch $OUT/ran"}`
	window.Wait("touch $OUT/ran", "Allow?")
	window.Type("n", termtest.Enter)
	if text := model.nextCall(w).Text(); !strings.Contains(text, "use\ttabs\nplease") {
		t.Errorf("the model did not get the message:\n%s", text)
	}
	window.Wait("n no: n", "> then sa")

	window.Type("y stop", termtest.Ctrl('x'))
	window.Wait("It interrupts coder.")
	if text := model.nextCall(w).Text(); !strings.Contains(text, "then say stop") {
		t.Errorf("the model did not get the interrupting message:\n%s", text)
	}
	window.Type("it's too late")
	window.Wait("> it's too late")
	model.replies <- "say stopped"
	run.exits(0)
	window.CheckHandedBack()
	shown := window.View().All
	if strings.Count(shown, "stopped") != 1 || strings.Contains(shown, "Ctrl-C pauses") || strings.Contains(shown, "\n>") {
		t.Errorf("the scrollback has remains of the footer:\n%s", shown)
	}

	model.replies <- "say in time"
	w.sendUnsent(window)
	want := []string{"user: task", "user: use\ttabs\nplease", "user: then say stop", "coder: stopped", "user: it's too late", "coder: in time"}
	if turns := said(w.latest()); !slices.Equal(turns, want) {
		t.Errorf("%q", turns)
	}
}

func TestTheInputLineKeepsALongTextAfterAVerifiedRun(t *testing.T) {
	w := newWorld(t, nil)
	model := w.serveGated()
	run := w.command("run", "-a", "coder=native:gpt-4o", "--until", "test -f made", "task")
	window := w.inWindow(run)
	window.Wait("Enter reaches coder")
	long := strings.Repeat("a\tline\n", 2000) + "end"
	window.Paste(long)
	window.Wait("> [2001 lines, 14003 bytes]")
	model.replies <- `call write_file {"path": "made", "content": "x"}`
	model.replies <- "say made"
	run.exits(0)
	model.replies <- `call write_file {"path": "more", "content": "x"}`
	model.replies <- "say heard\nDONE"
	w.sendUnsent(window)
	if turns := said(w.latest()); !slices.Equal(turns, []string{"user: task", "coder: made", "user: " + long, "coder: heard\nDONE"}) {
		t.Errorf("%.100q", turns)
	}
}

func TestTheInputLineOfABranchAndOfAPlan(t *testing.T) {
	w := newWorld(t, map[string]string{"plan.md": "- [ ] One task\n"})
	model := w.serveGated()
	run := w.command("run", "-a", "coder=native:gpt-4o", "--branch", "work", "task")
	window := w.inWindow(run)
	model.nextCall(w)
	window.Wait("Enter reaches coder")
	window.Type("hurry", termtest.Enter, "unsent")
	window.Wait("hurry\n  It reaches coder", "> unsent")
	window.Type(termtest.Ctrl('c'))
	run.exits(130)
	window.Wait("To send it: rota run --resume ", " unsent")
	window.CheckHandedBack()

	run = w.command("plan", "run", "plan.md", "-a", "coder=native:gpt-4o", "--approval", "ask")
	window = w.inWindow(run)
	model.nextCall(w)
	window.Wait("One task", "Ctrl-C pauses\n", "rota attach")
	window.Type("y", termtest.Enter, termtest.Ctrl('l'))
	window.Until("the window is cleared", func(v termtest.View) bool { return strings.Contains(v.Written, "\x1b[2J") })
	model.replies <- `call run_shell {"command": "touch $OUT/ran"}`
	window.Wait("Allow?")
	window.Type("n not that", termtest.Enter)
	if result := model.nextCall(w).Last().Text; !strings.Contains(result, "not that") {
		t.Errorf("the call's result: %s", result)
	}
	window.Type(termtest.Ctrl('c'))
	run.exits(130)
	window.CheckHandedBack()
}

func TestTheInputLineLeavesAPassphraseToTheProgramThatSigns(t *testing.T) {
	w := newWorld(t, nil)
	signer := filepath.Join(w.dir, "sign")
	w.check(os.WriteFile(signer, []byte(`#!/bin/sh
cat >/dev/null
printf 'Passphrase %s: ' "$(wc -l <$OUT/heard)" >/dev/tty
read -r phrase </dev/tty
echo "$phrase" >>$OUT/heard
printf '\n[GNUPG:] SIG_CREATED \n' >&2
echo signature
`), 0o755))
	w.shellCommand("-c", ": >$OUT/heard; git config commit.gpgSign true; git config gpg.program "+signer).start().exits(0)
	model := w.serveGated()
	run := w.command("run", "-a", "coder=native:gpt-4o", "--branch", "work", "task")
	window := w.inWindow(run)
	for i := range 2 {
		window.Wait(fmt.Sprintf("Passphrase %d:", i))
		window.Type("secret", termtest.Enter)
	}
	model.nextCall(w)
	window.Wait("Enter reaches coder")
	window.Type(termtest.Ctrl('c'))
	run.exits(130)
	if heard, history := w.read("heard"), w.read("state/history"); heard != "secret\nsecret\n" || history != "" {
		t.Errorf("the program heard %q, and the line %q", heard, history)
	}
}

func TestASignalRestoresTheTerminal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
			run := w.command("run", "task")
			run.Stdin = strings.NewReader("piped")
			window := w.inWindow(run)
			window.Wait("\nEnter ")
			window.Type("-half")
			window.Wait("> -half")
			w.check(run.Process.Signal(signal))
			run.exits(130)
			window.Wait("not sent", "-- -half")
			window.CheckHandedBack()
			if history := w.read("state/history"); history != "\"-half\"\n" {
				t.Errorf("the history: %q", history)
			}
		})
	}
}

func TestASecondCtrlCEndsARunThatCannotPause(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": blockingAgent})
	run := w.command("run", "task")
	window := w.inWindow(run)
	w.pid("child")
	window.Wait("\nEnter ")
	hub := w.pid("state/hub.pid")
	w.check(syscall.Kill(hub, syscall.SIGSTOP))
	defer func() { w.check(syscall.Kill(hub, syscall.SIGCONT)) }()
	window.Type("half", termtest.Ctrl('c'))
	w.until("the first Ctrl-C has stopped the agent", func() bool { return gone(w.pid("child")) })
	window.Type(termtest.Ctrl('c'))
	run.exits(130)
	window.Wait("Not sent: half")
	window.CheckHandedBack()
}

func TestARunLeavesTheKeysToOthers(t *testing.T) {
	const agent = `agents:
  slow:
    runner: script
    command: [sh, -c, 'if (: </dev/tty) || test -t 0 || test -t 2; then echo terminal; else echo none; fi >$OUT/child 2>/dev/null; read -r _ <$OUT/go; echo done']
`
	w := newWorld(t, map[string]string{".rota/config.yaml": agent})
	w.check(exec.CommandContext(t.Context(), "mkfifo", w.dir+"/go").Run())
	const run = "rota run --rounds 1 task"
	const reader = `read -r keys </dev/tty; echo "read $keys"; echo >$OUT/go`
	for i, shell := range []*process{
		w.shellCommand("-mc", run+" & "+reader+"; wait $!"),
		w.shellCommand("-c", run+" & "+reader+"; wait $!"),
		w.shellCommand("-c", run+" | { "+reader+"; cat; }"),
	} {
		window := w.inWindow(shell)
		window.Wait("round 1 of 1")
		window.Type(fmt.Sprint("keys ", i), termtest.Enter)
		window.Wait(fmt.Sprint("read keys ", i))
		shell.exits(0)
		if written := window.Settle().Written; strings.Contains(written, "\x1b[?2004h") || w.read("child") != "none\n" {
			t.Errorf("%v: the agent had %q, and the terminal got %q", shell.Args, w.read("child"), written)
		}
	}
}

func TestTheREPLKeepsWhatIsTypedDuringATurn(t *testing.T) {
	w := newWorld(t, nil)
	model := w.serveGated()
	repl := w.command("-m", "gpt-4o", "--no-session-persistence")
	window := w.inWindow(repl)
	window.Wait("you>")
	window.Type("first", termtest.Enter, "second", termtest.Enter, "thi")
	model.nextCall(w)
	window.Wait("> thi\nNext: second")
	model.replies <- "say one"
	if prompt := model.nextCall(w).Last().Text; prompt != "second" {
		t.Errorf("the second prompt: %q", prompt)
	}
	window.Wait("one", "you> second", "> thi\nEnter sends")
	window.Type("rd", termtest.Ctrl('x'))
	if prompt := model.nextCall(w).Last().Text; !strings.HasSuffix(prompt, "third") {
		t.Errorf("the third prompt: %q", prompt)
	}
	window.Type("fourth", termtest.Enter)
	window.Wait("Next: fourth")
	window.Type(termtest.Ctrl('c'))
	window.Wait("you> third", "Cancelled.\nyou> fourth")
	window.Type(termtest.Ctrl('u'), termtest.Ctrl('d'))
	repl.exits(0)
	window.CheckHandedBack()
	if history := w.read("state/history"); history != "" {
		t.Errorf("a private session has a history: %q", history)
	}
}
