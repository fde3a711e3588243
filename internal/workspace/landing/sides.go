package landing

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// A Dispute is what a branch and a task's earlier work disagree on. Paths are from the repository's top.
type Dispute struct {
	Merge
	// Files has those of the merge's conflicts, and those in which the work still has markers of an earlier one.
	Files []string

	onto, work string
}

// Dispute applies a task's earlier work to a commit of the branch.
func (b *Branch) Dispute(ctx context.Context, onto, work string) (Dispute, error) {
	merge, err := b.Merge(ctx, onto, work)
	if err != nil {
		return Dispute{}, err
	}
	unresolved, err := b.Unresolved(ctx, work)
	files := slices.Compact(slices.Sorted(slices.Values(slices.Concat(merge.Conflicts, unresolved))))
	return Dispute{Merge: merge, Files: files, onto: onto, work: work}, err
}

// Hunks returns the conflicts in one of a dispute's files, as they are marked there.
func (b *Branch) Hunks(ctx context.Context, d Dispute, file string) string {
	text, _ := b.read(ctx, d.Tree+":"+file)
	return strings.Join(hunkPattern.FindAllString(text, -1), "")
}

// Losses names the files in which one side of a conflict has won outright.
type Losses struct {
	// OfBranch has those that lack the branch's side, and OfTask those that lack the task's.
	OfBranch, OfTask []string
}

// Losses compares the commit that settles a dispute with its two sides.
func (b *Branch) Losses(ctx context.Context, d Dispute, settled string) (Losses, error) {
	var losses Losses
	for _, file := range d.Files {
		// A file that a side has deleted reads as empty.
		marked, _ := b.read(ctx, d.Tree+":"+file)
		result, _ := b.read(ctx, settled+":"+file)
		branchLost, taskLost := lostSides(marked, result)
		if !hunkPattern.MatchString(marked) {
			ofBranch, _ := b.read(ctx, d.onto+":"+file)
			ofTask, _ := b.read(ctx, d.work+":"+file)
			branchLost = ofBranch != ofTask && result == ofTask
			taskLost = ofBranch != ofTask && result == ofBranch
		}
		if branchLost {
			losses.OfBranch = append(losses.OfBranch, file)
		}
		if taskLost {
			losses.OfTask = append(losses.OfTask, file)
		}
	}
	return losses, ctx.Err()
}

// hunkPattern matches one marked conflict. Its groups are the branch's side and the task's.
var hunkPattern = regexp.MustCompile(`(?ms)^<{7,} [0-9a-f]{40}[^\n]*\n(.*?)(?:^\|{7,} [^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [0-9a-f]{40}[^\n]*\n`)

// lostSides reports whether, in any conflict, the result has nothing of one side and no new wording either.
func lostSides(marked, result string) (ofBranch, ofTask bool) {
	// What the result has beyond the lines on which both sides agree is what settles the conflicts.
	settling := countLines(result)
	for line, n := range countLines(hunkPattern.ReplaceAllString(marked, "")) {
		settling[line] -= n
	}
	for _, hunk := range hunkPattern.FindAllStringSubmatch(marked, -1) {
		branch := countLines(hunk[1])
		task := countLines(hunk[2])
		ofBranch = ofBranch || wins(task, branch, settling)
		ofTask = ofTask || wins(branch, task, settling)
	}
	return ofBranch, ofTask
}

// wins reports whether settling has all the lines of one side, and none that only the other has.
func wins(side, other, settling map[string]int) bool {
	for line := range side {
		if settling[line] <= 0 {
			return false
		}
	}
	lost := 0
	for line := range other {
		if side[line] > 0 {
			continue
		}
		if settling[line] > 0 {
			return false
		}
		lost++
	}
	return lost > 0
}

// countLines leaves out blank lines and indentation.
func countLines(text string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			counts[trimmed]++
		}
	}
	return counts
}
