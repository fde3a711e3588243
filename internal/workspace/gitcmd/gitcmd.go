// Package gitcmd runs git for rota's own purposes, unaffected by the variables of a hook that rota may run in.
package gitcmd

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
)

// A Command is a run of git that keeps what it says on stderr.
type Command struct {
	*exec.Cmd
	stderr bytes.Buffer
}

// New returns a git command. Of git's variables, it inherits only those that say where git's settings are.
func New(ctx context.Context, dir string, args ...string) *Command {
	c := &Command{Cmd: exec.CommandContext(ctx, "git", args...)}
	c.Dir = dir
	c.Stderr = &c.stderr
	// Git removes its lock files on SIGTERM. One that SIGKILL left would stop every later change to that ref or index.
	c.Cancel = func() error { return c.Process.Signal(syscall.SIGTERM) }
	c.WaitDelay = time.Minute
	c.Env = slices.DeleteFunc(c.Environ(), redirectsGit)
	return c
}

// redirectsGit reports whether a variable could point git at another repository.
func redirectsGit(pair string) bool {
	return strings.HasPrefix(pair, "GIT_") && !strings.HasPrefix(pair, "GIT_CONFIG_") && !strings.HasPrefix(pair, "GIT_CEILING_DIRECTORIES=")
}

// LeaveHook removes the variables with which git tells a hook where its repository and index are.
// A child that inherited them would work on the user's commit, whatever folder it is in.
func LeaveHook() {
	for _, name := range []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
	} {
		_ = os.Unsetenv(name)
	}
}

// noMonitor keeps git from starting the user's file monitor.
const noMonitor = "core.fsmonitor="

// Ask puts a quick question to git, with the user's settings as env has them. It reports false if
// there is no answer: git is missing, say, or there is no repository.
func Ask(dir string, env []string, args ...string) (string, bool) {
	out, err := ask(dir, env, args...)
	return out, err == nil
}

func ask(dir string, env []string, args ...string) (string, error) {
	ctx, cancel := awake.WithTimeout(context.Background(), time.Minute, context.DeadlineExceeded)
	defer cancel()
	c := New(ctx, dir, append([]string{"-c", noMonitor}, args...)...)
	c.Env = slices.DeleteFunc(append([]string{}, env...), redirectsGit)
	out, err := c.Output()
	return strings.TrimSuffix(string(out), "\n"), err
}

// Quiet is [New] for a work tree. It starts no hook and no file monitor, which are the user's programs.
// Git takes and prints paths as the disk has them: see [Composed].
func Quiet(ctx context.Context, dir string, args ...string) *Command {
	return New(ctx, dir, append([]string{"-c", noMonitor, "-c", "core.hooksPath=/dev/null", "-c", "core.precomposeUnicode=false"}, args...)...)
}

// Output runs a [Quiet] command and returns what it prints.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	return Quiet(ctx, dir, args...).Text(ctx)
}

// Text runs the command and returns what it prints.
func (c *Command) Text(ctx context.Context) (string, error) {
	out, err := c.Output()
	return string(out), c.Explain(ctx, err)
}

// Explain turns the error of a run into what git said.
func (c *Command) Explain(ctx context.Context, err error) error {
	switch said := strings.TrimSpace(c.stderr.String()); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case said != "":
		return cmp.Or(Refusal(said), fmt.Errorf("git: %s", said))
	}
	return fmt.Errorf("git: %w", err)
}
