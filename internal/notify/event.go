package notify

import (
	"fmt"
	"strings"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// The kinds of event.
const (
	Ended     = "ended"
	NeedsUser = "needs_user"
)

// An Event is what the command reads. Scripts rely on it: fields may be added, never changed.
type Event struct {
	Event string `json:"event"`
	// ID is that of a thread or a plan, and Kind says which.
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Project string `json:"project"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	// Summary is one line for a person. It begins with rota's own words, so no program takes it for an option.
	Summary string `json:"summary"`
	// Next is the command that the user is likely to want.
	Next string `json:"next"`
	// Request and Thread are set for an agent's request.
	Request string `json:"request,omitempty"`
	Thread  string `json:"thread,omitempty"`
	// ExitCode is set once the run is over.
	ExitCode *int `json:"exit_code,omitempty"`
}

// A Run is what events are about.
type Run struct {
	ID, Project string
	IsPlan      bool
}

// Kind is "thread" or "plan".
func (r Run) Kind() string {
	if r.IsPlan {
		return "plan"
	}
	return "thread"
}

func (r Run) event(status string, reason threads.Reason, words ...string) Event {
	e := Event{Event: Ended, ID: r.ID, Kind: r.Kind(), Project: r.Project, Status: status, Reason: string(reason)}
	if reason == threads.ReasonNeedsUser {
		e.Event = NeedsUser
	}
	e.Summary = fmt.Sprintf("The %s %s in %s %s", r.Kind(), r.ID, r.Project, strings.Join(words, " "))
	return e
}

// Asks is the event of a request that waits for a person.
func (r Run) Asks(request asks.Request) Event {
	status := string(threads.Open)
	if r.IsPlan {
		status = string(view.PlanRunning)
	}
	what := fmt.Sprintf("%s asks to use %s:", request.Agent, request.Name())
	if request.Kind == asks.Question {
		what = request.Agent + " asks:"
	}
	e := r.event(status, threads.Reason(request.Kind), "needs you.", what, request.Preview)
	e.Event = NeedsUser
	e.Request = request.ID
	e.Thread = request.Thread
	return e
}

// ThreadEnded is the event of a run that has left its thread in this state.
func (r Run) ThreadEnded(s *threads.State) Event {
	outcome := view.Outcome(s)
	detail := s.Detail
	if strings.Contains(outcome, strings.TrimSuffix(detail, ".")) {
		detail = ""
	}
	return r.event(string(s.Status), s.Reason, fmt.Sprintf("is %s: %q.", s.Standing(), s.Subject), outcome, view.Resets(s), detail)
}

// PlanEnded is the event of a run that has left its plan so.
func (r Run) PlanEnded(p view.Plan) Event {
	standing := string(p.Status)
	if p.Reason != "" {
		standing += " (" + string(p.Reason) + ")"
	}
	landed := 0
	detail := p.Detail
	for _, task := range p.Tasks {
		if task.Status == plans.Landed {
			landed++
		}
		if task.Status == plans.Failed && detail == "" {
			detail = fmt.Sprintf("Task %s has failed: %s", task.ID, task.Detail)
		}
	}
	tasks := fmt.Sprintf("%s landed on %s, %d left.", plural.Count(landed, "task"), p.Into, p.Undone)
	return r.event(string(p.Status), p.Reason, fmt.Sprintf("is %s: %q.", standing, p.Title), tasks, view.Resets(&threads.State{ResetsAt: p.ResetsAt}), detail)
}

// CutOff is the event of a run that has ended out of reach of its bus. Its thread or plan is paused once that is back.
func (r Run) CutOff(why string) Event {
	return r.event(string(threads.Paused), threads.ReasonInterrupted, "was interrupted:", why)
}
