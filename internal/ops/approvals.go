package ops

import (
	"context"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/tools/asks"
)

// Approvals are the operations on what agents ask a person.
type Approvals struct {
	// Queue is where the requests wait.
	Queue asks.Queue
}

// Pending lists the requests that wait for an answer.
func (a *Approvals) Pending(ctx context.Context) ([]asks.Request, error) { return a.Queue.Pending(ctx) }

// An AnswerRequest settles an agent's request.
type AnswerRequest struct {
	ID       string
	Decision asks.Decision
	// Text is the reply, or the reason for a denial.
	Text string
	// Session also approves every later call of the tool in the agent's session, and Pattern those that fit a glob.
	Session bool
	Pattern *string
}

// Answer settles a request, and returns it.
func (a *Approvals) Answer(ctx context.Context, r AnswerRequest) (asks.Request, error) {
	request, err := a.Queue.Find(ctx, r.ID)
	if err != nil {
		return request, err
	}
	answer := asks.Answer{Decision: r.Decision, Text: r.Text}
	switch r.Decision {
	case asks.Reply, asks.Deny:
	case asks.Approve:
		if answer, err = approve(request, r.Session, r.Pattern); err != nil {
			return request, err
		}
	default:
		return request, bus.ErrInvalid.With("decision must be approve, deny or reply, not %.40q", r.Decision)
	}
	return request, a.Queue.Answer(ctx, request.ID, answer)
}

// approve approves a request, and with session or a glob the like calls that follow it.
func approve(r asks.Request, session bool, glob *string) (asks.Answer, error) {
	answer := asks.Answer{Decision: asks.Approve}
	switch patterned := glob != nil; {
	case session && patterned, patterned && strings.TrimSpace(*glob) == "":
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ChooseOneScope}, "an approval is for the session or for one pattern")
	case (session || patterned) && r.Why != "":
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ApproveOnce}, "this needs a person every time (%s)", r.Why)
	case patterned && !r.Matchable:
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ApproveSession}, "a call of %s has nothing for a pattern to match", r.Tool)
	case session:
		answer.Allow = r.Tool
	case patterned:
		answer.Allow = r.Pattern(strings.TrimSpace(*glob))
	}
	return answer, nil
}
