package ops

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/allowed"
	"github.com/rota-agents/rota/internal/tools/asks"
)

// Approvals are the operations on what agents ask a person.
type Approvals struct {
	// Queue is where the requests wait.
	Queue asks.Queue
	// Always has the patterns that are allowed for good in this project.
	Always allowed.List
}

// Pending lists the requests that wait for an answer.
func (a *Approvals) Pending(ctx context.Context) ([]asks.Request, error) { return a.Queue.Pending(ctx) }

// Find returns the waiting request whose id starts so. If it waits no longer, the error says what became of it.
func (a *Approvals) Find(ctx context.Context, id string) (asks.Request, error) {
	return a.Queue.Find(ctx, id)
}

// lapseCheckPeriod is how often unanswered requests are read again. One lapses without an event when its worker dies, and
// comes back without one when its worker was only out of contact.
const lapseCheckPeriod = 3 * time.Second

// Watch calls tell with the requests that wait, at once and whenever they change. It ends only with an error.
func (a *Approvals) Watch(ctx context.Context, tell func([]asks.Request) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	changed := make(chan struct{}, 1)
	go func() {
		for _, err := range a.Queue.Follow(ctx) {
			if err != nil {
				stop(err)
			}
			nudge(changed)
		}
	}()
	var told []asks.Request
	for {
		pending, unanswered, err := a.Queue.Unanswered(ctx)
		if err == nil && (told == nil || !slices.EqualFunc(pending, told, func(x, y asks.Request) bool { return x.ID == y.ID })) {
			told = pending
			err = tell(slices.Clone(pending))
		}
		if err != nil {
			return err
		}
		var recheck <-chan time.Time
		if unanswered > 0 {
			recheck = time.After(lapseCheckPeriod)
		}
		select {
		case <-changed:
		case <-recheck:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// nudge wakes whoever waits on a channel with room for one, unless that is due already.
func nudge(changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}

// An AnswerRequest settles an agent's request.
type AnswerRequest struct {
	ID       string
	Decision asks.Decision
	// Text is the reply, or the reason for a denial.
	Text string
	// Session also approves every later call of the tool in the agent's session, and Pattern those that fit a glob.
	Session bool
	Pattern *string
	// Suggested stands for the request's own suggestion as the pattern.
	Suggested bool
	// Always keeps the pattern for the project. Without one it keeps the suggestion.
	Always bool
}

// Answer settles a request, and returns it.
func (a *Approvals) Answer(ctx context.Context, r AnswerRequest) (asks.Request, error) {
	request, err := a.Find(ctx, r.ID)
	if err != nil {
		return request, err
	}
	answer := asks.Answer{Decision: r.Decision, Text: r.Text}
	switch r.Decision {
	case asks.Reply, asks.Deny:
	case asks.Approve:
		if answer, err = r.approve(request); err != nil {
			return request, err
		}
	default:
		return request, bus.ErrInvalid.With("decision must be approve, deny or reply, not %.40q", r.Decision)
	}
	return request, a.Queue.Answer(ctx, request.ID, answer)
}

// approve approves a request, and perhaps the like calls that follow it.
func (r AnswerRequest) approve(asked asks.Request) (asks.Answer, error) {
	answer := asks.Answer{Decision: asks.Approve, Always: r.Always}
	patterned := r.Pattern != nil
	suggested := r.Suggested || (r.Always && !patterned)
	switch {
	case r.Session && (patterned || suggested), patterned && (suggested || strings.TrimSpace(*r.Pattern) == ""):
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ChooseOneScope}, "an approval is for the session or for one pattern")
	case (r.Session || patterned || suggested) && asked.Why != "":
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ApproveOnce}, "this needs a person every time (%s)", asked.Why)
	case patterned && !asked.Matchable:
		return answer, bus.ErrInvalid.Advising(bus.Advice{Kind: nextstep.ApproveSession}, "a call of %s has nothing for a pattern to match", asked.Name())
	case suggested && len(asked.Suggested) == 0:
		return answer, bus.ErrInvalid.With("no pattern is suggested for this call: approve it once, or give a pattern of your own")
	case r.Session:
		answer.Allow = []string{asked.Tool}
	case patterned:
		answer.Allow = []string{asked.Pattern(strings.TrimSpace(*r.Pattern))}
	case suggested:
		answer.Allow = asked.Suggested
	}
	return answer, nil
}

// Disallow takes a pattern off those that are always allowed. One for commands may be given as a bare command.
func (a *Approvals) Disallow(pattern string) error {
	for _, reading := range tools.Readings([]string{pattern}) {
		if err := a.Always.Remove(reading); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return bus.ErrNotFound.With("%.200q is not among the patterns that are always allowed in this project", pattern)
}
