package app

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/threads"
)

// Subject is the one that a thread gets from its opening message. That is redacted first, as a cut key
// would not be recognised.
func (a *App) Subject(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(a.Redact(text)), "\n")
	return terminal.Line(first, 72)
}

// Resume opens a thread again, with today's knowledge of its members' prices.
func (a *App) Resume(ctx context.Context, id, as string, r threads.Resumption) (threads.Record, error) {
	if before, err := a.Threads.Head(ctx, id); err == nil {
		// If the team cannot be made, what is stored of it stands.
		team, _ := a.TeamOf(&before.State)
		r.Priced = team.Priced()
	}
	return a.Threads.Resume(ctx, id, as, r)
}

// Approval approves a request, and with session or a glob the like calls that follow it.
func Approval(r asks.Request, session bool, glob *string) (asks.Answer, error) {
	answer := asks.Answer{Decision: asks.Approve}
	switch patterned := glob != nil; {
	case session && patterned, patterned && strings.TrimSpace(*glob) == "":
		return answer, Usagef("give either --session, or --pattern with a glob")
	case (session || patterned) && r.Why != "":
		return answer, Usagef("this needs a person every time (%s): leave out --session and --pattern", r.Why)
	case patterned && !r.Matchable:
		return answer, Usagef("a call of %s has nothing for a pattern to match: use --session", r.Tool)
	case session:
		answer.Allow = r.Tool
	case patterned:
		answer.Allow = r.Pattern(strings.TrimSpace(*glob))
	}
	return answer, nil
}
