package gitcmd

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"testing"
)

func TestAGitThatIsCancelledLeavesNoLock(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	if _, err := Output(t.Context(), dir, "init"); err != nil {
		t.Fatal(err)
	}
	locks := func() []string {
		found, _ := filepath.Glob(filepath.Join(dir, ".git", "*.lock"))
		return found
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := Quiet(ctx, dir, "update-ref", "--stdin")
	input, _ := c.StdinPipe()
	output, _ := c.StdoutPipe()
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(input, "start\ndelete refs/heads/gone\nprepare\n")
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if lines.Text() == "prepare: ok" {
			break
		}
	}
	if len(locks()) == 0 {
		t.Fatal("git holds no lock, so the test shows nothing")
	}
	cancel()
	_ = c.Wait()
	if left := locks(); len(left) > 0 {
		t.Errorf("git has left %q", left)
	}
}
