package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/runners"
)

const (
	firstBackoff   = time.Second
	longestBackoff = 20 * time.Second
)

// ask returns the model's response, and tries again after an outage or a rate limit.
func (c modelCall) ask(ctx context.Context) (Response, error) {
	response, err := c.metered(ctx)
	if passing(err) == nil {
		return response, err
	}
	// The time counts from the first failure, since a long answer that breaks off deserves its retries too.
	clock := awake.Start(time.Now)
	defer clock.Stop()
	allowed := cmp.Or(c.retryFor, runners.DefaultRetryFor)
	backoff := firstBackoff
	for retry := 1; passing(err) != nil; retry++ {
		failure := *passing(err)
		failure.Retried = clock.Elapsed()
		left := allowed - failure.Retried
		asked := time.Until(failure.RetryAt)
		if left <= 0 || asked > left {
			return response, &failure
		}
		wait := max(min(backoff, left), asked)
		backoff = min(2*backoff, longestBackoff)
		c.noticef("retry %d in %s: %v", retry, wait.Round(10*time.Millisecond), err)
		if pause.For(ctx, wait) != nil {
			return Response{}, ctx.Err()
		}
		response, err = c.metered(ctx)
	}
	return response, err
}

// passing returns the driver's failure in err if waiting may mend it, and otherwise nil.
func passing(err error) *runners.Failure {
	failure, ok := errors.AsType[*runners.Failure](err)
	if !ok || isMeterError(err) {
		return nil
	}
	if failure.Kind != runners.FailOutage && failure.Kind != runners.FailRateLimit {
		return nil
	}
	return failure
}

func (c modelCall) noticef(format string, args ...any) {
	c.notify(runners.Event{Kind: runners.EventNotice, Text: fmt.Sprintf(format, args...)})
}
