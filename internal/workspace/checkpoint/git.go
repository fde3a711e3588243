package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// blobOptions make git write fast, durably and for the owner alone, and stream what is large.
var blobOptions = []string{
	"--git-dir=blobs.git", "-c", "core.compression=1", "-c", "core.fsync=objects,pack-metadata",
	"-c", "core.sharedRepository=0600", "-c", "core.bigFileThreshold=" + strconv.Itoa(mostBuffered),
}

// inBlobs prepares a git command for the private repository, with none of the user's settings.
func (s *Store) inBlobs(ctx context.Context, args ...string) *gitcmd.Command {
	c := gitcmd.New(ctx, s.dir, slices.Concat(blobOptions, args)...)
	c.Env = append(c.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")
	return c
}

// notInstalledError is an [ErrNoGit] with other words, since there may well be a repository.
type notInstalledError struct{}

func (notInstalledError) Error() string {
	return "undo needs the program git, which is not on the PATH"
}
func (notInstalledError) Unwrap() error { return ErrNoGit }

// ask runs git in dir. It reports false if git exits with 1, which is how git says no. The error is
// [ErrNoGit] only if git is missing or has found no repository, and never if it could not be run.
func ask(ctx context.Context, dir string, args ...string) (answer string, yes bool, err error) {
	git := gitcmd.Quiet(ctx, dir, args...)
	git.Env = append(git.Env, "LC_ALL=C")
	out, err := git.Output()
	switch {
	case err == nil:
		return strings.TrimSuffix(string(out), "\n"), true, nil
	case errors.Is(err, exec.ErrNotFound):
		return "", false, notInstalledError{}
	case git.ProcessState == nil:
		return "", false, fmt.Errorf("git cannot be started: %w%s", err, limitAdvice(err))
	case git.ProcessState.ExitCode() == 1:
		return "", false, nil
	}
	err = git.Explain(ctx, err)
	if gitcmd.FoundNoRepository(err) {
		return "", false, fmt.Errorf("%w: %w", ErrNoGit, err)
	}
	return "", false, err
}

func limitAdvice(err error) string {
	if errors.Is(err, syscall.EMFILE) {
		return " (raise the limit, as with `ulimit -n 1024`)"
	}
	return ""
}

// locate returns the git directory of root's work tree, and the path from the tree's top to root.
func locate(root string) (gitDir, prefix string, err error) {
	ctx := context.Background()
	out, answered, err := ask(ctx, root, "rev-parse", "--is-inside-work-tree", "--show-cdup", "--absolute-git-dir")
	if err != nil {
		return "", "", err
	}
	if !answered {
		return "", "", errors.New("`git rev-parse` has failed with exit code 1")
	}
	out, ok := strings.CutPrefix(out, "true\n")
	if !ok {
		return "", "", fmt.Errorf("%w: %s is not in a work tree", ErrNoGit, root)
	}
	wayUp, gitDir, _ := strings.Cut(out, "\n")
	if wayUp == "" {
		return gitDir, "", nil
	}
	prefix, _, err = ask(ctx, root, "rev-parse", "--show-prefix")
	if err != nil || prefix == "" {
		return gitDir, prefix, err
	}
	_, disowned, err := ask(ctx, root, "check-ignore", "--quiet", ".")
	if disowned {
		err = fmt.Errorf("%w: the repository around this folder ignores it: run git init here", ErrNoGit)
	}
	return gitDir, prefix, err
}

// branch returns what is checked out: the name of a branch, or else a commit.
func (s *Store) branch() string {
	head, _ := bounded.ReadFile(filepath.Join(s.gitDir, "HEAD"), bounded.Small) // without it, the times of the changes still count
	return strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
}

// stashedSince reports whether git's latest stash was made at that time or later.
func (s *Store) stashedSince(ctx context.Context, since time.Time) (bool, error) {
	out, _, err := ask(ctx, s.root, "for-each-ref", "--format=%(committerdate:unix)", "refs/stash")
	if err != nil || out == "" {
		return false, err
	}
	made, err := strconv.ParseInt(out, 10, 64)
	return made >= since.Unix(), err
}
