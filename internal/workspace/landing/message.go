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
		if strings.HasPrefix(strings.ToLower(strings.TrimSpace(line)), "rota-") || strings.HasPrefix(line, "---") {
			b.WriteString("> ")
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
	return b.commit(ctx, tree, message, parent)
}

func (b *Branch) commit(ctx context.Context, tree, message string, parents ...string) (commit string, err error) {
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree"}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	write := func(signing string) { commit, err = b.git(ctx, message, append(args, signing, tree)...) }
	if b.signs {
		// The program that signs may ask for a passphrase, which an input line would take for a message.
		terminal.Lend(ctx, func() { write("--gpg-sign") })
	} else {
		write("--no-gpg-sign")
	}
	return commit, err
}
