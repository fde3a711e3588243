package view

import (
	"slices"
	"strings"
	"time"
)

// A Phase is the kind of an [Activity].
type Phase string

// The phases of an agent, or of a thread that is open.
const (
	PhaseNeedsApproval  Phase = "needs_approval"
	PhaseNeedsAnswer    Phase = "needs_answer"
	PhaseNeedsReply     Phase = "needs_reply"
	PhaseRunDied        Phase = "run_died"
	PhaseWorking        Phase = "working"
	PhaseChecking       Phase = "checking"
	PhaseSilent         Phase = "silent"
	PhaseSettingUp      Phase = "setting_up"
	PhaseStarting       Phase = "starting"
	PhaseAwaitsCheckout Phase = "awaits_checkout"
	PhaseAwaitsQuota    Phase = "awaits_quota"
	PhaseAwaitsPlace    Phase = "awaits_place"
	PhaseOutage         Phase = "outage"
	PhaseRetrying       Phase = "retrying"
	PhaseResting        Phase = "resting"
	PhaseAwaitsWorker   Phase = "awaits_worker"
	PhaseAwaitsPost     Phase = "awaits_post"
	// PhaseWaiting is a turn whose worker has not said what it waits for.
	PhaseWaiting Phase = "waiting"
	PhaseIdle    Phase = "idle"
	// PhaseAway is an agent that nobody serves, and that has no turn.
	PhaseAway Phase = "away"
)

// The phases of a thread that is not open. A paused one may also have PhaseNeedsReply or PhaseRunDied.
const (
	PhasePaused       Phase = "paused"
	PhaseOutOfQuota   Phase = "out_of_quota"
	PhaseFailed       Phase = "failed"
	PhaseVerified     Phase = "verified"
	PhaseUnverified   Phase = "unverified"
	PhaseCheckFailing Phase = "check_failing"
	PhaseBlocked      Phase = "blocked"
	PhaseOutOfBudget  Phase = "out_of_budget"
	PhaseOutOfRounds  Phase = "out_of_rounds"
	PhaseUnfinished   Phase = "unfinished"
	PhaseCancelled    Phase = "cancelled"
)

// A Tone sorts the phases into the few kinds that a front gives a colour or a sign.
type Tone int

// The tones.
const (
	ToneQuiet Tone = iota
	ToneBusy
	ToneWaiting
	ToneNeedsUser
	ToneGood
	ToneBad
)

type phaseWords struct {
	phase Phase
	tone  Tone
	// label fits a column. text, if set, is the longer form.
	label, text string
	// since and until introduce the activity's times. A time without one is not shown.
	since, until string
}

// phases is in the order of urgency.
var phases = []phaseWords{
	{phase: PhaseNeedsApproval, tone: ToneNeedsUser, label: "needs approval", text: "waiting for your approval", since: " since "},
	{phase: PhaseNeedsAnswer, tone: ToneNeedsUser, label: "has a question", text: "waiting for your answer to a question", since: " since "},
	{phase: PhaseNeedsReply, tone: ToneNeedsUser, label: "needs your reply", text: "waiting for your reply", since: " since "},
	{phase: PhaseRunDied, tone: ToneBad, label: "run died", text: RunDied},
	{phase: PhaseWorking, tone: ToneBusy, label: "working", since: " since "},
	{phase: PhaseChecking, tone: ToneBusy, label: "checking", text: "running the check", since: " since "},
	{phase: PhaseSilent, tone: ToneWaiting, label: "silent"},
	{phase: PhaseSettingUp, tone: ToneBusy, label: "setting up", text: "setting up the work tree", since: " since "},
	{phase: PhaseStarting, tone: ToneBusy, label: "starting"},
	{phase: PhaseAwaitsCheckout, tone: ToneWaiting, label: "awaits checkout", text: "waiting for the checkout", since: " since "},
	{phase: PhaseAwaitsQuota, tone: ToneWaiting, label: "awaits quota", text: "waiting for quota", until: " until "},
	{phase: PhaseAwaitsPlace, tone: ToneWaiting, label: "queued", text: "waiting for another task to make room", since: " since "},
	{phase: PhaseOutage, tone: ToneWaiting, label: "outage", text: "retrying after an outage", until: " at "},
	{phase: PhaseRetrying, tone: ToneWaiting, label: "retrying", text: "retrying after a failed attempt", until: " at "},
	{phase: PhaseResting, tone: ToneWaiting, label: "resting", until: " until "},
	{phase: PhaseAwaitsWorker, tone: ToneNeedsUser, label: "no worker", text: "waiting for a worker, as none serves it"},
	{phase: PhaseAwaitsPost, tone: ToneWaiting, label: "awaits a post", text: "due to post", since: " since "},
	{phase: PhaseWaiting, tone: ToneWaiting, label: "waiting", since: " since "},
	{phase: PhaseIdle, label: "idle"},
	{phase: PhaseAway, label: "away"},
	{phase: PhasePaused, label: "paused"},
	{phase: PhaseOutOfQuota, tone: ToneNeedsUser, label: "out of quota", text: "paused, out of quota", until: " until "},
	{phase: PhaseFailed, tone: ToneBad, label: "failed"},
	{phase: PhaseVerified, tone: ToneGood, label: "verified", text: "finished and verified"},
	{phase: PhaseUnverified, label: "finished", text: "finished, not verified"},
	{phase: PhaseCheckFailing, tone: ToneBad, label: "check failing", text: "ended with the check failing"},
	{phase: PhaseBlocked, tone: ToneBad, label: "blocked", text: "blocked by a review"},
	{phase: PhaseOutOfBudget, tone: ToneBad, label: "out of budget"},
	{phase: PhaseOutOfRounds, tone: ToneBad, label: "out of rounds"},
	{phase: PhaseUnfinished, tone: ToneBad, label: "unfinished"},
	{phase: PhaseCancelled, label: "cancelled"},
}

func (p Phase) rank() int {
	return slices.IndexFunc(phases, func(w phaseWords) bool { return w.phase == p })
}

func (p Phase) wording() phaseWords {
	if i := p.rank(); i >= 0 {
		return phases[i]
	}
	return phaseWords{phase: p, label: string(p)}
}

// Label is the phase in at most 16 columns, for a list.
func (p Phase) Label() string { return p.wording().label }

// Tone says how the phase should look.
func (p Phase) Tone() Tone { return p.wording().tone }

func (a Activity) words(now time.Time) string {
	w := a.State.wording()
	text := w.text
	if text == "" {
		text = w.label
	}
	switch {
	case a.State == PhaseSilent:
		text += " for " + strings.TrimSuffix(now.Sub(a.Since).Truncate(time.Minute).String(), "0s")
	case w.until != "" && a.Until.After(now):
		text += w.until + exactClock(a.Until, now)
	case w.since != "" && !a.Since.IsZero():
		text += w.since + Clock(a.Since, now)
	}
	return text
}

// Brief is a thread's state without its times, as in "coder: working".
func (a Activity) Brief() string {
	if a.Agent == "" {
		return a.State.Label()
	}
	return a.Agent + ": " + a.State.Label()
}

// Explained is Text with the first line of Detail, as in "failed: coder: the key was refused".
func (a Activity) Explained() string {
	cause, _, _ := strings.Cut(strings.TrimSpace(a.Detail), "\n")
	if cause == "" || cause == a.Text {
		return a.Text
	}
	return a.Text + ": " + cause
}

// Clock is a time of day, with its date unless that is today.
func Clock(t, now time.Time) string {
	if t.Local().Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return Minute(t)
	}
	return t.Local().Format("15:04")
}
