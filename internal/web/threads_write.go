package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// steering makes a route that acts on the thread in its path.
func steering[In, Out any](c *console, act func(context.Context, threads.Record, In) (Out, error)) handler {
	return changing(func(r *http.Request, in In) (none Out, err error) {
		head, err := c.FindThread(r.Context(), r.PathValue("id"))
		if err != nil {
			return none, err
		}
		return act(r.Context(), head, in)
	})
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
	if *into = *given; *into <= 0 {
		return bus.ErrInvalid.With("%s must be above zero: leave it out for no limit", name)
	}
	return nil
}

type startForm struct {
	limitsForm
	Text             string   `json:"text"`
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
}

func (c *console) start(r *http.Request, f startForm) (outcome, error) {
	ctx := r.Context()
	limits, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	return c.say(ctx, f.Text, func(said app.Said) (threads.Record, bool, error) {
		spec, err := c.Plan(ctx, app.ThreadFlags{
			TeamFlags: app.TeamFlags{Agents: f.Agents, Judge: f.Judge, Approvals: f.Approval}, Team: f.Team, Recipients: f.To,
			NoCheck: f.NoCheck, NoVerdict: f.NoVerdict,
			Spec: threads.Spec{
				Subject: cmp.Or(strings.TrimSpace(f.Subject), c.Subject(said.Text)), Text: said.Text, Context: said.Context,
				Policy: threads.Policy(f.Policy), Limits: limits, Until: strings.TrimSpace(f.Until), Verdict: f.Verdict, Isolate: f.Isolate,
				Protect: f.Protect, AllowTestChanges: f.AllowTestChanges,
			},
		})
		if err != nil {
			return threads.Record{}, false, err
		}
		return unrepeated(c.StartThread(ctx, names.User, spec))
	})
}

func unrepeated(head threads.Record, err error) (threads.Record, bool, error) {
	return head, false, err
}

type textForm struct {
	Text string `json:"text"`
}

func (c *console) post(ctx context.Context, head threads.Record, f struct{ Text, ID string }) (outcome, error) {
	return c.say(ctx, f.Text, func(said app.Said) (threads.Record, bool, error) {
		return c.Threads.Post(ctx, head.State.ID, names.User, threads.Post{Text: said.Text, Context: said.Context, Key: f.ID})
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

func (c *console) resume(ctx context.Context, head threads.Record, f reopenForm) (outcome, error) {
	add, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	return c.maySay(ctx, f.Text, func(said app.Said) (threads.Record, bool, error) {
		return unrepeated(c.Reopen(ctx, head.State.ID, threads.Resumption{Add: add, Text: said.Text, Context: said.Context, AllowTestChanges: f.AllowTestChanges}))
	})
}

type forkForm struct {
	resumeForm
	At *int `json:"at"`
}

func (c *console) fork(ctx context.Context, head threads.Record, f forkForm) (outcome, error) {
	limits, err := f.limits()
	if err != nil {
		return outcome{}, err
	}
	return c.maySay(ctx, f.Text, func(said app.Said) (threads.Record, bool, error) {
		flags := app.ThreadFlags{Spec: threads.Spec{Text: said.Text, Context: said.Context, Limits: limits}}
		return unrepeated(c.Fork(ctx, names.User, head, *cmp.Or(f.At, &head.State.Turns), flags))
	})
}

func (c *console) pause(ctx context.Context, head threads.Record, _ struct{}) (outcome, error) {
	head, err := c.Threads.Pause(ctx, head.State.ID, names.User)
	return c.outcomeOf(ctx, head, err)
}

func (c *console) stop(ctx context.Context, head threads.Record, _ struct{}) (outcome, error) {
	head, err := c.Threads.Stop(ctx, head.State.ID, names.User)
	return c.outcomeOf(ctx, head, err)
}

func (c *console) resolve(ctx context.Context, head threads.Record, f textForm) (outcome, error) {
	head, err := c.Threads.Resolve(ctx, head.State.ID, names.User, f.Text)
	return c.outcomeOf(ctx, head, err)
}

type undoForm struct {
	Turn      int  `json:"turn"`
	DryRun    bool `json:"dry_run"`
	Overwrite bool `json:"overwrite"`
}

func (c *console) undo(ctx context.Context, head threads.Record, f undoForm) (*view.Undo, error) {
	if f.Turn < 1 {
		return nil, bus.ErrInvalid.With("turn is missing: give the number of the one to undo")
	}
	return c.Undo(ctx, app.UndoTarget{Thread: head.State.ID, Turn: f.Turn}, app.UndoOptions{DryRun: f.DryRun, Overwrite: f.Overwrite})
}

func (c *console) merge(ctx context.Context, head threads.Record, f app.MergeOptions) (view.Candidate, error) {
	merged, _, err := c.Merge(ctx, head, f)
	return merged, err
}

type tickForm struct {
	Seq  uint64 `json:"seq"`
	Box  int    `json:"box"`
	Done bool   `json:"done"`
}

func (c *console) tick(ctx context.Context, head threads.Record, f tickForm) (okForm, error) {
	turn, err := c.turnAt(ctx, head, f.Seq)
	if err != nil {
		return okForm{}, err
	}
	if boxes := len(markdown.Boxes(turn.Text)); f.Box < 0 || f.Box >= boxes {
		return okForm{}, bus.ErrInvalid.With("turn %d has no box %d: it has %d, counted from 0", turn.N, f.Box, boxes)
	}
	_, err = c.Threads.Tick(ctx, &head.State, names.User, threads.Ticks{turn.N: {f.Box: f.Done}})
	return okForm{true}, err
}

func (c *console) markRead(ctx context.Context, head threads.Record, f struct{ Turn int }) (okForm, error) {
	return okForm{true}, c.MarkRead(ctx, &head.State, cmp.Or(f.Turn, head.State.Turns))
}
