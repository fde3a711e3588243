package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// inBlobs prepares a git command for the private repository, with none of the user's settings.
func (s *Store) inBlobs(ctx context.Context, args ...string) *gitcmd.Command {
	c := gitcmd.New(ctx, s.dir, append([]string{"--git-dir=blobs.git", "-c", "core.compression=1", "-c", "core.fsync=objects,pack-metadata"}, args...)...)
	c.Env = append(c.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")
	return c
}

// locate returns the git directory of root's work tree, and the path from the tree's top to root.
func locate(root string) (gitDir, prefix string, err error) {
	ctx := context.Background()
	out, err := gitcmd.Output(ctx, root, "rev-parse", "--is-inside-work-tree", "--absolute-git-dir")
	if err != nil {
		return "", "", err
	}
	gitDir, ok := strings.CutPrefix(strings.TrimSuffix(out, "\n"), "true\n")
	if !ok {
		return "", "", fmt.Errorf("%s is not in a work tree", root)
	}
	if out, err = gitcmd.Output(ctx, root, "rev-parse", "--show-prefix"); err != nil {
		return "", "", err
	}
	prefix = strings.TrimSuffix(out, "\n")
	if prefix != "" {
		if _, err := gitcmd.Output(ctx, root, "check-ignore", "--quiet", "."); err == nil {
			return "", "", errors.New("the repository around this folder ignores it: run git init here")
		}
	}
	return gitDir, prefix, nil
}

func (s *Store) listFiles(ctx context.Context, options ...string) (map[string]bool, error) {
	out, err := gitcmd.Output(ctx, s.root, append([]string{"ls-files", "-z"}, options...)...)
	if err != nil {
		return nil, err
	}
	paths := map[string]bool{}
	for name := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
		paths[path.Clean(name)] = true
	}
	return paths, nil
}

// ignoredPaths returns the ignored files and folders, without what is inside the folders.
func (s *Store) ignoredPaths(ctx context.Context) (map[string]bool, error) {
	paths, err := s.listFiles(ctx, "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	// Git also lists a folder that merely holds nothing but ignored files, and then those files too.
	for name := range paths {
		for dir := range ancestors(name) {
			delete(paths, dir)
		}
	}
	paths[".git"] = true
	if inside, err := filepath.Rel(s.root, s.gitDir); err == nil {
		paths[inside] = true
	}
	return paths, nil
}
