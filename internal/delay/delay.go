// Package delay waits without outlasting a context.
package delay

import (
	"context"
	"time"
)

// For returns nil after d, or else why ctx has ended.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
