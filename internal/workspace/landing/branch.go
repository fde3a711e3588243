// Package landing puts commits on a branch of the user's repository, without touching a checkout or an index.
//
// [Open] a branch, build on its [Branch.Tip] with [Branch.Merge] and [Branch.Commit], and then [Branch.Move] it.
// Only the move changes anything that the user can see. In the end, the user may [Branch.Adopt] the branch.
package landing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// A Branch is one that work lands on. It need not exist.
type Branch struct {
	Name string
	// top is the top of the user's checkout.
	top string
	// signs is set if the user has git sign their commits.
	signs bool
	// drivers has the settings that define the user's own merge drivers.
	drivers []string
}

// Open checks that rota could land on a branch. It changes nothing.
func Open(ctx context.Context, top, name string) (*Branch, error) {
	b := &Branch{Name: name, top: top}
	if _, err := b.git(ctx, "", "check-ref-format", b.ref()); err != nil || strings.HasPrefix(name, "-") || name == "HEAD" || strings.HasPrefix(name, "refs/") {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("%.80q is not a name that git allows for a branch: use one like night or rota/refunds", name))
	}
	if strings.EqualFold(name, "rota") {
		return nil, errors.New("git cannot have a branch rota beside those of rota's work trees: use a name like rota/night")
	}
	if err := b.CheckFree(ctx); err != nil {
		return nil, err
	}
	if err := b.checkRoom(ctx); err != nil {
		return nil, err
	}
	head := b.Resolve(ctx, "HEAD")
	if head == "" {
		return nil, errors.New("the repository has no commit to start a branch from: commit your files first")
	}
	setting, _ := b.git(ctx, "", "config", "--type=bool", "commit.gpgSign")
	b.signs = setting == "true"
	drivers, _ := b.git(ctx, "", "config", "-z", "--name-only", "--get-regexp", `^merge\..+\.driver$`)
	b.drivers = fields(drivers)
	// A trial commit shows, while the user is still there, whether git knows who they are and can sign.
	if _, err := b.Commit(ctx, head+"^{tree}", head, "Trial"); err != nil {
		return nil, fmt.Errorf("git cannot make a commit in your name: set user.name and user.email with `git config`, and unlock your key if you sign commits\n%w", err)
	}
	return b, nil
}

// IsUnmerged reports whether a branch exists, and has commits that HEAD lacks.
func IsUnmerged(ctx context.Context, top, name string) bool {
	b := &Branch{Name: name, top: top}
	tip := b.Resolve(ctx, b.ref())
	return tip != "" && !b.Contains(ctx, "HEAD", tip)
}

func (b *Branch) ref() string { return "refs/heads/" + b.Name }

// CheckFree returns an error if moving the branch would change what a checkout is on.
func (b *Branch) CheckFree(ctx context.Context) error {
	out, err := b.git(ctx, "", "for-each-ref", "--format=%(refname)%00%(symref)%00%(worktreepath)", b.ref())
	facts := strings.SplitN(out, "\x00", 3)
	switch {
	case err != nil || facts[0] != b.ref():
		return err
	case facts[1] != "":
		return fmt.Errorf("the branch %s is only another name for %s: land on a branch of its own", b.Name, facts[1])
	case facts[2] != "":
		return fmt.Errorf("the branch %s is checked out in %s, whose files rota does not touch: switch to another there, or land on another", b.Name, facts[2])
	case b.isBeingRebased():
		return fmt.Errorf("the branch %s is being rebased: finish or abort that first", b.Name)
	}
	return nil
}

// isBeingRebased looks where git notes the branch of a rebase, during which no checkout is on that.
func (b *Branch) isBeingRebased() bool {
	common := projects.CommonDir(b.top)
	gitDirs := []string{common}
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, tree := range linked {
		gitDirs = append(gitDirs, filepath.Join(common, "worktrees", tree.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, kind := range []string{"rebase-merge", "rebase-apply"} {
			name, _ := bounded.ReadFile(filepath.Join(gitDir, kind, "head-name"), bounded.Small)
			if strings.TrimSpace(string(name)) == b.ref() {
				return true
			}
		}
	}
	return false
}

// OnlyRemote returns a remote's branch of this name, if there is one and the user has none.
func (b *Branch) OnlyRemote(ctx context.Context) string {
	if b.Resolve(ctx, b.ref()) != "" {
		return ""
	}
	remote, _ := b.git(ctx, "", "for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", "refs/remotes/*/"+b.Name)
	return remote
}

// checkRoom returns an error if another branch's name stands in the way, as a does of a/b.
func (b *Branch) checkRoom(ctx context.Context) error {
	first, _, _ := strings.Cut(b.Name, "/")
	out, err := b.git(ctx, "", "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"+first)
	for _, other := range strings.Fields(out) {
		if strings.HasPrefix(other, b.Name+"/") || strings.HasPrefix(b.Name, other+"/") {
			return fmt.Errorf("git cannot have a branch %s beside %s: choose another name", b.Name, other)
		}
	}
	return err
}

// Resolve returns the commit that a revision names, or "".
func (b *Branch) Resolve(ctx context.Context, revision string) string {
	commit, _ := b.git(ctx, "", "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return commit
}

// Exists reports whether the branch has been made.
func (b *Branch) Exists(ctx context.Context) bool { return b.Resolve(ctx, b.ref()) != "" }

// Tip returns the branch's commit, or an error if there is no such branch.
func (b *Branch) Tip(ctx context.Context) (string, error) {
	if tip := b.Resolve(ctx, b.ref()); tip != "" || ctx.Err() != nil {
		return tip, ctx.Err()
	}
	return "", fmt.Errorf("the branch %s is gone: resume the plan to make it again", b.Name)
}

// Ensure makes the branch if it is not there, and returns its tip. It starts at HEAD, or else at the commit
// last, if that has work which HEAD lacks.
func (b *Branch) Ensure(ctx context.Context, last string) (string, error) {
	if tip := b.Resolve(ctx, b.ref()); tip != "" {
		return tip, nil
	}
	start := b.Resolve(ctx, "HEAD")
	if last != "" && b.Resolve(ctx, last) != "" && !b.Contains(ctx, start, last) {
		start = last
	}
	if _, err := b.Move(ctx, "", start); err != nil {
		return "", err
	}
	return b.Tip(ctx)
}

// Contains reports whether a commit is tip or one of its ancestors.
func (b *Branch) Contains(ctx context.Context, tip, commit string) bool {
	_, err := b.git(ctx, "", "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

// Move moves the branch to a commit if it is still at from, which is "" for a new branch. Otherwise it reports false.
func (b *Branch) Move(ctx context.Context, from, to string) (moved bool, err error) {
	if err := b.CheckFree(ctx); err != nil {
		return false, err
	}
	// A git that is killed here would leave a lock on the branch.
	ctx = context.WithoutCancel(ctx)
	_, err = b.git(ctx, "", "-c", "core.fsync=reference", "-c", "core.filesRefLockTimeout=5000", "update-ref", "-m", "rota: land", b.ref(), to, from)
	if err != nil && b.Resolve(ctx, b.ref()) != from {
		return false, nil
	}
	return err == nil, err
}

// HasUncommittedChanges reports whether the user's checkout differs from its commit in any file but these, which are paths from the top.
func (b *Branch) HasUncommittedChanges(ctx context.Context, but ...string) bool {
	args := []string{"--no-optional-locks", "status", "--porcelain", "--ignore-submodules", "--", ":/"}
	for _, path := range but {
		args = append(args, ":(top,literal,exclude)"+path)
	}
	out, _ := b.git(ctx, "", args...)
	return out != ""
}

func (b *Branch) command(ctx context.Context, input string, args ...string) *gitcmd.Command {
	c := gitcmd.Quiet(ctx, b.top, args...)
	c.Stdin = strings.NewReader(input)
	c.Env = append(c.Env, slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return !strings.HasPrefix(pair, "GIT_AUTHOR_") && !strings.HasPrefix(pair, "GIT_COMMITTER_")
	})...)
	return c
}

func (b *Branch) git(ctx context.Context, input string, args ...string) (string, error) {
	out, err := b.command(ctx, input, args...).Text(ctx)
	return strings.TrimSuffix(out, "\n"), err
}

func fields(out string) []string {
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(field string) bool { return field == "" })
}
