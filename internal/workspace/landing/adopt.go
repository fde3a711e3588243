package landing

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Unmerged returns the tip of each branch that has commits which HEAD lacks, by name.
func Unmerged(ctx context.Context, top string) map[string]string {
	// Git fails if HEAD has no commit yet, and then there is nothing to merge into.
	out, _ := (&Branch{top: top}).git(ctx, "", "for-each-ref", "--no-merged=HEAD", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		tip, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[name] = tip
	}
	return tips
}

// Adopt merges the branch into what the user has checked out. It changes nothing if that fails, or if there are conflicts.
// It is the one thing in this package that touches the checkout, and only the user asks for it.
func (b *Branch) Adopt(ctx context.Context) (conflicts []string, err error) {
	head := b.Resolve(ctx, "HEAD")
	target := b.Resolve(ctx, b.ref())
	if target == "" {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("the branch %s is gone", b.Name))
	}
	if b.Contains(ctx, head, target) {
		return nil, nil
	}
	if !b.Contains(ctx, target, head) {
		if target, conflicts, err = b.mergeCommit(ctx, head, target); err != nil || len(conflicts) > 0 {
			return conflicts, err
		}
	}
	// A fast-forward happens whole or not at all, and git refuses one that would overwrite uncommitted work.
	_, err = b.git(context.WithoutCancel(ctx), "", "merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet", target)
	return nil, err
}

// mergeCommit makes a commit with two parents, without a checkout.
func (b *Branch) mergeCommit(ctx context.Context, head, tip string) (commit string, conflicts []string, err error) {
	c := b.command(ctx, "", "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", head, tip)
	out, err := c.Output()
	parts := fields(string(out))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && exit.ExitCode() == 1 && len(parts) > 1:
		return "", parts[1:], nil
	case err != nil:
		return "", nil, fmt.Errorf("git could not merge: %w", c.Explain(ctx, err))
	}
	commit, err = b.commit(ctx, parts[0], "Merge branch '"+b.Name+"'\n", head, tip)
	return commit, nil, err
}
