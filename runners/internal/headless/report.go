package headless

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

// The most that is kept of each kind of text. The CLI's own session has the whole.
const (
	maxToolText = 64 << 10
	maxSaid     = 1 << 20
	maxNotice   = 4 << 10
)

// A Report passes what a [Parser] learns to the turn's journal, meter and audience.
// The first error from the journal or the meter stops the CLI and becomes the turn's error.
type Report struct {
	ctx     context.Context
	turn    runners.Turn
	bill    runners.Bill
	hostErr error

	// running ends when the CLI has to stop, and interrupted is why, if it was stopped.
	running     context.Context
	stop        context.CancelCauseFunc
	interrupted error
	// ended is closed by a reply or a failure.
	ended    chan struct{}
	closed   bool
	patience time.Duration
	watchdog *child.Watchdog

	mu    sync.Locker
	stdin *input
	// waiting counts the questions that the gate has not answered, and the answer that is expected.
	waiting  int
	asking   sync.WaitGroup
	expected *child.Watchdog

	// tracker lists the CLI's processes, and own holds those that it had before any tool was called.
	tracker *proc.Tracker
	own     []proc.Identity
	called  bool
	// retired is true if the process must not be kept.
	retired bool

	session  runners.Session
	prompted bool
	open     map[string]bool
	// streaming is true within a piece of speech, and afterSpeech just after one.
	streaming, afterSpeech bool
	// lastSaid goes back to saidBeforeCall if the model call that said it fails.
	lastSaid, saidBeforeCall string
	// unanswered holds the user's messages that the model has been shown since it last spoke.
	unanswered []runners.Steer

	// billable is true once a model may have worked, and spent once the meter knows of it.
	billable, spent bool
	// estimates are the bills of the calls whose usage the CLI has yet to report.
	estimates []runners.Bill
	// unadmitted is true while the limits have not been looked at since the latest report.
	unadmitted bool
	model      string
	retryAt    time.Time
	onVersion  func(string)
	billing    usage.Billing

	retries, hopelessRetries   int
	retrying, failure, aborted *runners.Failure
	// failingSince is when the CLI first retried the model call that it is still trying.
	failingSince time.Time
	reply        string
	replied      bool
	// excused is true if an error status would only repeat what the parser has overruled.
	excused bool
}

func newReport(ctx context.Context, turn runners.Turn, bill runners.Bill, patience time.Duration) *Report {
	running, stop := context.WithCancelCause(ctx)
	return &Report{
		ctx: ctx, turn: turn, bill: bill, session: turn.Session, open: map[string]bool{},
		running: running, stop: stop, ended: make(chan struct{}), patience: patience, watchdog: child.Watch(patience, stop),
	}
}

// Session stores the vendor's session, and with it the prompt, which the CLI has now taken.
func (r *Report) Session(s runners.Session) {
	if s.ID != "" && s != r.session {
		r.session = s
		r.check(r.turn.Journal.SaveSession(r.ctx, s))
	}
	r.journalPrompt()
}

// StreamText shows the next piece of what the agent says.
func (r *Report) StreamText(piece string) {
	if piece == "" {
		return
	}
	if r.afterSpeech {
		piece = "\n\n" + piece
	}
	r.streaming = true
	r.progress(runners.Event{Kind: runners.EventText, Text: piece})
}

// FinishText stores a finished piece of speech, and shows it unless [Report.StreamText] has.
func (r *Report) FinishText(text string) {
	if text == "" {
		return
	}
	if strings.TrimSpace(text) != "" {
		r.lastSaid = text
		for _, steer := range r.unanswered {
			steer.Delivered()
		}
		r.unanswered = nil
	}
	text = clip.Middle(text, maxSaid)
	if !r.streaming {
		r.StreamText(text)
	}
	r.streaming = false
	r.afterSpeech = true
	r.journal(runners.Message{Role: runners.RoleAssistant, Text: text})
}

// Thinking shows the next piece of reasoning.
func (r *Report) Thinking(piece string) {
	if piece != "" {
		r.progress(runners.Event{Kind: runners.EventReasoning, Text: clip.Middle(piece, maxSaid)})
	}
}

// Call stores and shows a tool call, unless it is open already.
// Until its result comes, the CLI may be silent for any time.
func (r *Report) Call(call runners.ToolCall) {
	if r.open[call.ID] {
		return
	}
	r.open[call.ID] = true
	r.called = true
	r.saidBeforeCall = r.lastSaid
	call.Arguments = clip.Middle(call.Arguments, maxToolText)
	r.journal(runners.Message{Role: runners.RoleAssistant, Calls: []runners.ToolCall{call}})
	r.progress(runners.Event{Kind: runners.EventToolCall, Call: &call})
	r.readmit()
}

// Result stores and shows the result of a call.
func (r *Report) Result(result runners.ToolResult) {
	delete(r.open, result.ID)
	result.Output = clip.Middle(result.Output, maxToolText)
	r.journal(runners.Message{Role: runners.RoleTool, Result: &result})
	r.progress(runners.Event{Kind: runners.EventToolResult, Result: &result})
}

// Notice shows a line to the person watching.
func (r *Report) Notice(text string) {
	r.afterSpeech = false
	r.turn.Emit(runners.Event{Kind: runners.EventNotice, Text: child.Plain(clip.Middle(text, maxNotice))})
}

// Spend charges what has been used since the last call. Zero or a negative amount means that the usage is unknown.
func (r *Report) Spend(used runners.Usage) {
	if !used.IsZero() && used.InputTokens >= 0 && used.OutputTokens >= 0 {
		r.settle(used)
		r.unadmitted = true
		r.readmit()
	}
}

// SpendOn is [Report.Spend] for a CLI that says which model it called.
func (r *Report) SpendOn(model string, used runners.Usage) {
	if model != r.model && model != "" {
		r.model = model
		r.turn.Emit(runners.Event{Kind: runners.EventModel, Text: model})
	}
	r.Spend(used)
}

// readmit stops a CLI that has crossed a limit, once it is plain that another model call would follow.
// A last message that crosses it has been paid for, and is kept.
func (r *Report) readmit() {
	if len(r.open) > 0 {
		r.GoesOn()
	}
}

// GoesOn says that another model call follows, although no tool call is open. A CLI that has crossed a limit is stopped.
// It reports false if the CLI has to stop, for that or for any other reason.
func (r *Report) GoesOn() bool {
	if r.unadmitted && r.hostErr == nil {
		_, err := r.turn.Meter.Admit(r.ctx, 0)
		r.unadmitted = false
		r.check(err)
	}
	return r.running.Err() == nil
}

// Estimate says that another model call follows, whose usage the CLI reports late or never. A CLI that has crossed
// a limit is stopped. Otherwise the call counts as that many tokens, until the CLI next reports its usage.
func (r *Report) Estimate(tokens int64) {
	if r.running.Err() != nil {
		return
	}
	// The turn's first call has been estimated by the prompt alone, and has read about as much as this one.
	if !r.spent && len(r.estimates) == 0 {
		tokens *= 2
	}
	bill, err := r.turn.Meter.Admit(r.ctx, max(1, tokens))
	r.unadmitted = true
	r.check(err)
	if err == nil {
		r.estimates = append(r.estimates, bill)
	}
}

// BilledTo says how the usage that is reported from now on is paid for.
func (r *Report) BilledTo(billing usage.Billing) { r.billing = billing }

// RetryAt says when a quota resets or a rate limit's wait ends. It counts if the turn fails for such a reason.
func (r *Report) RetryAt(at time.Time) { r.retryAt = at }

// Version passes on the version that the CLI has stated.
func (r *Report) Version(version string) {
	if version != "" && r.onVersion != nil {
		r.onVersion(version)
	}
}

// Billable says that a model may have worked, although nothing of it is reported.
func (r *Report) Billable() { r.billable = true }

// Retrying says that a model call failed and that the CLI will try again. It gets one more try at
// authentication or quota, in which it may renew its token, and [runners.Turn.RetryFor] for anything else.
// A rate limit's wait that would end later than that is not sat out.
func (r *Report) Retrying(kind runners.FailureKind, cause string) {
	r.retries++
	if r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	r.streaming = false
	r.lastSaid = r.saidBeforeCall
	r.retrying = newFailure(kind, cause)
	r.Notice("retrying: " + cause)
	if kind == runners.FailAuth || kind == runners.FailQuota {
		r.hopelessRetries++
		if r.hopelessRetries > 1 {
			r.Abort(kind, cause)
		}
		return
	}
	allowed := cmp.Or(r.turn.RetryFor, runners.DefaultRetryFor)
	if kind == runners.FailRateLimit && r.retryAt.After(r.failingSince.Add(allowed)) {
		r.Abort(kind, fmt.Sprintf("told to wait %v: %s", time.Until(r.retryAt).Round(time.Second), cause))
	}
	// No timer decides this, since an attempt that has not failed yet may be one that works in silence.
	if failing := time.Since(r.failingSince); failing >= allowed {
		if kind == runners.FailCrash {
			kind = runners.FailOutage
		}
		r.Abort(kind, fmt.Sprintf("still failing after %v: %s", failing.Round(time.Second), cause))
	}
}

// Recovered says that a model call has succeeded, so that a later failure is not taken for the same outage.
// Anything that is shown says so too.
func (r *Report) Recovered() {
	r.retrying = nil
	r.hopelessRetries = 0
	r.failingSince = time.Time{}
}

// Reply says that the turn has finished, unless the CLI also reports a failure. Blank text
// stands for what was last said, since a model may give its answer before a last tool call.
func (r *Report) Reply(text string) {
	if strings.TrimSpace(text) == "" {
		text = r.lastSaid
	}
	r.reply = text
	r.replied = true
	r.end()
}

// NothingToAdd says that the model's last message was empty, for a CLI that calls that a failure.
// If a tool has been called, the turn has finished all the same, with the reply that it returns.
func (r *Report) NothingToAdd() (reply string, finished bool) {
	if r.called {
		r.lastSaid = r.saidBeforeCall
		r.excused = true
		r.Reply("")
	}
	return r.reply, r.called
}

// Fail says that the CLI has given up.
func (r *Report) Fail(kind runners.FailureKind, cause string) {
	r.failure = cmp.Or(r.failure, newFailure(kind, cause))
	r.end()
}

// Abort stops a CLI that would carry on.
func (r *Report) Abort(kind runners.FailureKind, cause string) {
	r.aborted = cmp.Or(r.aborted, newFailure(kind, cause))
	r.stop(r.aborted)
}

func (r *Report) end() {
	clear(r.open)
	if !r.hasEnded() {
		close(r.ended)
	}
}

func (r *Report) hasEnded() bool { return pause.IsOver(r.ended) }

func (r *Report) progress(e runners.Event) {
	r.billable = true
	r.afterSpeech = false
	r.Recovered()
	r.turn.Emit(e)
}

func (r *Report) journalPrompt() {
	if !r.prompted {
		r.prompted = true
		r.journal(runners.Message{Role: runners.RoleUser, Text: r.turn.Prompt})
	}
}

func (r *Report) journal(m runners.Message) {
	r.journalPrompt()
	if r.hostErr == nil {
		r.check(r.turn.Journal.Append(r.ctx, m))
	}
}

func (r *Report) settle(used runners.Usage) {
	r.spent = true
	used.Billing = r.billing
	r.check(r.bill(r.ctx, used))
	for _, bill := range r.estimates {
		r.check(bill(r.ctx, runners.Usage{}))
	}
	r.estimates = nil
}

func (r *Report) check(err error) {
	if err != nil && r.hostErr == nil {
		r.hostErr = err
		r.stop(err)
	}
}

func newFailure(kind runners.FailureKind, cause string) *runners.Failure {
	return &runners.Failure{Kind: kind, Message: cmp.Or(child.Plain(clip.Middle(cause, 2*maxNotice)), "it gave no reason")}
}
