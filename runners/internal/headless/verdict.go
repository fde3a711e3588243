package headless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

var errNoResult = errors.New("it ended without a result")

func (p *Program) outcome(ctx context.Context, o *output, exit error) (string, error) {
	r := o.report
	err := p.verdict(ctx, r, exit, o.outputTail())
	if !r.spent && !r.billable && (!o.spoke || refused(err)) {
		r.settle(runners.Usage{})
	}
	if err = cmp.Or(r.hostErr, err); err != nil {
		return "", err
	}
	return r.reply, nil
}

// verdict weighs what the CLI said against how it ended. It is nil only for a finished turn.
func (p *Program) verdict(ctx context.Context, r *Report, exit error, said string) error {
	name := p.product.Name
	idle := errors.Is(exit, child.ErrIdle)
	stuck, _ := errors.AsType[*runners.Failure](r.interrupted)
	switch {
	case ctx.Err() != nil:
		return child.Stopped(ctx, name)
	case r.aborted != nil:
		return p.advise(r, r.aborted)
	case stuck != nil:
		return p.advise(r, stuck)
	case idle && !r.replied:
		return p.advise(r, p.idleFailure(r.retrying, said))
	case r.failure != nil:
		return p.advise(r, r.failure)
	case exit != nil && !idle && !r.excused:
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

func (p *Program) advise(r *Report, f *runners.Failure) error {
	advice := ""
	switch f.Kind {
	case runners.FailAuth:
		advice = "\nTo log in, " + p.product.Login + "."
	case runners.FailQuota:
		advice = "\nAdd credit or wait for the limit to reset. To use another account, " + p.product.Login + "."
	}
	advised := &runners.Failure{Kind: f.Kind, Message: fmt.Sprintf("%s: %s%s", p.product.Name, f.Message, advice)}
	if f.Kind == runners.FailQuota || f.Kind == runners.FailRateLimit {
		advised.RetryAt = r.retryAt
	}
	if !r.failingSince.IsZero() {
		advised.Retried = time.Since(r.failingSince)
	}
	return advised
}

// refused reports whether err is a provider's refusal to start work, for which it bills nothing.
func refused(err error) bool { return runners.KindOf(err) != runners.FailCrash }
