package proc

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Background keeps what commands leave running, such as a server started with "&", until it is closed.
// Their further output is read and dropped, so that it neither blocks nor kills them.
// It is safe for concurrent use.
type Background struct {
	open     context.Context
	shut     context.CancelFunc
	watching sync.WaitGroup
	running  atomic.Int32
}

// NewBackground returns an empty Background. What it keeps is stopped when ctx ends.
func NewBackground(ctx context.Context) *Background {
	b := &Background{}
	b.open, b.shut = context.WithCancel(ctx)
	return b
}

// Running reports whether any process is still there.
func (b *Background) Running() bool { return b.running.Load() > 0 }

// Close stops the processes as the end of [Run] would, and returns when they are gone.
// Every Run that was given b must have returned.
func (b *Background) Close() {
	b.shut()
	b.watching.Wait()
}

func (b *Background) adopt(shim *shimProcess, streams *streams) {
	b.running.Add(1)
	b.watching.Go(func() {
		defer b.running.Add(-1)
		// The command has had its result, so nobody is left to tell how the rest ended.
		_, _ = shim.await(b.open)
		_ = streams.finish()
	})
}
