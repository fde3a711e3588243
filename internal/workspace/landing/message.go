package landing

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// The trailers by which a landed task is found again.
const (
	KeyTrailer    = "Rota-Key"
	PlanTrailer   = "Rota-Plan"
	TickedTrailer = "Rota-Ticked"
)

// A Trailer is one of the lines that end a commit's message.
type Trailer struct{ Name, Value string }

const subjectWidth = 72

// Message puts a commit's message together. Nothing in the title or the body can pass for a trailer.
func Message(title, body string, trailers []Trailer) string {
	subject := terminal.Line(title, subjectWidth)
	if subject != terminal.Line(title, len(title)+1) {
		body = title + "\n\n" + body
	}
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSpace(subject+"\n\n"+strings.TrimSpace(terminal.Clean(body))) + "\n") {
		// Git takes three dashes for the end of the message.
		if strings.HasPrefix(strings.ToLower(line), "rota-") || strings.HasPrefix(line, "---") {
			b.WriteString(" ")
		}
		b.WriteString(line)
	}
	b.WriteString("\n")
	for _, t := range trailers {
		b.WriteString(t.Name + ": " + terminal.Line(t.Value, 400) + "\n")
	}
	return b.String()
}

// Commit returns a commit of a tree, in the user's name. It moves no branch.
func (b *Branch) Commit(ctx context.Context, tree, parent, message string) (string, error) {
	signing := "--no-gpg-sign"
	if b.signs {
		signing = "--gpg-sign"
	}
	return b.git(ctx, message, "-c", "i18n.commitEncoding=UTF-8", "commit-tree", signing, "-p", parent, tree)
}

// A Landed is a commit that holds a task.
type Landed struct {
	Commit string
	Plan   string
	// Ticked is set if it has also ticked the task in its source.
	Ticked bool
}

// revertLine is how git's own message for a revert names the commit.
const revertLine = "This reverts commit "

// Find returns, by key, the latest commit of each task that is on the branch at tip and has not been reverted.
// With since, it looks only at the commits after that one.
func (b *Branch) Find(ctx context.Context, since, tip string) (map[string]Landed, error) {
	commits := tip
	if since != "" {
		commits = since + ".." + tip
	}
	out, err := b.git(ctx, "", "log", "--no-show-signature", "--topo-order", "-z", "--format=%H%n%B", "--basic-regexp",
		"--grep=^"+KeyTrailer+": ", "--grep=^"+revertLine, commits, "--")
	found := map[string]Landed{}
	reverted := map[string]bool{}
	// The latest commit comes first, so a revert that has been reverted is known as such.
	for _, entry := range fields(out) {
		commit, message, _ := strings.Cut(entry, "\n")
		if reverted[commit] {
			continue
		}
		keys := valuesAfter(message, KeyTrailer+": ")
		if len(keys) == 0 {
			for _, value := range valuesAfter(message, revertLine) {
				reverted[strings.TrimRight(value, ".")] = true
			}
		}
		for _, key := range keys {
			if _, hasLater := found[key]; !hasLater {
				plan := append(valuesAfter(message, PlanTrailer+": "), "")[0]
				found[key] = Landed{Commit: commit, Plan: plan, Ticked: len(valuesAfter(message, TickedTrailer+": ")) > 0}
			}
		}
	}
	return found, err
}

// valuesAfter returns the rest of each line that starts with a prefix.
func valuesAfter(message, prefix string) []string {
	var values []string
	for line := range strings.Lines(message) {
		if value, found := strings.CutPrefix(line, prefix); found {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
