// Package admin looks after the whole store, with every project on it: backup, restore, verification
// and accepting a loss. It needs no project, and works on a store that is too damaged to connect to.
package admin

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/hub"
)

// A Store is the data of the embedded hub, or of an external bus.
type Store struct {
	// Dial connects to the bus. Each operation closes the connections that it opens.
	Dial func(context.Context) (*bus.Conn, error)
	// Home is the folder of the embedded hub.
	Home hub.Home
	// External is set if the bus is a NATS server that rota does not run, and whose files it cannot reach.
	External bool
}

const mostReadings = 5

// retryAfterPurge repeats a reading of the whole store if records were deleted while it ran.
func retryAfterPurge(read func() error) error {
	var err error
	for range mostReadings {
		err = read()
		if !errors.Is(err, bus.ErrConflict) {
			break
		}
	}
	return err
}
