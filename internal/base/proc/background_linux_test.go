package proc

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s has not happened", what)
		}
	}
}

func inBackground(t *testing.T, script string) Command {
	c := shell(script)
	c.Dir = t.TempDir()
	c.Background = NewBackground(t.Context())
	t.Cleanup(c.Background.Close)
	return c
}

func TestDescendantsLiveUntilTheBackgroundIsClosed(t *testing.T) {
	t.Parallel()
	c := inBackground(t, brood)
	ids := parseIDs(t, output(t, c), 4)[1:]
	time.Sleep(grace + 200*time.Millisecond)
	if !c.Background.Running() || slices.ContainsFunc(ids, func(id int) bool { return !alive(id) }) {
		t.Errorf("not all of %v are running", ids)
	}
	c.Background.Close()
	expectGone(t, ids)
}

func TestLaterOutputNeitherBlocksNorKills(t *testing.T) {
	t.Parallel()
	c := inBackground(t, `(until test -e go; do sleep 0.01; done; head -c 5000000 /dev/zero && echo err >&2 && touch done) & echo early`)
	c.Stderr = writerFunc(func([]byte) (int, error) { return 0, errors.New("it is too late") })
	if got := output(t, c); got != "early\n" {
		t.Errorf("got %.20q", got)
	}
	writeFile(t, filepath.Join(c.Dir, "go"), "", 0o600)
	eventually(t, "the end of the writer", func() bool { return !c.Background.Running() })
	if _, err := os.Stat(filepath.Join(c.Dir, "done")); err != nil {
		t.Error(err)
	}
}

func TestAProgramThatLeavesDescendantsKeepsItsStatus(t *testing.T) {
	t.Parallel()
	c := inBackground(t, "sleep 1000 & exit 3")
	exit, _ := errors.AsType[*ExitError](Run(t.Context(), c))
	if exit == nil || exit.Code != 3 || !c.Background.Running() {
		t.Errorf("got %v", exit)
	}
}

func TestAStoppedProgramLeavesNothingInTheBackground(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var ids []int
	c := inBackground(t, "setsid sleep 1000 & echo $!; wait")
	c.Stdout = writerFunc(func(p []byte) (int, error) {
		ids = parseIDs(t, string(p), 1)
		cancel()
		return len(p), nil
	})
	if err := Run(ctx, c); !errors.Is(err, context.Canceled) || c.Background.Running() {
		t.Errorf("got %v", err)
	}
	expectGone(t, ids)
}

func TestTheBackgroundEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	parent := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"parent", brood, "in the background"}}
	out, err := parent.StdoutPipe()
	if err := errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	lines.Scan()
	ids := parseIDs(t, lines.Text(), 4)
	lines.Scan()
	if lines.Text() != "returned" || !slices.ContainsFunc(ids, alive) {
		t.Errorf("got %q, with %v", lines.Text(), ids)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	eventually(t, "the end of all descendants", func() bool { return !slices.ContainsFunc(ids, alive) })
}
