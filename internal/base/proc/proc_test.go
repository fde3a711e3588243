package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func shell(script string) Command { return Command{Argv: []string{"sh", "-c", script}} }

func output(t *testing.T, c Command) string {
	t.Helper()
	var out bytes.Buffer
	c.Stdout = &out
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func writeFile(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	// A child forked meanwhile would hold the file open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestStreamsArriveWhole(t *testing.T) {
	input := strings.Repeat("0123456789", 500_000)
	var stderr bytes.Buffer
	c := shell("cat; echo done >&2")
	c.Stdin, c.Stderr = strings.NewReader(input), &stderr
	if got := output(t, c); got != input || stderr.String() != "done\n" {
		t.Errorf("got %d of %d bytes, and %q", len(got), len(input), &stderr)
	}
}

func TestOneWriterKeepsTheOrderOfBothStreams(t *testing.T) {
	var both bytes.Buffer
	c := shell("echo 1; echo 2 >&2; echo 3")
	c.Stdout, c.Stderr = &both, &both
	if err := Run(t.Context(), c); err != nil || both.String() != "1\n2\n3\n" {
		t.Errorf("got %q, %v", &both, err)
	}
}

func TestStdinNeedNotBeRead(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	for _, stdin := range []io.Reader{bytes.NewReader(make([]byte, 8<<20)), silent} {
		c := shell("echo ok")
		c.Stdin = stdin
		if got := output(t, c); got != "ok\n" {
			t.Errorf("%T: got %q", stdin, got)
		}
	}
	if got := output(t, shell("cat; echo end")); got != "end\n" {
		t.Errorf("no stdin: got %q", got)
	}
}

func TestAFailingStreamStopsTheProgram(t *testing.T) {
	broken := errors.New("broken")
	fail := writerFunc(func([]byte) (int, error) { return 0, broken })
	for _, c := range []Command{
		{Argv: []string{"yes"}, Stdout: fail, Stderr: fail},
		{Argv: []string{"echo"}, Stdout: fail},
		{Argv: []string{"cat"}, Stdin: iotest.ErrReader(broken)},
	} {
		if err := Run(t.Context(), c); !errors.Is(err, broken) {
			t.Errorf("%s: got %v", c.Argv, err)
		}
	}
}

func TestEnvIsWholeAndLaterValuesWin(t *testing.T) {
	t.Setenv("INHERITED", "no")
	got := output(t, Command{Argv: []string{"env"}, Env: []string{"A=1", "B=\xff=x", "A=2"}})
	if got != "B=\xff=x\nA=2\n" {
		t.Errorf("got %q", got)
	}
	if got := output(t, Command{Argv: []string{"env"}}); got != "" {
		t.Errorf("nil Env: got %q", got)
	}
}

func TestTheProgramInheritsOnlyItsStreams(t *testing.T) {
	script := `for fd in 2 3 4 5 6; do if (: >&$fd) 2>/dev/null; then echo $fd; fi; done`
	if got := output(t, shell(script)); got != "2\n" {
		t.Errorf("open files: %q", got)
	}
}

func TestExitErrors(t *testing.T) {
	for script, want := range map[string]ExitError{
		"exit 7":     {Code: 7},
		"kill -9 $$": {Code: 137, Signal: syscall.SIGKILL},
		"kill -9 0":  {Code: 137, Signal: syscall.SIGKILL},
	} {
		err := Run(t.Context(), shell(script))
		if got, ok := errors.AsType[*ExitError](err); !ok || *got != want {
			t.Errorf("%s: got %v, want %v", script, err, &want)
		}
	}
}

func TestARelativeProgramIsFoundFromDir(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "agent"), "#!/bin/sh\nls\n", 0o755)
	if got := output(t, Command{Argv: []string{"./agent"}, Dir: dir}); got != "agent\n" {
		t.Errorf("got %q", got)
	}
	if got, err := Look("agent", "", []string{"PATH=/bin", "PATH=" + dir}); got != filepath.Join(dir, "agent") {
		t.Errorf("Look = %q, %v", got, err)
	}
}

func TestStartErrorsNameTheCause(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	writeFile(t, "plain", "#!/bin/sh\n", 0o644)
	writeFile(t, "crlf", "#!/bin/sh\r\n", 0o755)
	writeFile(t, "bom", "\ufeff#!/bin/sh\n", 0o755)
	for _, tc := range []struct {
		c    Command
		is   error
		says string
	}{
		{Command{}, errNoName, "empty"},
		{Command{Argv: []string{"no-such-program"}}, exec.ErrNotFound, "no-such-program"},
		{Command{Argv: []string{"crlf"}, Env: []string{"PATH=.:"}}, exec.ErrNotFound, "PATH"},
		{Command{Argv: []string{"./absent"}}, fs.ErrNotExist, "absent"},
		{Command{Argv: []string{"./plain"}}, fs.ErrPermission, "chmod +x"},
		{Command{Argv: []string{"plain"}, Env: []string{"PATH=" + dir}}, fs.ErrPermission, "chmod +x"},
		{Command{Argv: []string{dir}}, syscall.EISDIR, dir},
		{Command{Argv: []string{"./crlf"}}, fs.ErrNotExist, "CRLF"},
		{Command{Argv: []string{"./bom"}}, syscall.ENOEXEC, "byte order mark"},
		{Command{Argv: []string{"sh"}, Dir: "gone"}, fs.ErrNotExist, "working directory"},
		{Command{Argv: []string{"sh"}, Env: []string{"A=" + strings.Repeat("x", 8<<20)}}, syscall.E2BIG, "larger"},
		{Command{Argv: []string{"sh"}, Env: []string{"A=\x00"}}, nil, `"A" contains a NUL`},
	} {
		err := Run(t.Context(), tc.c)
		_, typed := errors.AsType[*StartError](err)
		if !typed || tc.is != nil && !errors.Is(err, tc.is) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%q: got %v, want %v and %q", tc.c.Argv, err, tc.is, tc.says)
		}
	}
}

func TestNothingStartsAfterTheContextHasEnded(t *testing.T) {
	cause := errors.New("too late")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	c := shell(": > ran")
	c.Dir = t.TempDir()
	if err := Run(ctx, c); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "ran")); err == nil {
		t.Error("the program ran")
	}
}

func TestAStoppedProgramMayTidyUpButHasNotSucceeded(t *testing.T) {
	for sig, want := range map[syscall.Signal]string{0: "term", syscall.SIGINT: "int"} {
		cause := errors.New("enough")
		ctx, cancel := context.WithCancelCause(t.Context())
		var out bytes.Buffer
		c := shell(`trap 'echo term; exit' TERM; trap 'echo int; exit' INT; echo up; while :; do sleep 0.05; done`)
		c.StopSignal = sig
		c.Stdout = writerFunc(func(p []byte) (int, error) {
			cancel(cause)
			return out.Write(p)
		})
		if err := Run(ctx, c); !errors.Is(err, cause) || out.String() != "up\n"+want+"\n" {
			t.Errorf("got %q, %v", &out, err)
		}
		cancel(nil)
	}
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		if err := Run(b.Context(), Command{Argv: []string{"true"}}); err != nil {
			b.Fatal(err)
		}
	}
}
