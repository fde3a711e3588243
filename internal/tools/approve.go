package tools

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

// A denial is a refusal that the model is told about.
type denial string

func (d denial) Error() string { return "denied: " + string(d) }

// approve returns the reason why the action is allowed, or a denial.
func (g *gate) approve(ctx context.Context, t tool.Tool, action tool.Action) (string, error) {
	allowed, err := g.decide(ctx, t, action)
	if _, refused := errors.AsType[denial](err); refused && g.Denied != nil {
		g.Denied(describe(t, action, g.opts.Redactor))
	}
	return allowed, err
}

func (g *gate) decide(ctx context.Context, t tool.Tool, action tool.Action) (string, error) {
	if err := g.unclaimed(ctx, t, action); err != nil {
		return "", err
	}
	allowed, err := g.obtainApproval(ctx, t, action)
	if allowed == byPerson && err == nil {
		// The person may have taken long to answer, and another agent may have claimed the files meanwhile.
		err = g.unclaimed(ctx, t, action)
	}
	return allowed, err
}

func (g *gate) unclaimed(ctx context.Context, t tool.Tool, action tool.Action) error {
	if t.Effect != tool.Edits || g.Claimed == nil {
		return nil
	}
	err := g.Claimed(ctx, slices.Concat(action.Paths, action.Subjects)...)
	if errors.Is(err, claims.ErrClaimed) {
		return denial(err.Error())
	}
	return err
}

const byPerson = "person"

func (g *gate) obtainApproval(ctx context.Context, t tool.Tool, action tool.Action) (string, error) {
	granted := []string{}
	topic := bus.SessionFact(g.Session, "allow")
	if _, err := g.conn.Load(ctx, topic, &granted); err != nil {
		return "", err
	}
	patterns := granted
	if g.Approval == approval.AutoEdit {
		patterns = slices.Concat(g.Allow, granted)
	}
	switch {
	case action.NeedsPerson != "":
	case g.Approval == approval.FullAuto, g.Approval == approval.AutoEdit && t.Effect == tool.Edits:
		return "mode " + string(g.Approval), nil
	case g.Approval == approval.AutoEdit && g.Check != "" && t.Spec.Name == g.Toolset.Shell.Spec.Name && strings.TrimSpace(action.Preview) == strings.TrimSpace(g.Check):
		return "check", nil
	case allows(patterns, t.Spec.Name, action.Subjects):
		return "pattern", nil
	}

	if g.opts.unattended() {
		return "", g.nobodyToApprove(action)
	}
	answer, err := g.ask(ctx, asks.Request{
		Kind: asks.Approval, Tool: t.Spec.Name, Preview: action.Preview, Why: action.NeedsPerson, Matchable: len(action.Subjects) > 0,
	})
	switch {
	case err != nil:
		return "", err
	case answer.Decision != asks.Approve:
		return "", refusalIn(answer)
	case answer.Allow != "":
		return byPerson, g.conn.Put(ctx, topic, append(granted, answer.Allow))
	}
	return byPerson, nil
}

// refusalIn is nil for an approval.
func refusalIn(answer asks.Answer) error {
	switch {
	case answer.Decision == asks.Approve:
		return nil
	case answer.Text != "":
		return denial("the user refused this call, and said: " + answer.Text)
	}
	return denial("the user refused this call. Do not try to reach the same effect another way")
}

func (g *gate) nobodyToApprove(action tool.Action) denial {
	if action.NeedsPerson != "" {
		return denial("a person must approve this (" + action.NeedsPerson + "), and nobody is there to ask. " +
			"Carry on without it, and say in your reply what the user should do")
	}
	ways := "--approval or --wait-approval"
	if g.Approval == approval.AutoEdit {
		ways = "an `allow` pattern, " + ways
	}
	return denial("this call needs approval, and nobody is there to ask. Carry on without it, and say in your reply what you could not do. " +
		"The user can permit it with " + ways)
}
