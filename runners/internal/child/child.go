// Package child holds what every runner that starts a program has to say about it.
package child

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
)

// MaxReply is the size in bytes of the longest turn.
const MaxReply = 16 << 20

// ReplyTooLong is the failure of a program that says more than [MaxReply].
func ReplyTooLong(name string) error {
	return runners.Failf(runners.FailInvalid, "the reply of %s is longer than the limit of %d MiB", name, MaxReply>>20)
}

// Failure turns an error from [proc.Run] into that of a turn. Said is the program's last words.
func Failure(ctx context.Context, name string, err error, said string) error {
	if ctx.Err() != nil {
		return Stopped(ctx, name)
	}
	if _, ok := errors.AsType[*runners.Failure](err); ok {
		return err
	}
	if _, ok := errors.AsType[*proc.StartError](err); ok && !transient(err) {
		return runners.Failf(runners.FailInvalid, "%v", err)
	}
	if said != "" {
		said = ": " + said
	}
	return runners.Failf(runners.FailCrash, "%s failed (%v)%s", name, err, said)
}

// transient reports whether the system was only short of something, or the file was being written.
func transient(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && (errno.Temporary() || errno == syscall.ENOMEM || errno == syscall.ETXTBSY)
}

// Stopped is the error of a turn whose context has ended. It wraps both the context's error and its cause.
func Stopped(ctx context.Context, name string) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%s was stopped: %w (%w)", name, cause, ctx.Err())
	}
	return fmt.Errorf("%s was stopped: %w", name, ctx.Err())
}
