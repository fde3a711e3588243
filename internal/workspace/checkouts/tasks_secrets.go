package checkouts

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/ignore"
	"github.com/rota-agents/rota/internal/workspace/worktree"
)

// copiedSecrets returns the secrets in those of the user's secret files that a tree was given, such as .env.
// A value that the commit has anyway is none.
func (s *Service) copiedSecrets(ctx context.Context, repo *worktree.Repo, tree worktree.Tree, commit string) []string {
	secretFiles := ignore.ParsePatterns("", ignore.SecretPatterns())
	var secrets []string
	for _, name := range tree.Untracked() {
		if _, isSecret := secretFiles.Match(strings.ToLower(name), false); !isSecret {
			continue
		}
		// A file that the user does not have was made by the set-up.
		if content, err := bounded.ReadFile(filepath.Join(repo.Top(), name), bounded.Small); err == nil {
			secrets = append(secrets, settings.SecretsIn(string(content))...)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool {
		if strings.Contains(secret, "\n") {
			return false
		}
		search := gitcmd.Quiet(ctx, repo.Top(), "grep", "--quiet", "--fixed-strings", "-f", "-", commit)
		search.Stdin = strings.NewReader(secret)
		_, err := search.Output()
		return err == nil
	})
}

// checkNoSecrets refuses work that would put a secret into a commit.
func (s *Service) checkNoSecrets(ctx context.Context, task FrozenTask) error {
	isHidden := hidden(s.Settings.Root)
	for _, name := range task.added {
		if isHidden(name) {
			return &worktree.UnfitError{File: name, Why: "a new file that the ignore rules keep from agents and reviewers: commit that yourself"}
		}
	}
	if len(task.Secrets) == 0 {
		return nil
	}
	for _, name := range task.Files {
		// A deleted file reads as empty.
		content, _ := gitcmd.Quiet(ctx, s.Settings.Root, "cat-file", "blob", task.Commit+":./"+name).Text(ctx)
		if slices.ContainsFunc(task.Secrets, func(secret string) bool { return strings.Contains(content, secret) }) {
			return &worktree.UnfitError{File: name, Why: "which has a secret from one of your ignored files"}
		}
	}
	return ctx.Err()
}
