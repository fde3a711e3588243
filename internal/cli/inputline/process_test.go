package inputline

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/testutil/termtest"
)

// The test binary is also a small program with a line, for what needs a process of its own.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "program" {
		program()
		return
	}
	_ = os.Setenv("TERM", "xterm")
	goleak.VerifyTestMain(m)
}

func program() {
	screen := terminal.NewScreen(os.Stderr)
	line, err := Open(screen)
	if err != nil {
		panic(err)
	}
	defer line.Close()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		os.Exit(130)
	}()
	screen.Println("started")
	screen.Status("the status")
	defer screen.Status()
	line.SetHint("a hint that is rather long")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	line.Steer(ctx, "> ", func(m Message) error {
		screen.Println(fmt.Sprintf("got %q", m.Text))
		cancel()
		return nil
	})
}

// inShell runs a script with job control, in which $0 is the program.
func inShell(t *testing.T, script string) (*termtest.Terminal, *exec.Cmd) {
	shell := exec.CommandContext(t.Context(), "/bin/sh", "-mc", script, os.Args[0])
	// The emulator cuts its rows off on a resize, as xterm does.
	shell.Env = []string{"TERM=xterm", "XTERM_VERSION=1", "GORACE=atexit_sleep_ms=0"}
	tt := termtest.Start(t, shell, 40, 10)
	t.Cleanup(func() { _ = shell.Wait() })
	return tt, shell
}

func TestSuspend(t *testing.T) {
	for name, resume := range map[string]string{"fg": "", "bg and then fg": `bg; echo in the background; read -r _;`} {
		t.Run(name, func(t *testing.T) {
			tt, _ := inShell(t, `"$0" program; echo back in the shell; read -r _; `+resume+` fg; echo over`)
			tt.Wait("a hint")
			tt.Type("ab", termtest.Ctrl('z'))
			if v := tt.Wait("back in the shell"); !tt.IsRestored() || v.MarksPastes || strings.Contains(v.All, "the status") {
				t.Errorf("the shell got the terminal as it was:\n%s", v.All)
			}
			tt.Type(termtest.Enter)
			if resume != "" {
				tt.Wait("in the background")
				tt.Type(termtest.Enter)
			}
			tt.Wait("back in the shell", "the status\n> ab")
			tt.Type("c", termtest.Enter)
			tt.Wait(`got "abc"`, "over")
			tt.CheckHandedBack()
		})
	}
}

func TestCtrlCRestoresTheTerminalBeforeItSignalsTheJob(t *testing.T) {
	tt, shell := inShell(t, `exec "$0" program`)
	tt.Wait("a hint")
	tt.Type(termtest.Ctrl('c'))
	if err := shell.Wait(); err == nil || err.Error() != "exit status 130" {
		t.Errorf("the program ended with %v", err)
	}
	tt.CheckHandedBack()
}

func TestResize(t *testing.T) {
	tt, _ := inShell(t, `exec "$0" program`)
	tt.Wait("a hint")
	tt.Type("one two three four")
	wide := tt.Wait("> one two three four").All
	tt.Resize(16, 10)
	tt.Until("all is wrapped", func(v termtest.View) bool {
		return v.All == "started\nthe status\n> one two\n  three four\na hint that is\nrather long"
	})
	tt.Resize(40, 10)
	tt.Until("all is as before", func(v termtest.View) bool { return v.All == wide })
	for _, size := range [][2]int{{1, 1}, {3, 2}, {40, 10}} {
		tt.Resize(size[0], size[1])
		written := len(tt.View().Written)
		tt.Type("!")
		tt.Until("the line is drawn", func(v termtest.View) bool { return len(v.Written) > written })
	}
	tt.Type(termtest.Enter)
	tt.Wait(`got "one two three four!!!"`)
}
