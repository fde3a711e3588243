package landing

import (
	"context"
	"slices"
	"strings"
)

// A Landed is a commit that holds a task.
type Landed struct {
	Commit string
	Plan   string
	// Ticked is set if it has also ticked the task in its source.
	Ticked bool
}

// revertLine is how git's own message for a revert names the commit.
const revertLine = "This reverts commit "

// A logEntry is a commit that holds tasks, or reverts another.
type logEntry struct{ commit, subject, message string }

// Find returns, by key, the latest commit of each task that is on the branch at tip and has not been reverted.
// With since, it looks only at the commits after that one, and sawRevert says that it may have to look further.
func (b *Branch) Find(ctx context.Context, since, tip string) (found map[string]Landed, sawRevert bool, _ error) {
	commits := tip
	if since != "" {
		commits = since + ".." + tip
	}
	out, err := b.git(ctx, "", "log", "--no-show-signature", "--topo-order", "-z", "--format=%H%n%B", "--basic-regexp",
		"--grep=^ *"+KeyTrailer+": ", "--grep=^"+revertLine, commits, "--")
	var entries []logEntry
	for _, text := range fields(out) {
		commit, message, _ := strings.Cut(text, "\n")
		subject, _, _ := strings.Cut(message, "\n")
		entries = append(entries, logEntry{commit: commit, subject: subject, message: message})
	}
	found = map[string]Landed{}
	reverted := map[string]bool{}
	// The latest commit comes first, so a revert that has been reverted is known as such.
	for i, entry := range entries {
		if reverted[entry.commit] {
			continue
		}
		keys := entry.values(KeyTrailer + ": ")
		if len(keys) == 0 {
			sawRevert = true
			for _, named := range entry.values(revertLine) {
				reverted[entry.undoes(named, entries[i+1:])] = true
			}
		}
		for _, key := range keys {
			if _, hasLater := found[key]; !hasLater {
				plan := append(entry.values(PlanTrailer+": "), "")[0]
				found[key] = Landed{Commit: entry.commit, Plan: plan, Ticked: len(entry.values(TickedTrailer+": ")) > 0}
			}
		}
	}
	return found, sawRevert, err
}

// undoes returns the earlier commit that a revert names, or "". After a rebase that has another id, and is known by its subject.
func (e logEntry) undoes(named string, earlier []logEntry) string {
	id := strings.TrimRight(named, ".")
	place := slices.IndexFunc(earlier, func(other logEntry) bool { return other.commit == id })
	if place < 0 {
		place = slices.IndexFunc(earlier, func(other logEntry) bool {
			quoted, isRevert := strings.CutPrefix(other.subject, "Revert ")
			return e.subject == `Revert "`+other.subject+`"` || (isRevert && e.subject == "Reapply "+quoted)
		})
	}
	if place < 0 {
		return ""
	}
	return earlier[place].commit
}

// values returns the rest of each line that starts with a prefix. The message of a squash has those of its commits, indented.
func (e logEntry) values(prefix string) []string {
	var values []string
	for line := range strings.Lines(e.message) {
		if value, found := strings.CutPrefix(strings.TrimLeft(line, " "), prefix); found {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
