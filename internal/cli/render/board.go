package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Board shows all of a plan's tasks at once: a line for each thing that happens, and on a terminal
// a status line for each task that is under way. It is safe for concurrent use.
type Board struct {
	screen *terminal.Screen
	began  time.Time

	mu sync.Mutex
	// counts is empty until the first record.
	counts string
	// budget is the latest that a thread has shown, as of the record budgetSeq.
	budget    threads.Budget
	budgetSeq uint64
	lines     map[string]*boardLine
}

// A boardLine is a task that is running or landing.
type boardLine struct {
	title, thread string
	began         time.Time
	// stage is who has the task, and doing their latest tool call.
	stage, doing string
	// waiting, if set, is shown in place of those.
	waiting string
	// starts is the task's [plans.Progress.Starts].
	starts int
}

// NewBoard returns a board that writes to a screen.
func NewBoard(screen *terminal.Screen) *Board {
	return &Board{screen: screen, began: time.Now(), lines: map[string]*boardLine{}}
}

// Observe shows one of the plan's records.
func (b *Board) Observe(state *plans.State, r plans.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.counts == "" {
		b.screen.Notef("Plan %s: %s left of %d, %d at a time, into %s", state.ID, plural.Count(state.Undone, "task"), len(state.Tasks), state.Parallel, state.Into)
	}
	b.counts = countsLine(state.Counts)
	TellQueue(b.screen, state, r)
	for _, p := range r.Changed {
		b.tell(*state.Task(p.ID), len(r.Added) > 0)
	}
	active := map[string]*boardLine{}
	for _, t := range slices.Concat(state.InStatus(plans.Running), state.InStatus(plans.Landing)) {
		line := cmp.Or(b.lines[t.ID], &boardLine{title: t.Spec.Title, began: time.Now()})
		if t.Status == plans.Landing {
			line.stage = view.LandingStage(state.Batch, t.ID)
			line.doing = ""
		}
		if t.Status == plans.Running && line.thread != t.Thread() {
			line.thread = t.Thread()
			line.stage = "preparing its work tree"
		}
		if t.IsHeld() {
			line.waiting = "held by the " + string(t.Parked.For)
		}
		line.starts = t.Starts
		active[t.ID] = line
	}
	b.lines = active
}

// tell writes a line for a task whose progress has changed.
func (b *Board) tell(t plans.Task, added bool) {
	if added {
		b.say("", t.ID, "is added: "+t.Spec.Title)
	}
	switch known := b.lines[t.ID]; {
	case t.IsHeld():
		b.say(terminal.Yellow, t.ID, "waits: "+t.Detail)
	case t.Status == plans.Running && known != nil && known.starts == t.Starts:
		// It has begun or ceased to wait, which its thread tells.
	case t.Status == plans.Running && t.Repair != nil:
		b.say(terminal.Yellow, t.ID, "goes back to its agents, as "+repairReason(t.Repair)+" (thread "+t.Thread()+")")
	case t.Status == plans.Running:
		b.say("", t.ID, "starts: "+t.Spec.Title+" (thread "+t.Thread()+")")
	case t.Status == plans.Landed && t.Starts > 0:
		b.say(terminal.Green, t.ID, fmt.Sprintf("has landed as %.8s", t.Commit))
	case t.Status == plans.Failed:
		b.say(terminal.Red, t.ID, "has failed: "+t.Detail)
	case t.Status == plans.Skipped:
		b.say(terminal.Yellow, t.ID, "is skipped: "+t.Detail)
	case t.Status == plans.Waiting && t.Detail != "" && t.Repair == nil:
		b.say(terminal.Yellow, t.ID, "waits: "+t.Detail)
	}
}

func repairReason(r *plans.Repair) string {
	if len(r.Conflicts) > 0 {
		return "it conflicts with the branch in " + strings.Join(r.Conflicts, ", ")
	}
	return "the check fails with it on top of the branch"
}

func (b *Board) say(style terminal.Style, task, text string) {
	line := terminal.Line(task+" "+text, 400)
	if style != "" {
		line = b.screen.Paint(style, line)
	}
	b.screen.Println(line)
}

// TellQueue writes a line for a check in the landing queue that has not simply passed.
func TellQueue(screen *terminal.Screen, state *plans.State, r plans.Record) {
	switch k := r.Checked; {
	case k == nil:
	case k.Step == plans.Check && !k.Passed:
		screen.Notef("The check fails with %s on top of %s, so it runs once more.", strings.Join(state.Batch.Tasks, ", "), state.Into)
	case k.Step == plans.Recheck && k.Passed:
		screen.Warn("the check is flaky: it failed, and then passed on the same files")
	case k.Step == plans.CheckBase && !k.Passed:
		screen.Notef("The check fails on %s by itself, so no task is to blame.", state.Into)
	}
}

const drawPeriod = 250 * time.Millisecond

// Draw keeps the status lines up to date until ctx ends.
func (b *Board) Draw(ctx context.Context) error {
	for b.screen.IsTerminal() && pause.For(ctx, drawPeriod) == nil {
		b.screen.Status(b.status()...)
	}
	return nil
}

func (b *Board) status() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	ids := slices.SortedFunc(maps.Keys(b.lines), func(x, y string) int {
		return cmp.Or(b.lines[x].began.Compare(b.lines[y].began), strings.Compare(x, y))
	})
	var lines []string
	for _, id := range ids {
		line := b.lines[id]
		state := cmp.Or(line.waiting, joinFacts(line.stage, line.doing))
		lines = append(lines, joinFacts(id+" "+terminal.Line(line.title, 30), time.Since(line.began).Truncate(time.Second).String(), state))
	}
	return append(lines, joinFacts(b.counts, spentOf(b.budget), time.Since(b.began).Truncate(time.Second).String(), "Ctrl-C pauses"))
}

func joinFacts(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
}

func spentOf(b threads.Budget) string {
	switch {
	case b.MaxCost > 0:
		return fmt.Sprintf("$%.2f of $%.2f", b.Cost, b.MaxCost)
	case b.MaxTokens > 0:
		return view.Count(b.Tokens) + " of " + view.Count(b.MaxTokens) + " tokens"
	case b.Tokens > 0:
		return view.Count(b.Tokens) + " tokens"
	}
	return ""
}

// Task returns the audience of a task's thread.
func (b *Board) Task(id string) view.Audience { return taskAudience{board: b, task: id} }

type taskAudience struct {
	board *Board
	task  string
}

func (a taskAudience) edit(change func(*boardLine)) {
	a.board.mu.Lock()
	defer a.board.mu.Unlock()
	if line := a.board.lines[a.task]; line != nil {
		change(line)
	}
}

func (a taskAudience) Granted(s *threads.State, g threads.Grant) error {
	a.edit(func(line *boardLine) {
		line.stage = fmt.Sprintf("%s, round %d of %d", s.Label(g.Member), s.Round, s.Rounds)
		if g.Kind == threads.GrantCheck {
			line.stage = "check"
		}
		line.doing = ""
	})
	return nil
}

func (a taskAudience) Progress(s *threads.State, g threads.Grant, e runners.Event) error {
	if e.Kind == runners.EventNotice {
		a.board.say(terminal.Yellow, a.task, s.Label(g.Member)+": "+e.Text)
	}
	if e.Call != nil {
		a.edit(func(line *boardLine) { line.doing = e.Call.Name + " " + view.Gist(e.Call.Arguments) })
	}
	return nil
}

func (a taskAudience) Recorded(r threads.Record) error {
	a.edit(func(line *boardLine) {
		line.waiting = view.NextWait(&r.State).Words(time.Now())
		if r.Seq > a.board.budgetSeq {
			a.board.budget = r.Budget
			a.board.budgetSeq = r.Seq
		}
	})
	switch s := &r.State; {
	case r.Check != nil && (r.Check.ExitCode != 0 || r.Check.NeedsChangedTests()):
		a.board.say(terminal.Faint, a.task, checkLine(s, *r.Check, view.StateWhenRecorded(s, *r.Check)))
	case r.Failure != nil && s.Status == threads.Open:
		a.board.say(terminal.Red, a.task, r.Failure.Message+nextAttempt(r))
	case r.Turn != nil && r.Turn.Verdict == threads.Block:
		a.board.say(terminal.Faint, a.task, "is blocked by "+s.Label(r.Turn.Author)+": "+r.Turn.Text)
	}
	for _, line := range newWaits(r) {
		a.board.say(terminal.Yellow, a.task, line)
	}
	return nil
}

func (taskAudience) Tick(*threads.State) {}
