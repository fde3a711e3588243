package gitcmd

import (
	"context"
	"hash/maphash"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

// One turn lists its folder many times, and starting git costs more than the rest of a small listing.
// So an answer is used again while the files that git has read for it hold the same bytes.

// answerLife bounds the memory, and how long a change to git's system-wide or included settings goes unseen.
const answerLife = 5 * time.Second

type question struct{ topic, dir string }

type answer struct {
	text string
	// basis is the digest of the files that the answer follows from.
	basis uint64
}

var (
	answers sync.Map
	seed    = maphash.MakeSeed()
)

// remembered returns an earlier answer if the files are as they were then, and otherwise asks. A failure is not remembered.
func remembered(q question, files []string, ask func() (string, error)) (string, error) {
	basis, readable := digest(files)
	if known, found := answers.Load(q); found && readable && known.(*answer).basis == basis {
		return known.(*answer).text, nil
	}
	text, err := ask()
	if err != nil || !readable {
		return text, err
	}
	if after, readable := digest(files); readable && after == basis {
		fresh := &answer{text: text, basis: basis}
		answers.Store(q, fresh)
		time.AfterFunc(answerLife, func() { answers.CompareAndDelete(q, fresh) })
	}
	return text, nil
}

// digest reports false if there are no files, or one is there and cannot be read.
func digest(files []string) (sum uint64, readable bool) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, file := range files {
		content, err := bounded.ReadFile(file, bounded.Index)
		if err != nil && !paths.IsAbsent(err) {
			return 0, false
		}
		hash.WriteString(file)
		maphash.WriteComparable(&hash, len(content))
		hash.Write(content)
	}
	return hash.Sum64(), len(files) > 0
}

// Tracked returns the files under a folder that git tracks, from that folder. A NUL ends each name.
func Tracked(ctx context.Context, dir string) (string, error) {
	var files []string
	if own, common := projects.GitDirs(dir); own != "" && paths.IsFile(filepath.Join(own, "index")) {
		files = []string{filepath.Join(own, "index"), filepath.Join(common, "config"), filepath.Join(own, "config.worktree")}
	}
	return remembered(question{topic: "tracked", dir: dir}, files, func() (string, error) { return Output(ctx, dir, "ls-files", "-z") })
}

// settingsFiles lists where git finds the user's settings for a folder. It is empty outside a repository.
func settingsFiles(dir string, env []string) []string {
	own, common := projects.GitDirs(dir)
	if own == "" {
		return nil
	}
	return []string{
		filepath.Join(common, "config"), filepath.Join(own, "config.worktree"), proc.Getenv(env, "GIT_CONFIG_GLOBAL"),
		filepath.Join(proc.Getenv(env, "HOME"), ".gitconfig"), userFile(env, "config"),
	}
}

// userFile returns the path of a file in the user's folder for git, or "" if env names none.
func userFile(env []string, name string) string {
	if config := proc.Getenv(env, "XDG_CONFIG_HOME"); config != "" {
		return filepath.Join(config, "git", name)
	}
	if home := proc.Getenv(env, "HOME"); home != "" {
		return filepath.Join(home, ".config", "git", name)
	}
	return ""
}

// ExcludesFile returns the path of the user's own ignore rules, which need not exist.
func ExcludesFile(dir string, env []string) string {
	usual := userFile(env, "ignore")
	q := question{topic: "excludes\x00" + strings.Join(env, "\x00"), dir: dir}
	file, err := remembered(q, settingsFiles(dir, env), func() (string, error) {
		return ask(dir, env, "config", "--path", "--default", usual, "core.excludesFile")
	})
	if err != nil {
		return usual
	}
	return file
}
