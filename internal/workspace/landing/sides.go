package landing

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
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
	return Dispute{Merge: merge, Files: sortedSet(merge.Conflicts, unresolved), onto: onto, work: work}, err
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Hunks returns the conflicts in one of a dispute's files, as they are marked there.
func (b *Branch) Hunks(ctx context.Context, d Dispute, file string) string {
	text, _ := b.read(ctx, d.Tree+":"+file)
	return strings.Join(hunkPattern.FindAllString(text, -1), "")
}

// Losses names the files in which nothing is left of one side.
type Losses struct {
	// OfBranch has those that lack what the branch had gained, and OfTask those that lack the task's earlier work.
	OfBranch, OfTask []string
}

// Add joins in other losses.
func (l *Losses) Add(other Losses) {
	l.OfBranch = sortedSet(l.OfBranch, other.OfBranch)
	l.OfTask = sortedSet(l.OfTask, other.OfTask)
}

// Losses compares the commit that settles a dispute with its two sides. The task's side counts outside the
// conflicts only if it was finished, since work in progress may be given up.
func (b *Branch) Losses(ctx context.Context, d Dispute, settled string, finished bool) (Losses, error) {
	losses, err := b.lostFiles(ctx, d, settled, finished)
	for _, file := range d.Files {
		// A file that a side has deleted reads as empty.
		marked, _ := b.read(ctx, d.Tree+":"+file)
		result, _ := b.read(ctx, settled+":"+file)
		branchLost, taskLost := lostSides(marked, result)
		if branchLost {
			losses.Add(Losses{OfBranch: []string{file}})
		}
		if taskLost {
			losses.Add(Losses{OfTask: []string{file}})
		}
	}
	return losses, cmp.Or(err, ctx.Err())
}

// lostFiles finds the files that one side has changed, and that are now just as the other side has them.
func (b *Branch) lostFiles(ctx context.Context, d Dispute, settled string, finished bool) (losses Losses, err error) {
	differing := func(one, other string) map[string]bool {
		out, diffErr := b.git(ctx, "", "diff-tree", "-r", "-z", "--name-only", one, other)
		err = cmp.Or(err, diffErr)
		files := map[string]bool{}
		for _, file := range fields(out) {
			files[file] = true
		}
		return files
	}
	byBranch := differing(d.work+"^", d.onto)
	byTask := differing(d.work+"^", d.work)
	unlikeBranch := differing(d.onto, settled)
	unlikeTask := differing(d.work, settled)
	// What git has merged by itself, as after a rename, is nobody's choice.
	byRepair := differing(d.Tree, settled)
	for _, file := range slices.Sorted(maps.Keys(differing(d.onto, d.work))) {
		inConflict := slices.Contains(d.Files, file)
		if !inConflict && !byRepair[file] {
			continue
		}
		if byBranch[file] && !unlikeTask[file] {
			losses.OfBranch = append(losses.OfBranch, file)
		}
		if byTask[file] && !unlikeBranch[file] && (inConflict || finished) && !strings.HasSuffix(file, NoteSuffix) {
			losses.OfTask = append(losses.OfTask, file)
		}
	}
	return losses, err
}

// hunkPattern matches one marked conflict. Its groups are the branch's side and the task's.
var hunkPattern = regexp.MustCompile(`(?ms)^<{7,} [0-9a-f]{40}[^\n]*\n(.*?)(?:^\|{7,} [^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,} [0-9a-f]{40}[^\n]*\n`)

// lostSides reports whether, in any conflict, the result has none of the words that only one side has. It goes by
// words, since two changes to one line are rightly joined in a line that neither side has.
func lostSides(marked, result string) (ofBranch, ofTask bool) {
	// What the result has beyond the text on which both sides agree is what settles the conflicts.
	settling := countWords(result)
	for word, n := range countWords(hunkPattern.ReplaceAllString(marked, "")) {
		settling[word] -= n
	}
	for _, hunk := range hunkPattern.FindAllStringSubmatch(marked, -1) {
		branch := countWords(hunk[1])
		task := countWords(hunk[2])
		ofBranch = ofBranch || isLost(branch, task, settling)
		ofTask = ofTask || isLost(task, branch, settling)
	}
	return ofBranch, ofTask
}

func isLost(side, other, settling map[string]int) bool {
	own := 0
	for word := range side {
		if other[word] > 0 {
			continue
		}
		if settling[word] > 0 {
			return false
		}
		own++
	}
	return own > 0
}

func countWords(text string) map[string]int {
	counts := map[string]int{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		counts[word]++
	}
	return counts
}
