package plans

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// Latest returns the latest record of the plan with exactly this id, or [bus.ErrNotFound]. It reads no other.
func (c Client) Latest(ctx context.Context, id string) (Record, error) {
	return decode(c.Conn.Last(ctx, c.topic(id)))
}

// Erase deletes a plan's records for good. The caller has pruned its root, so that no run can take it up again.
func (c Client) Erase(ctx context.Context, id string) error {
	return c.Conn.Purge(ctx, c.topic(id), 0)
}

// FindLosses reports a plan that has lost its latest records, if its threads show that. family has the heads of those
// threads, which were read before this call. A gap among the plan's records is left to [bus.Conn.Verify].
func (c Client) FindLosses(ctx context.Context, root threads.Record, family []threads.Record) ([]bus.Finding, error) {
	id := root.State.ID
	state := &State{}
	err := state.catchUp(ctx, c.Conn, c.topic(id), nil)
	if errors.Is(err, bus.ErrDamaged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ahead := slices.IndexFunc(family, func(head threads.Record) bool { return state.isBehind(&head.State) })
	if ahead < 0 {
		return nil, nil
	}
	if now, err := threads.Reread(ctx, c.Conn, root); err != nil || now.State.Erased {
		// The plan has been pruned meanwhile.
		return nil, err
	}
	thread := &family[ahead].State
	text := fmt.Sprintf("plan %s has lost its latest records: thread %s of its task %s has got further", id, thread.ID, thread.Task.ID)
	return []bus.Finding{{Kind: bus.LostRecords, Of: id, At: state.Seq, Text: text}}, nil
}

// isBehind reports whether a thread shows something that the plan must have stored first, and does not have.
func (s *State) isBehind(thread *threads.State) bool {
	if thread.Task == nil {
		return false
	}
	task := s.Task(thread.Task.ID)
	if task == nil || !slices.Contains(task.Threads, thread.ID) {
		return true
	}
	hasLanded := slices.ContainsFunc(thread.Checkouts, func(c threads.Checkout) bool { return c.Landed != "" })
	return hasLanded && task.Thread() == thread.ID && (task.Status == Running || task.Status == Landing)
}
