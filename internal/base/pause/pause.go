// Package pause sleeps without keeping a cancelled caller waiting.
package pause

import (
	"context"
	"time"
)

// For returns when d has passed or ctx has ended, with the cause of that end if there is one.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// IsOver reports, without waiting, whether a channel that signals an end has been closed.
func IsOver(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
