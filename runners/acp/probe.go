package acp

import (
	"cmp"
	_ "embed"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

//go:embed probe.cjs
var probeScript string

// The probe's notifications. A third says only that a response is arriving, which as any output is a sign of life.
const (
	methodCallBegan = "_rota/call_began"
	methodCallEnded = "_rota/call_ended"
)

const (
	// retrySuspicion is how long a CLI has done nothing after a failed call when it is taken to be waiting to try again.
	retrySuspicion = 2 * time.Second
	retryInterval  = 250 * time.Millisecond
)

const (
	unwatched    = "rota cannot watch this agent's model calls, so the limits count an estimate of each until the agent reports its usage"
	unwatchedCut = ", and a reply that a filter or the output limit cuts short may count as finished"
)

// forgetProbe is the lines of sh that give a command the user's own variables, if the probe has not loaded to do so.
// Node would otherwise fail in the sandbox, where the probe cannot be read.
const forgetProbe = `if [ -n "${ROTA_PROBE_NODE_OPTIONS+set}" ]; then
	unset NODE_OPTIONS BUN_INSPECT_PRELOAD
	[ -z "$ROTA_PROBE_NODE_OPTIONS" ] || export NODE_OPTIONS="$ROTA_PROBE_NODE_OPTIONS"
	[ -z "$ROTA_PROBE_BUN_INSPECT_PRELOAD" ] || export BUN_INSPECT_PRELOAD="$ROTA_PROBE_BUN_INSPECT_PRELOAD"
	unset ROTA_PROBE_NODE_OPTIONS ROTA_PROBE_BUN_INSPECT_PRELOAD ROTA_PROBE_OUTPUT
fi
`

// isProbeVariable reports whether newProbe sets a variable of this name.
func isProbeVariable(name string) bool {
	return name == "NODE_OPTIONS" || name == "BUN_INSPECT_PRELOAD" || strings.HasPrefix(name, "ROTA_PROBE_")
}

// A probe is a script in the CLI's process that reports each model call, and waits for leave to make it.
// Over ACP the CLIs tell little of usage, of finish reasons and of errors, and nothing while a tool call streams in.
type probe struct {
	// admitted is the file that holds the id of the last call that may be made.
	admitted string
	// open holds the calls that have not ended, by their ids.
	open map[int]openCall
	// late holds what the probe has said since the last turn.
	late []message
}

// An openCall is a model call that has begun.
type openCall struct {
	// paid is true if the CLI's own figure for the call has been charged.
	paid bool
}

// watched is what the probe has shown of a turn.
type watched struct {
	// any is true once it has reported a call, and counted once it has reported tokens.
	any, counted bool
	// unread is true once a call has been answered in a form that shows no tokens.
	unread bool
	// finish is the last finish reason of a streamed call, and brokeOff is true if a later call had none.
	finish   string
	brokeOff bool
	// excused is true once a call has followed the agent's latest message without a look at the limits.
	excused bool
	// failed is the last call, if it failed. All calls have failed from failingSince on.
	failed       *callFailure
	failingSince time.Time
}

// seesUsage reports whether the probe can be relied on for the tokens of this turn's calls.
func (w *watched) seesUsage() bool { return w.counted || (w.any && !w.unread) }

// newProbe also returns the variables that have Node or Bun load it.
func newProbe(p *headless.Program, private *headless.Private) (*probe, []string, error) {
	script, err := private.Write("probe.cjs", probeScript)
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(script) + `"`
	env := []string{
		"NODE_OPTIONS=" + strings.TrimSpace(p.Getenv("NODE_OPTIONS")+" --require "+quoted),
		"ROTA_PROBE_NODE_OPTIONS=" + p.Getenv("NODE_OPTIONS"),
		// A program that Bun has compiled takes no --preload.
		"BUN_INSPECT_PRELOAD=" + script,
		"ROTA_PROBE_BUN_INSPECT_PRELOAD=" + p.Getenv("BUN_INSPECT_PRELOAD"),
	}
	return &probe{admitted: filepath.Join(private.Dir, "admitted"), open: map[int]openCall{}}, env, err
}

// hears reports whether m is news of a call's beginning or end. An agent without a probe has none.
func (p *probe) hears(m message) bool {
	return p != nil && (m.Method == methodCallBegan || m.Method == methodCallEnded)
}

func (p *probe) hasOpenCalls() bool { return p != nil && len(p.open) > 0 }

// markPaid keeps the open calls from being charged again when they end.
func (p *probe) markPaid() {
	if p == nil {
		return
	}
	for id := range p.open {
		p.open[id] = openCall{paid: true}
	}
}

// beginWatch charges the calls that have ended since the last turn, and admits those that have waited for this one.
func (c *client) beginWatch() {
	if c.probe == nil {
		return
	}
	for _, m := range c.probe.late {
		c.watch(m)
	}
	c.probe.late = nil
	c.watched = watched{}
	c.account.earlier = c.account.charged
	c.report.Every(retryInterval, c.lookAtWait)
}

func (c *client) watch(m message) {
	var call modelCall
	headless.Decode(m.Params, &call)
	if m.Method == methodCallBegan {
		c.callBegan(call.ID)
		return
	}
	c.callEnded(call)
}

func (c *client) callBegan(id int) {
	c.watched.any = true
	c.probe.open[id] = openCall{}
	c.showRetry()
	if c.dialect.startsAfresh && c.watched.brokeOff {
		c.said.Reset()
	}
	// A last message that crosses a limit is kept, also if the CLI follows it with a call of its own, as for a title.
	if c.said.Len() > 0 && !c.watched.excused && !c.cancelled {
		c.watched.excused = true
	} else if !c.mayCall() {
		return
	}
	if err := os.WriteFile(c.probe.admitted, []byte(strconv.Itoa(id)), 0o600); err != nil {
		c.report.Abort(runners.FailCrash, "its model call cannot be admitted: "+err.Error())
	}
}

// mayCall looks at the limits before a model call.
func (c *client) mayCall() bool {
	if c.dialect.calling != nil {
		c.dialect.calling(c)
	}
	if !c.report.GoesOn() {
		return false
	}
	if !c.watched.seesUsage() {
		c.estimateCall()
	}
	return true
}

func (c *client) callEnded(call modelCall) {
	response := readResponse(call.Body)
	if !c.probe.open[call.ID].paid {
		c.charge(response.model, response.used)
	}
	delete(c.probe.open, call.ID)
	c.compareAccounts()
	failure := call.failure(response, time.Now())
	w := &c.watched
	w.counted = w.counted || !response.used.IsZero()
	// A stream that has named its model and has not finished was merely cut off before its usage.
	if call.Status == http.StatusOK && failure == nil && (response.finish != "" || response.model == "") {
		w.unread = w.unread || response.used.IsZero()
		c.report.Billable()
	}
	// A CLI does not stream calls of its own, such as one that picks a model.
	if call.isStreamed() || failure != nil {
		w.brokeOff = response.finish == "" || failure != nil
		if !w.brokeOff {
			w.finish = response.finish
		}
	}
	switch {
	case failure != nil:
		w.failed = failure
		w.failingSince = cmp.Or(w.failingSince, failure.at)
		c.report.RetryAt(failure.retryAt)
	case call.Status != 0:
		w.failed = nil
		w.failingSince = time.Time{}
	}
}

// lookAtWait stops a CLI that would wait for longer than the turn allows, as some do for a quota that resets in hours.
func (c *client) lookAtWait() {
	failed := c.watched.failed
	if failed == nil || time.Since(failed.at) < retrySuspicion || c.probe.hasOpenCalls() || c.hasOpenCalls() {
		return
	}
	c.showRetry()
	deadline := c.watched.failingSince.Add(cmp.Or(c.turn.RetryFor, runners.DefaultRetryFor))
	if failed.retryAt.After(deadline) {
		c.report.Abort(failed.kind, failed.cause)
	}
}

// showRetry reports a failed call once. A CLI does not repeat an invalid one, but changes it, as by compacting.
func (c *client) showRetry() {
	failed := c.watched.failed
	if failed != nil && !failed.shown && failed.kind != runners.FailInvalid {
		failed.shown = true
		c.report.Retrying(failed.kind, failed.cause)
	}
}

func (c *client) hasOpenCalls() bool {
	return slices.ContainsFunc(c.calls, func(call *toolCall) bool { return !call.finished })
}

// diagnose prefers the provider's own account of the last call's failure to what the CLI has made of it.
func (c *client) diagnose(kind runners.FailureKind, cause string) (runners.FailureKind, string) {
	if failed := c.watched.failed; failed != nil && failed.kind != runners.FailCrash {
		return failed.kind, failed.cause
	}
	return kind, cause
}

// noticeUnwatched leaves out cut replies for an unknown agent, which the protocol obliges to report them.
func (c *client) noticeUnwatched() {
	if c.probe == nil {
		c.noticeOnce(unwatched)
	} else {
		c.noticeOnce(unwatched + unwatchedCut)
	}
}

// correctCut changes the answer to a prompt if the reply was cut short.
func (c *client) correctCut(a *answer) {
	if c.probe != nil && !c.watched.seesUsage() && a.Error == nil {
		c.noticeUnwatched()
	}
	cut := cutShort(c.watched.finish)
	// A turn that has halted at a refused tool call has no reply yet.
	halted := c.dialect.halts && c.refusal != ""
	// Gemini CLI and Qwen Code report a finished turn after a cut in the text, even if a try at the rest fails.
	cutInText := a.StopReason == sdk.StopReasonEndTurn && !halted
	// Qwen Code reports an error if the cut came before any text.
	cutBeforeText := a.Error != nil && !c.watched.brokeOff
	if cut != "" && (cutInText || cutBeforeText) {
		a.StopReason = cut
		a.Error = nil
	}
}
