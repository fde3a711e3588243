package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// steering makes a route that acts on the thread in its path.
func steering[In, Out any](act func(ctx context.Context, thread string, in In) (Out, error)) handler {
	return changing(func(r *http.Request, in In) (Out, error) { return act(r.Context(), r.PathValue("id"), in) })
}

// limitsForm tells a limit of zero, which the user could mean as "none at all", from one that is left out.
type limitsForm struct {
	Rounds    *int     `json:"rounds"`
	MaxTokens *int64   `json:"max_tokens"`
	MaxCost   *float64 `json:"max_cost_usd"`
	Timeout   string   `json:"timeout"`
}

func (f limitsForm) limits() (l threads.Limits, err error) {
	if f.Timeout != "" {
		if l.Timeout, err = time.ParseDuration(strings.ToLower(strings.TrimSpace(f.Timeout))); err != nil || l.Timeout <= 0 {
			return l, bus.ErrInvalid.With("the time limit must be positive and have a unit, such as 90s or 1h30m")
		}
	}
	return l, cmp.Or(positive("rounds", f.Rounds, &l.Rounds), positive("max_tokens", f.MaxTokens, &l.MaxTokens), positive("max_cost_usd", f.MaxCost, &l.MaxCost))
}

func positive[T int | int64 | float64](name string, given, into *T) error {
	if given == nil {
		return nil
	}
	*into = *given
	if *into <= 0 {
		return bus.ErrInvalid.With("%s must be above zero: leave it out for no limit", name)
	}
	return nil
}

type startForm struct {
	limitsForm
	textForm
	Subject          string   `json:"subject"`
	Team             string   `json:"team"`
	Agents           []string `json:"agents"`
	Judge            string   `json:"judge"`
	Approval         []string `json:"approval"`
	Policy           string   `json:"policy"`
	Until            string   `json:"until"`
	Verdict          bool     `json:"verdict"`
	Isolate          bool     `json:"isolate"`
	NoCheck          bool     `json:"no_check"`
	NoVerdict        bool     `json:"no_verdict"`
	Protect          []string `json:"protect"`
	AllowTestChanges bool     `json:"allow_test_changes"`
	To               []string `json:"to"`
	WaitApproval     bool     `json:"wait_approval"`
}

func (c *console) start(r *http.Request, f startForm) (outcome, error) {
	ctx := r.Context()
	limits, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	flags := team.ThreadFlags{
		MemberFlags: team.MemberFlags{Agents: f.Agents, Judge: f.Judge, Approvals: f.Approval},
		Team:        f.Team, Recipients: f.To, NoCheck: f.NoCheck, NoVerdict: f.NoVerdict,
		Spec: threads.Spec{
			Subject: f.Subject, Policy: threads.Policy(f.Policy), Limits: limits, Until: strings.TrimSpace(f.Until),
			Verdict: f.Verdict, Isolate: f.Isolate, Protect: f.Protect, AllowTestChanges: f.AllowTestChanges, WaitsForUser: f.WaitApproval,
		},
	}
	return c.say(ctx, f.textForm, func(message ops.Message) (ops.Result, error) {
		return c.Console.New(ctx, ops.NewRequest{As: names.User, Message: message, Flags: flags})
	})
}

type textForm struct {
	Text  string      `json:"text"`
	Doubt doubtChoice `json:"doubt"`
}

type postForm struct {
	textForm
	ID        string `json:"id"`
	Interrupt bool   `json:"interrupt"`
}

func (c *console) post(ctx context.Context, thread string, f postForm) (outcome, error) {
	return c.say(ctx, f.textForm, func(message ops.Message) (ops.Result, error) {
		return c.Threads.Post(ctx, ops.PostRequest{Thread: thread, As: names.User, Message: message, Key: f.ID, Interrupt: f.Interrupt})
	})
}

type resumeForm struct {
	limitsForm
	textForm
}

type reopenForm struct {
	resumeForm
	AllowTestChanges bool `json:"allow_test_changes"`
}

func (c *console) resume(ctx context.Context, thread string, f reopenForm) (outcome, error) {
	return c.reopenWith(ctx, c.Console.Reopen, thread, f)
}

// carryOn is resume, in a run of its own for a thread that needs one.
func (c *console) carryOn(ctx context.Context, thread string, f reopenForm) (outcome, error) {
	return c.reopenWith(ctx, c.Console.Continue, thread, f)
}

func (c *console) reopenWith(ctx context.Context, reopen func(context.Context, ops.ResumeRequest) (ops.Result, error), thread string, f reopenForm) (outcome, error) {
	add, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	return c.maySay(ctx, f.textForm, func(message ops.Message) (ops.Result, error) {
		return reopen(ctx, ops.ResumeRequest{Thread: thread, As: names.User, Message: message, Add: add, AllowTestChanges: f.AllowTestChanges})
	})
}

type forkForm struct {
	resumeForm
	At           *int `json:"at"`
	WaitApproval bool `json:"wait_approval"`
}

func (c *console) fork(ctx context.Context, thread string, f forkForm) (outcome, error) {
	limits, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	return c.maySay(ctx, f.textForm, func(message ops.Message) (ops.Result, error) {
		flags := team.ThreadFlags{Spec: threads.Spec{Limits: limits, WaitsForUser: f.WaitApproval}}
		return c.Threads.Fork(ctx, ops.ForkRequest{Thread: thread, As: names.User, At: f.At, Message: message, Flags: flags})
	})
}

func (c *console) pause(ctx context.Context, thread string, _ struct{}) (outcome, error) {
	result, err := c.Threads.Pause(ctx, ops.SteerRequest{Thread: thread, As: names.User})
	return c.outcomeOf(ctx, result, err)
}

func (c *console) tryNow(ctx context.Context, thread string, _ struct{}) (outcome, error) {
	result, err := c.Threads.TryNow(ctx, ops.SteerRequest{Thread: thread, As: names.User})
	return c.outcomeOf(ctx, result, err)
}

func (c *console) stop(ctx context.Context, thread string, _ struct{}) (outcome, error) {
	result, err := c.Threads.Stop(ctx, ops.SteerRequest{Thread: thread, As: names.User})
	return c.outcomeOf(ctx, result, err)
}

func (c *console) resolve(ctx context.Context, thread string, f textForm) (outcome, error) {
	result, err := c.Threads.Resolve(ctx, ops.SteerRequest{Thread: thread, As: names.User, Text: f.Text})
	return c.outcomeOf(ctx, result, err)
}

type undoForm struct {
	Turn      int      `json:"turn"`
	Partial   string   `json:"partial"`
	All       bool     `json:"all"`
	Keep      []string `json:"keep"`
	DryRun    bool     `json:"dry_run"`
	Overwrite bool     `json:"overwrite"`
}

func (c *console) undo(ctx context.Context, thread string, f undoForm) (*view.Undo, error) {
	choices := slices.DeleteFunc([]bool{f.Turn != 0, f.Partial != "", f.All}, func(given bool) bool { return !given })
	switch {
	case len(choices) == 0 || f.Turn < 0:
		return nil, bus.ErrInvalid.With("turn is missing: give the number of the one to undo, or else partial or all")
	case len(choices) > 1:
		return nil, bus.ErrInvalid.With("give only one of turn, partial and all")
	}
	return c.App.Undoer().Undo(ctx, ops.UndoRequest{
		Thread: thread, Turn: f.Turn, Partial: f.Partial, All: f.All, Keep: f.Keep, DryRun: f.DryRun, Overwrite: f.Overwrite,
	})
}

type workForm struct {
	Agent         string `json:"agent"`
	Snapshot      string `json:"snapshot"`
	Force         bool   `json:"force"`
	MarkConflicts bool   `json:"mark_conflicts"`
}

func (c *console) merge(ctx context.Context, thread string, f workForm) (view.Candidate, error) {
	result, err := c.Threads.Merge(ctx, ops.WorkRequest{Thread: thread, Agent: f.Agent, Snapshot: f.Snapshot, Force: f.Force, MarkConflicts: f.MarkConflicts})
	return result.Merged, err
}

func (c *console) discard(ctx context.Context, thread string, f workForm) ([]view.Candidate, error) {
	return c.Threads.Discard(ctx, ops.WorkRequest{Thread: thread, Agent: f.Agent, Snapshot: f.Snapshot})
}

type tickForm struct {
	Seq  uint64 `json:"seq"`
	Box  int    `json:"box"`
	Done bool   `json:"done"`
}

func (c *console) tick(ctx context.Context, thread string, f tickForm) (okForm, error) {
	err := c.Threads.Tick(ctx, ops.TickRequest{Thread: thread, As: names.User, Seq: f.Seq, Box: f.Box, Done: f.Done})
	return okForm{true}, err
}

func (c *console) markRead(ctx context.Context, thread string, f struct{ Turn int }) (okForm, error) {
	head, err := c.Threads.Find(ctx, thread)
	if err != nil {
		return okForm{}, err
	}
	return okForm{true}, c.Threads.MarkRead(ctx, &head.State, cmp.Or(f.Turn, head.State.Turns))
}
