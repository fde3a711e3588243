package checkouts

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/threads"
)

// landedChange reads a task's change from the commit that it has landed as, since its work tree is gone.
func (s *Service) landedChange(ctx context.Context, checkout threads.Checkout) (change, error) {
	commits, err := s.CommitChanges(ctx, []string{checkout.Landed})
	if err != nil {
		return change{}, err
	}
	files, found := commits[checkout.Landed]
	if !found {
		return change{}, fmt.Errorf("its commit %.12s is not in this repository", checkout.Landed)
	}
	isHidden := hidden(s.Settings.Root)
	args := []string{"diff-tree", "-r", "--relative", checkout.Landed + "^", checkout.Landed, "--patch", "--", "."}
	for _, file := range files {
		if isHidden(file.Path) {
			args = append(args, ":(literal,exclude)"+file.Path)
		}
	}
	patch, err := gitcmd.Output(ctx, s.Settings.Root, args...)
	return change{files: files, patch: s.Settings.Redact(patch)}, err
}

// CommitChanges returns the files that each commit changes in the project's folder, by the commit's whole id.
// A commit that the repository lacks is left out. It runs git twice, however many commits there are.
func (s *Service) CommitChanges(ctx context.Context, commits []string) (map[string][]view.FileChange, error) {
	changes := map[string][]view.FileChange{}
	if len(commits) == 0 {
		return changes, nil
	}
	forEach := func(ids []string, args ...string) (string, error) {
		git := gitcmd.Quiet(ctx, s.Settings.Root, args...)
		git.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
		return git.Text(ctx)
	}
	// One missing commit would end the listing of all.
	kinds, err := forEach(commits, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return nil, err
	}
	var present []string
	for line := range strings.Lines(kinds) {
		if id, isCommit := strings.CutSuffix(line, " commit\n"); isCommit && changes[id] == nil {
			present = append(present, id)
			changes[id] = []view.FileChange{}
		}
	}
	if len(present) == 0 {
		return changes, nil
	}
	listing, err := forEach(present, "diff-tree", "--stdin", "--root", "-r", "--relative", "--numstat", "-z")
	if err != nil {
		return nil, err
	}
	var commit string
	for entry := range strings.SplitSeq(listing, "\x00") {
		fields := strings.SplitN(entry, "\t", 3)
		if len(fields) < 3 {
			commit = entry
			continue
		}
		// A binary file has dashes for its counts.
		added, _ := strconv.Atoi(fields[0])
		removed, _ := strconv.Atoi(fields[1])
		changes[commit] = append(changes[commit], view.FileChange{Path: fields[2], Added: added, Removed: removed})
	}
	return changes, nil
}
