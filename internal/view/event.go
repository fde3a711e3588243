package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/domain/denials"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// An Event is the JSON form of what happened between two turns. Scripts rely on it: fields may be added, never changed.
type Event struct {
	Kind threads.EventKind `json:"kind"`
	Time time.Time         `json:"time"`
	// After is the number of the turn that it follows.
	After int `json:"after"`
	// Agent is the label of the member whom it is about.
	Agent string `json:"agent,omitempty"`
	// Cause is the reason for an ending, the kind of a failure, or what a wait is for.
	Cause string `json:"cause,omitempty"`
	// Text is one line in rota's own words, without a full stop.
	Text string `json:"text"`
	// Call is a tool call, or a check's command.
	Call     string `json:"call,omitempty"`
	Question string `json:"question,omitempty"`
	// Detail is a reason, an answer or an error. Advice says what the user can do about a failure.
	Detail string `json:"detail,omitempty"`
	Advice string `json:"advice,omitempty"`
	// ExitCode and Output are those of a check.
	ExitCode *int      `json:"exit_code,omitempty"`
	Output   string    `json:"output,omitempty"`
	Until    time.Time `json:"until,omitzero"`

	Tone Tone `json:"-"`
}

// EventsOf words the events of an account, which may be nil.
func EventsOf(s *threads.State, account *threads.Account) []Event {
	var events []Event
	for _, e := range cmp.Or(account, &threads.Account{}).Events {
		form := eventOf(s, e)
		// Of several attempts that fail alike, only the last needs the advice.
		if last := len(events) - 1; last >= 0 && events[last].Advice == form.Advice {
			events[last].Advice = ""
		}
		events = append(events, form)
	}
	return events
}

func eventOf(s *threads.State, e threads.Event) Event {
	form := Event{Kind: e.Kind, Time: e.Time.Truncate(time.Second), After: e.After, Cause: e.Cause, Detail: e.Detail}
	if e.Member.Name != "" {
		form.Agent = s.Label(e.Member)
	}
	switch e.Kind {
	case threads.EventResumed:
		form.Text = "Resumed"
	case threads.EventPaused, threads.EventStopped, threads.EventResolved, threads.EventLimit:
		form.wordEnding()
	case threads.EventWait:
		form.wordWait(WaitOf(s, *e.Wait))
	case threads.EventFailed:
		form.wordFailure(*e.Failure)
	case threads.EventInterrupted:
		form.Text = form.Agent + " was " + Fate(threads.Attempt{Outcome: threads.CutOff, Cause: e.Cause})
	case threads.EventPass:
		form.Text = form.Agent + " had nothing to add"
	case threads.EventApproved, threads.EventQuestion:
		form.wordExchange(*e.Exchange)
	case threads.EventDenied:
		form.wordDenial(*e.Denied)
	case threads.EventUndone:
		form.Text = "You undid " + e.Detail
		form.Detail = ""
	case threads.EventMerged:
		form.Text = "The work of " + form.Agent + " was merged into your files"
		form.Tone = ToneGood
	case threads.EventDiscarded:
		form.Text = "The work of " + form.Agent + " was discarded"
	case threads.EventLanded:
		form.Text = "The work has landed on the plan's branch"
		form.Tone = ToneGood
	case threads.EventCheck:
		form.wordCheck(s.CheckLabel(e.Member), *e.Check)
	}
	return form
}

var endingWords = map[threads.Reason]string{
	threads.ReasonUser: "by request", threads.ReasonInterrupted: "its run was interrupted", threads.ReasonQuota: "out of quota",
	threads.ReasonNeedsUser: "it needs you", threads.ReasonResolved: "", threads.ReasonPassed: "nobody had more to add",
	threads.ReasonCheck: "by its check", threads.ReasonApproved: "approved", threads.ReasonRounds: "its rounds are over",
	threads.ReasonBudget: "its budget is spent", threads.ReasonTimeout: "its time is up", threads.ReasonFailed: "an agent failed",
	threads.ReasonCancelled: "by request", threads.ReasonUnfinished: "threads that it started are unfinished",
	threads.ReasonOutdated: "its files were changed afterwards",
}

// WhyEnded words a reason, as in "its rounds are over". It is empty if the status says it all.
func WhyEnded(reason threads.Reason) string {
	if words, known := endingWords[reason]; known {
		return words
	}
	return string(reason)
}

// IsEnding reports whether the thread stopped being open with this event.
func (e Event) IsEnding() bool {
	return e.Kind == threads.EventPaused || e.Kind == threads.EventStopped || e.Kind == threads.EventResolved || e.Kind == threads.EventLimit
}

func (e *Event) wordEnding() {
	status := e.Kind
	switch e.Kind {
	case threads.EventLimit:
		status = threads.EventStopped
		e.Tone = ToneWaiting
	case threads.EventResolved:
		e.Tone = ToneGood
	}
	e.Text = strings.TrimSuffix(capitalised(string(status))+": "+WhyEnded(threads.Reason(e.Cause)), ": ")
}

func (e *Event) wordWait(w Wait) {
	e.Cause = string(w.For)
	e.Until = w.Until
	e.Detail = w.Message
	e.Tone = ToneWaiting
	switch w.For {
	case threads.ObstacleQuota:
		e.Text = e.Agent + " began to wait for its quota, until " + Clock(w.Until, e.Time)
	case threads.ObstacleOutage:
		e.Text = e.Agent + " began to wait out an outage, until " + Clock(w.Until, e.Time)
	default:
		e.Text = "Began to wait for another task to make room"
	}
}

// A failureWording says what a kind of failure means, and what the user can do about it.
type failureWording struct{ means, advice string }

var failureWordings = map[runners.FailureKind]failureWording{
	runners.FailAuth:           {means: "its key or login was refused", advice: "Renew the key or log in again, start rota anew if the key has changed, and reopen the thread."},
	runners.FailQuota:          {means: "its quota is used up", advice: "Resume the thread once the quota is back, or give the agent a fallback."},
	runners.FailRateLimit:      {means: "its provider is throttling it", advice: "If that lasts, run fewer agents at once."},
	runners.FailOutage:         {means: "its provider did not answer", advice: "If that lasts, check the network and the provider's status."},
	runners.FailRefusal:        {means: "its model refused", advice: "Reopen the thread with the request in other words."},
	runners.FailPermission:     {means: "it cannot run with its rights", advice: "Change what the agent may do in the settings, and start a new thread."},
	runners.FailInvalid:        {means: "its request was not accepted", advice: "Correct the agent's settings, and try again."},
	runners.FailLimit:          {means: "it used up the calls of one turn", advice: "Reopen the thread to let it go on."},
	runners.FailUnknownSession: {means: "its vendor has lost the session"},
	"timeout":                  {means: "it ran out of time", advice: "Give the agent a longer timeout in the settings, or a smaller task."},
	"lost":                     {means: "its worker went away", advice: "Check that rota is still running."},
}

const adviceForOtherFailures = "If it fails again, check the agent's model and address with `rota doctor`, and then reopen the thread."

func (e *Event) wordFailure(f threads.Failure) {
	who := e.Agent
	if f.StandIn != "" {
		who = f.StandIn + ", standing in for " + e.Agent + ","
	}
	e.Text = fmt.Sprintf("%s failed in attempt %d", who, f.Attempt)
	e.Detail = f.Message
	e.Tone = ToneBad
	e.Advice = adviceForOtherFailures
	if wording, known := failureWordings[runners.FailureKind(f.Kind)]; known {
		e.Text += ": " + wording.means
		e.Advice = wording.advice
	}
	if f.Member.Name == string(threads.GrantCheck) {
		e.Text = fmt.Sprintf("The check could not run in attempt %d", f.Attempt)
		e.Agent = ""
		e.Advice = ""
	}
}

func (e *Event) wordExchange(x threads.Exchange) {
	if x.For != threads.ObstacleQuestion {
		e.Text = "You approved a call by " + e.Agent
		e.Call = x.Asked
		return
	}
	e.Text = e.Agent + " asked, and you answered"
	if x.Declined {
		e.Text = e.Agent + " asked, and you declined to answer"
	}
	e.Question = x.Asked
	e.Detail = x.Answer
}

func (e *Event) wordDenial(d threads.DeniedCall) {
	agent := cmp.Or(e.Agent, "an agent")
	e.Text = "A call by " + agent + " was denied"
	if d.ByUser {
		e.Text = "You denied a call by " + agent
	}
	e.Call = d.Call
	e.Detail = d.Reason
	e.Tone = ToneWaiting
}

func (e *Event) wordCheck(whose string, r threads.CheckResult) {
	check := "The check"
	if whose != "" {
		check += " of " + whose
	}
	e.Call = r.Command
	e.ExitCode = &r.ExitCode
	e.Output = r.Output
	switch {
	case r.BeforeWork && r.ExitCode == 0:
		e.Text = check + " passed before any work"
	case r.BeforeWork:
		e.Text = fmt.Sprintf("%s failed before any work, with exit code %d", check, r.ExitCode)
	case r.ExitCode != 0:
		e.Text = fmt.Sprintf("%s failed with exit code %d", check, r.ExitCode)
		e.Tone = ToneBad
	case r.NeedsChangedTests():
		e.Text = check + " passed, but only with the changed tests"
		e.Detail = strings.Join(r.Earlier.Changed, ", ")
		e.Tone = ToneWaiting
	default:
		e.Text = check + " passed"
		e.Tone = ToneGood
	}
}

// DenialIn says why a call was refused, and is empty if it was not.
func DenialIn(result runners.ToolResult) string {
	denial, found := denials.In(result.Output)
	if !result.IsError || !found {
		return ""
	}
	return denial.Words()
}
