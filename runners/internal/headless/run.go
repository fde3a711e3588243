package headless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/proc"
	"github.com/rota-agents/rota/internal/usage"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

// A Parser understands one run of one CLI, and tells the [Report] what it learns.
// Its calls do not overlap.
type Parser interface {
	// Line takes a line of standard output that begins like a JSON object. It must not keep it.
	Line(r *Report, line []byte)
	// End takes the end of standard error, once the program is gone.
	End(r *Report, stderr string)
}

// A Launch is how to start the CLI for one turn.
type Launch struct {
	// Args and Env are added to the program's own.
	Args, Env []string
	// Stdin carries the prompt.
	Stdin  string
	Parser Parser
}

var errNoResult = errors.New("it ended without a result")

// Run takes a turn, as [runners.Runner] describes.
func (p *Program) Run(ctx context.Context, turn runners.Turn, launch Launch) (string, error) {
	bill, err := turn.Meter.Admit(ctx, usage.EstimateTokens(len(turn.System)+len(turn.Prompt)))
	if err != nil {
		return "", err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	report := newReport(ctx, turn, bill, stop)
	stdout := newOutput(launch.Parser, report, p.IdleTimeout)
	var stderr child.Tail

	c := p.command(launch.Args, slices.Concat(launch.Env, turn.Env))
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(launch.Stdin), stdout, &stderr
	exit := proc.Run(running, c)
	stdout.close()
	launch.Parser.End(report, stderr.String())

	err = p.verdict(ctx, report, exit, cmp.Or(stderr.String(), stdout.stray.String()))
	if !report.spent && !report.billable && (!stdout.spoke || refused(err)) {
		report.settle(runners.Usage{})
	}
	if err = cmp.Or(report.hostErr, err); err != nil {
		return "", err
	}
	return report.reply, nil
}

// verdict weighs what the CLI said against how it ended. It is nil only for a finished turn.
func (p *Program) verdict(ctx context.Context, r *Report, exit error, said string) error {
	name := p.product.Name
	idle := errors.Is(exit, child.ErrIdle)
	switch {
	case ctx.Err() != nil:
		return child.Stopped(ctx, name)
	case r.aborted != nil:
		return p.advise(r.aborted)
	case idle && !r.replied:
		return p.advise(p.idleFailure(r.retrying, said))
	case r.failure != nil:
		return p.advise(r.failure)
	case exit != nil && !idle:
		return child.Failure(ctx, name, exit, said)
	case !r.replied:
		return child.Failure(ctx, name, errNoResult, said)
	case len(r.reply) > child.MaxReply:
		return child.ReplyTooLong(name)
	case idle:
		r.Notice(name + " did not exit after its reply, and was stopped")
	}
	return nil
}

func (p *Program) idleFailure(retrying *runners.Failure, said string) *runners.Failure {
	if retrying != nil {
		return newFailure(retrying.Kind, fmt.Sprintf("still failing after %v: %s", p.IdleTimeout, retrying.Message))
	}
	return newFailure(runners.FailCrash, child.Silence(p.IdleTimeout, said))
}

func (p *Program) advise(f *runners.Failure) error {
	advice := ""
	switch f.Kind {
	case runners.FailAuth:
		advice = "\nTo log in, " + p.product.Login + "."
	case runners.FailQuota:
		advice = "\nAdd credit or wait for the limit to reset. To use another account, " + p.product.Login + "."
	}
	return runners.Failf(f.Kind, "%s: %s%s", p.product.Name, f.Message, advice)
}

// refused reports whether err is a provider's refusal to start work, for which it bills nothing.
func refused(err error) bool { return runners.KindOf(err) != runners.FailCrash }
