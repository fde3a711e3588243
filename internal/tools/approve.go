package tools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/denials"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/tools/shell"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/threads"
)

// A denial is a refusal that the model is told about.
type denial string

func (d denial) Error() string { return denials.Prefix + string(d) }

// approve returns the reason why the action is allowed, or a denial.
func (g *gate) approve(ctx context.Context, t tool.Tool, action tool.Action) (string, error) {
	allowed, err := g.decide(ctx, t, action)
	if _, refused := errors.AsType[denial](err); refused {
		g.noteDenied(t, action, err)
	}
	return allowed, err
}

func (g *gate) noteDenied(t tool.Tool, action tool.Action, cause error) {
	if g.Denied == nil {
		return
	}
	why, known := denials.In(cause.Error())
	if !known {
		why.Reason = strings.TrimPrefix(cause.Error(), denials.Prefix)
	}
	g.Denied(describe(t, action, g.opts.Redactor), threads.Refusal(why))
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

// The reasons for an approval that the gate itself acts on.
const (
	byPerson  = "person"
	onlyReads = "only reads"
)

func (g *gate) obtainApproval(ctx context.Context, t tool.Tool, action tool.Action) (string, error) {
	byMode := g.Approval == approval.FullAuto || (g.Approval == approval.AutoEdit && t.Effect == tool.Edits)
	if byMode && action.NeedsPerson == "" {
		return "mode " + string(g.Approval), nil
	}
	request := asks.Request{
		Kind: asks.Approval, Tool: t.Spec.Name, VendorTool: t.VendorName,
		Preview: action.Preview, Why: action.NeedsPerson, Matchable: len(action.Subjects) > 0,
	}
	if action.NeedsPerson == "" {
		patterns, err := g.patterns(ctx)
		if err != nil {
			return "", err
		}
		reason, left := g.cover(ctx, t.Spec.Name, action, patterns)
		if reason != "" {
			return reason, nil
		}
		request.Suggested = suggest(t.Spec.Name, left)
	}
	if g.unattended() {
		return "", nobodyToApprove(request)
	}
	answer, err := g.ask(ctx, request, describe(t, action, g.opts.Redactor))
	switch {
	case err != nil:
		return "", err
	case answer.Decision != asks.Approve:
		return "", refusalIn(answer)
	}
	return byPerson, g.remember(ctx, answer)
}

// patterns returns all that count for this turn. The project's are read each time, so that a removal holds at once.
func (g *gate) patterns(ctx context.Context) ([]string, error) {
	patterns, err := g.sessionPatterns(ctx)
	if g.Approval == approval.AutoEdit {
		patterns = append(patterns, g.Allow...)
	}
	if g.opts.Always != nil {
		always, err := g.opts.Always.All()
		g.opts.warnOf(err)
		patterns = append(patterns, always...)
	}
	return append(patterns, g.opts.Allow...), err
}

func (g *gate) sessionPatterns(ctx context.Context) (patterns []string, err error) {
	_, err = g.conn.Load(ctx, bus.SessionFact(g.Session, "allow"), &patterns)
	return patterns, err
}

// remember stores the patterns of an answer. If the project cannot keep them, the session does.
func (g *gate) remember(ctx context.Context, answer asks.Answer) error {
	forSession := slices.DeleteFunc(answer.Allow, func(pattern string) bool {
		if !answer.Always || g.opts.Always == nil {
			return false
		}
		err := g.opts.Always.Add(pattern)
		g.opts.warnOf(err)
		return err == nil
	})
	if len(forSession) == 0 {
		return nil
	}
	earlier, err := g.sessionPatterns(ctx)
	if err != nil {
		return err
	}
	return g.conn.Put(ctx, bus.SessionFact(g.Session, "allow"), append(earlier, forSession...))
}

// cover returns the reason why a call needs no person, or else the subjects that nothing covers.
func (g *gate) cover(ctx context.Context, name string, action tool.Action, patterns []string) (reason string, left []string) {
	line := strings.TrimSpace(action.Preview)
	mayBeCheck := g.Approval == approval.AutoEdit && g.Check != "" && name == shell.Name
	switch {
	case mayBeCheck && line == strings.TrimSpace(g.Check):
		return "check", nil
	case allows(patterns, name, action.Subjects), name == shell.Name && slices.Contains(patterns, name+" "+line):
		return "pattern", nil
	case action.Unsafe == nil:
		return "", uncovered(patterns, name, action.Subjects)
	}
	unsafe := action.Unsafe(ctx)
	left = uncovered(patterns, name, unsafe)
	switch {
	case len(unsafe) == 0:
		return onlyReads, nil
	case len(left) == 0:
		return "pattern", nil
	case mayBeCheck && slices.Equal(left, uncovered(patterns, name, g.checkSubjects(ctx))):
		return "check", nil
	}
	return "", left
}

// checkSubjects returns the commands of the check, or none if they do not say all that it does.
func (g *gate) checkSubjects(ctx context.Context) []string {
	check, err := g.Toolset.Shell.Prepare(ctx, g.caller(), shell.Arguments(g.Check, ""))
	if err != nil || check.Unsafe == nil || slices.ContainsFunc(check.Subjects, shell.IsPartial) {
		return nil
	}
	return check.Unsafe(ctx)
}

// refusalIn is nil for an approval.
func refusalIn(answer asks.Answer) error {
	switch {
	case answer.Decision == asks.Approve:
		return nil
	case answer.Text != "":
		return denial(denials.ByUserWithReason + answer.Text)
	}
	return denial(denials.ByUser + ". Do not try to reach the same effect another way")
}

func nobodyToApprove(r asks.Request) denial {
	if r.Why != "" {
		return denial(denials.NeedsPerson + r.Why + "), and nobody is there to ask. " +
			"Carry on without it, and say in your reply what the user should do")
	}
	var flags []string
	for _, pattern := range r.Suggested {
		flags = append(flags, "--allow "+shell.Quote(strings.TrimPrefix(pattern, shell.Name+" ")))
	}
	return denial(denials.NeedsApproval + ". Carry on without it, and say in your reply what you could not do. " +
		"The user can permit it with " + cmp.Or(strings.Join(flags, " "), "--allow") + ", --approval or --wait-approval")
}
