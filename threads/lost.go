package threads

import (
	"context"
	"errors"
	"fmt"

	"github.com/rota-agents/rota/bus"
)

// lostText stands in a turn whose loss the user has accepted.
const lostText = "[This turn was lost when the store was damaged.]"

// beforeGap is called when turn n is missing. It returns the record of the latest turn below n, or a zero
// record if none is left. It fails unless the user has accepted the loss.
func (c *Client) beforeGap(ctx context.Context, head Record, n int) (found Record, err error) {
	if err := c.checkAccepted(ctx, head, n); err != nil {
		return Record{}, err
	}
	for seen := map[string]bool{}; !seen[head.State.ID]; {
		seen[head.State.ID] = true
		for entry, err := range c.conn.Scan(ctx, head.topic(), 0) {
			r, err := decode(entry, err)
			if err != nil {
				return Record{}, err
			}
			if r.Turn != nil && r.Turn.N < n {
				found = r
			}
		}
		fork := head.State.Fork
		if found.Turn != nil || fork == nil {
			break
		}
		n = min(n, fork.Turn+1)
		if head, err = readHead(ctx, c.conn, fork.Thread); errors.Is(err, bus.ErrNotFound) {
			break
		} else if err != nil {
			return Record{}, err
		}
	}
	return found, nil
}

// checkAccepted returns the damage unless the user has accepted the loss of turn n, in this thread
// or in one from which it has that turn.
func (c *Client) checkAccepted(ctx context.Context, head Record, n int) error {
	damage := missingTurn(head.State.ID, n)
	for seen := map[string]bool{}; !seen[head.State.ID]; {
		seen[head.State.ID] = true
		accepted, err := c.conn.Accepted(ctx, missingTurn(head.State.ID, n))
		if accepted || err != nil {
			return err
		}
		fork := head.State.Fork
		if fork == nil || n > fork.Turn {
			break
		}
		if head, err = readHead(ctx, c.conn, fork.Thread); errors.Is(err, bus.ErrNotFound) {
			break
		} else if err != nil {
			return err
		}
	}
	return damage
}

func missingTurn(thread string, n int) bus.Finding {
	return bus.Finding{
		Kind: bus.MissingTurn, Of: thread, At: uint64(n),
		Text: fmt.Sprintf("turn %d of thread %s is missing: the store is damaged", n, thread),
	}
}

func lostTurn(head Record, n int) Record {
	s := &head.State
	return Record{Turn: &Turn{N: n, Author: Speaker{Project: s.Projects[0].ID, Name: "rota"}, Time: s.Created, Text: lostText}}
}
