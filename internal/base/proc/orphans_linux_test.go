package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TestMain lets the test binary be a parent that a test can kill or replace.
func TestMain(m *testing.M) {
	if os.Args[0] != "parent" {
		goleak.VerifyTestMain(m)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	c := shell(os.Args[1])
	c.Stdout = os.Stdout
	if len(os.Args) > 2 {
		c.Background = NewBackground(context.Background())
	}
	if err := Run(context.Background(), c); err != nil {
		fmt.Println(err)
	}
	if c.Background != nil {
		fmt.Println("returned")
		time.Sleep(time.Hour)
	}
}

// brood prints one line of ids: its own, a background child's, that of one in its own session, and
// that of one which has also lost its parent. All of them ignore polite signals.
const brood = `trap '' TERM INT HUP
sleep 1000 & a=$!
setsid sleep 1000 & b=$!
c=$(setsid sh -c 'sleep 1000 >/dev/null & echo $!')
echo $$ $a $b $c
`

func parseIDs(t *testing.T, line string, want int) []int {
	t.Helper()
	var ids []int
	for field := range strings.FieldsSeq(line) {
		if id, err := strconv.Atoi(field); err == nil {
			ids = append(ids, id)
		}
	}
	if len(ids) != want {
		t.Errorf("want %d process ids, got %q", want, line)
	}
	return ids
}

func alive(pid int) bool {
	p, ok := readProcess(pid)
	return ok && !p.zombie
}

func expectGone(t *testing.T, ids []int) {
	t.Helper()
	for _, id := range ids {
		if alive(id) {
			t.Errorf("process %d of %v survived", id, ids)
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
	}
}

// runAndThen runs a script that prints one line of ids, and hands them to act while it is running.
func runAndThen(ctx context.Context, t *testing.T, script string, count int, act func([]int)) error {
	var ids []int
	c := shell(script)
	c.Stdout = writerFunc(func(p []byte) (int, error) {
		ids = parseIDs(t, string(p), count)
		act(ids)
		return len(p), nil
	})
	err := Run(ctx, c)
	if ids == nil {
		t.Error("the script printed nothing")
	}
	expectGone(t, ids)
	return err
}

func TestNothingOutlivesTheProgram(t *testing.T) {
	t.Parallel()
	expectGone(t, parseIDs(t, output(t, shell(brood)), 4))
}

func TestNothingOutlivesTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := runAndThen(ctx, t, brood+"wait", 4, func([]int) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASignalToTheShimIsNotSuccess(t *testing.T) {
	t.Parallel()
	err := runAndThen(t.Context(), t, `trap 'exit 0' TERM; sleep 1000 & echo $PPID $$ $!; wait`, 3,
		func(ids []int) { _ = syscall.Kill(ids[0], syscall.SIGTERM) })
	if err == nil || !strings.Contains(err.Error(), "stopped by a signal") {
		t.Errorf("got %v", err)
	}
}

func TestTheCallerClearsUpAfterAKilledShim(t *testing.T) {
	t.Parallel()
	script := `trap '' TERM HUP; sleep 1000 & a=$!; setsid sleep 1000 & echo $PPID $$ $a $!; wait`
	err := runAndThen(t.Context(), t, script, 4, func(ids []int) { _ = syscall.Kill(ids[0], syscall.SIGKILL) })
	if err == nil || !strings.Contains(err.Error(), "supervisor died") {
		t.Errorf("got %v", err)
	}
}

func TestAStrangerHoldingThePipeDoesNotDelayRun(t *testing.T) {
	t.Parallel()
	var held *os.File
	err := runAndThen(t.Context(), t, `echo $$; exec sleep 1000`, 1, func(ids []int) {
		held, _ = os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", ids[0]), os.O_WRONLY, 0)
		_ = syscall.Kill(ids[0], syscall.SIGKILL)
	})
	if _, ok := errors.AsType[*ExitError](err); !ok || held.Close() != nil {
		t.Errorf("got %v, holding %v", err, held)
	}
}

// startParent starts a copy of this program, which runs script once release is closed.
func startParent(t *testing.T, path, script string) (parent *exec.Cmd, release io.Closer, out *bufio.Reader) {
	t.Helper()
	parent = &exec.Cmd{Path: path, Args: []string{"parent", script}, Env: []string{}}
	stdin, _ := parent.StdinPipe()
	stdout, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = parent.Process.Kill()
		_ = parent.Wait()
	})
	return parent, stdin, bufio.NewReader(stdout)
}

func TestNothingOutlivesAKilledCaller(t *testing.T) {
	t.Parallel()
	parent, release, out := startParent(t, "/proc/self/exe", brood+"wait")
	release.Close()
	line, _ := out.ReadString('\n')
	ids := parseIDs(t, line, 4)
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	giveUp := time.Now().Add(time.Minute)
	for _, id := range ids {
		for alive(id) && time.Now().Before(giveUp) {
			time.Sleep(killInterval)
		}
	}
	expectGone(t, ids)
}

func TestTheCallersFileMayBeReplaced(t *testing.T) {
	t.Parallel()
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "rota")
	writeFile(t, path, string(self), 0o755)
	_, release, out := startParent(t, path, "echo ran")
	writeFile(t, path+".new", "#!/bin/sh\nexit 1\n", 0o755)
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	release.Close()
	if line, _ := out.ReadString('\n'); line != "ran\n" {
		t.Errorf("got %q", line)
	}
}
