package worktree

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

// The modes that git gives an executable and a submodule.
const (
	modeExecutable = "100755"
	modeSubmodule  = "160000"
)

// staged is the part of an agent's work that shows only in its tree's index. Paths are from the tree's top.
type staged struct {
	// removed has the submodules and files that git no longer tracks, and executable the files that it was told are programs.
	removed, executable []string
}

// stagedIn compares a tree's index with the commit that it began from. isDeleted says whether a file has left the reviewed work.
func (t Tree) stagedIn(ctx context.Context, rec record, isDeleted func(name string) bool) (staged, error) {
	out, err := gitcmd.Quiet(ctx, rec.top(), "diff-index", "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=none", t.commit).Text(ctx)
	var s staged
	for entry := range slices.Chunk(fields(out), 2) {
		facts := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		oldMode := facts[0]
		newMode := facts[1]
		name := entry[1]
		switch {
		case newMode == modeSubmodule:
			return s, &UnfitError{File: t.repo.fromRoot(name), Why: "which is a submodule, whose commit neither the check nor a reviewer has seen"}
		case facts[4] == "D" && (oldMode == modeSubmodule || isDeleted(t.repo.fromRoot(name))):
			s.removed = append(s.removed, name)
		case newMode == modeExecutable && oldMode != modeExecutable:
			if onDisk, _ := inspect(filepath.Join(rec.top(), name)); onDisk.isRegular() && !onDisk.Executable {
				s.executable = append(s.executable, name)
			}
		}
	}
	return s, err
}

// A sortedChange is a change on disk, or one that is staged.
type sortedChange struct {
	change
	staged bool
}

// changesWith adds to a survey's changes those that only the index shows.
func (s *survey) changesWith(inIndex staged) []sortedChange {
	byPath := map[string]sortedChange{}
	for _, c := range s.changes {
		byPath[c.Path] = sortedChange{change: c}
	}
	for _, name := range inIndex.executable {
		if _, changed := byPath[name]; !changed {
			same := s.manifest.Files[name].File
			byPath[name] = sortedChange{change: change{Path: name, Before: same, After: same}, staged: true}
		}
	}
	for _, name := range inIndex.removed {
		if c, changed := byPath[name]; !changed || c.After.exists() {
			byPath[name] = sortedChange{change: change{Path: name, Before: c.Before}, staged: true}
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b sortedChange) int { return strings.Compare(a.Path, b.Path) })
}

// withoutSetUp puts a file into an index with the agent's change, and without what the set-up had written there before.
func (t Tree) withoutSetUp(ctx context.Context, x *index, c change) error {
	unfit := &UnfitError{File: t.repo.fromRoot(c.Path), Why: "where the set-up has written too, and the two cannot be told apart"}
	committed, err := t.repo.command(ctx, x.top, "cat-file", "--filters", t.commit+":"+c.Path).Output()
	afterSetUp, known := t.baseText(ctx, c.Path, c.Before)
	work, isText, readErr := readText(filepath.Join(x.top, c.Path))
	if errors.Join(err, readErr) != nil || !known || !isText {
		return unfit
	}
	text, clean, err := mergeTexts(ctx, t.Agent, committed, afterSetUp, work)
	if err != nil || !clean {
		return errors.Join(unfit, ctx.Err())
	}
	store := t.repo.command(ctx, x.top, "hash-object", "-w", "--stdin", "--path", c.Path)
	store.Stdin = bytes.NewReader(text)
	blob, err := store.Text(ctx)
	if err != nil {
		return err
	}
	mode := "100644"
	if c.After.Executable {
		mode = modeExecutable
	}
	_, err = x.git(ctx, nil, "update-index", "--cacheinfo", mode, strings.TrimSpace(blob), c.Path)
	return err
}
