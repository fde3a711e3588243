package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const (
	waitingNote   = "Waiting for piped input from "
	silentWarning = "stdin has been silent for 3s"
)

func newPipeWorld(t *testing.T) *world {
	return newWorld(t, map[string]string{".rota/config.yaml": "agents: {r: {runner: script, command: [echo, ok]}}"})
}

// slowPipeline runs `cat gate | command`, where the gate is a named pipe that stays silent until
// rota has said that it waits. It then sends input through, and returns the finished process.
func (w *world) slowPipeline(command, input string) *process {
	w.Helper()
	gate := filepath.Join(w.dir, "gate")
	w.check(syscall.Mkfifo(gate, 0o600))
	p := w.command()
	p.Path = exec.Command("sh").Path
	p.Args = []string{"sh", "-c", `cat "$OUT/gate" | ` + command}
	p.start()
	w.until("rota has said how it treats stdin", func() bool { return strings.Contains(p.err.String(), "</dev/null") })
	testenv.WriteFile(w.T, gate, input)
	p.exits(0)
	notes := p.err.String()
	if strings.Count(notes, "Waiting for") != 1 || !strings.Contains(notes, waitingNote+"cat;") || strings.Contains(notes, "silent") {
		w.Errorf("stderr should have one note about stdin, which names cat:\n%s", notes)
	}
	return p
}

func TestARunWaitsForASlowPipeline(t *testing.T) {
	t.Parallel()
	const run = "rota run -a r --rounds 1 Review"
	const withDiff = "Review\n\nPiped input:\n```\nthe diff\n```"
	for _, test := range []struct {
		name, command, input, want string
	}{
		{name: "plain", command: run, input: "the diff\n", want: withDiff},
		{name: "behind a shell", command: "sh -c '" + run + "; exit $?'", input: "the diff\n", want: withDiff},
		{name: "behind timeout", command: "timeout 600 " + run, input: "the diff\n", want: withDiff},
		{name: "empty in the end", command: run, want: "Review"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if strings.HasPrefix(test.command, "timeout") && runtime.GOOS != "linux" {
				t.Skip("macOS has no timeout command")
			}
			w := newPipeWorld(t)
			w.slowPipeline(test.command, test.input)
			task := w.latest().Turns[0].Text
			if task != test.want {
				t.Errorf("the task is %q, want %q", task, test.want)
			}
		})
	}
}

func TestAPromptWaitsForASlowPipeline(t *testing.T) {
	w := newWorld(t, nil)
	w.serve(scripted("* echo"))
	answer := w.slowPipeline("rota -p Review", "the diff\n").out.String()
	if !strings.Contains(answer, "the diff") {
		t.Errorf("the model got no diff: %q", answer)
	}
}

func TestARunStartsIfItsParentHoldsStdinOpen(t *testing.T) {
	w := newPipeWorld(t)
	run := w.command("run", "-a", "r", "--rounds", "1", "Review")
	stdin, err := run.StdinPipe()
	w.check(err)
	defer stdin.Close()
	run.start().exits(0)
	notes := run.err.String()
	if !strings.Contains(notes, silentWarning) || strings.Contains(notes, waitingNote) {
		t.Errorf("stderr should warn of the silence, and not speak of waiting:\n%s", notes)
	}
}
