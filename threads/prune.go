package threads

import (
	"context"
	"errors"

	"github.com/rota-agents/rota/bus"
)

const verbPrune = "prune"

// pruneCommand empties the head of a closed thread, if that has not changed since the record At.
type pruneCommand struct {
	envelope
	At uint64 `json:"at"`
}

func (cmd pruneCommand) apply(c *change) error {
	s := &c.State
	switch err := cmd.authorize(c); {
	case err != nil:
		return err
	case cmd.Under != "":
		return ErrInTurn.With("an agent cannot prune threads: ask the user to do it")
	case s.Erased:
		return errUnchanged
	case !s.Prunable() || c.family.heads[s.ID].Seq != cmd.At:
		return ErrHeld.With("thread %s is in use, and is kept", s.ID)
	}
	s.Erased = true
	s.Holder = Holder{}
	s.Subject = ""
	s.File = ""
	s.Detail = ""
	s.Until = ""
	s.Checks = nil
	s.Breaches = nil
	s.Protect = nil
	s.Checkouts = nil
	s.forgetDenials()
	s.UnknownName = ""
	for i := range s.Members {
		s.Members[i].Stuck = ""
		s.Members[i].Role = ""
		s.Members[i].Fallback = nil
		s.Members[i].Partial = nil
	}
	return nil
}

// Prunable reports whether a thread's status lets it be pruned. What a plan has left paused never goes on by
// itself, so there the plan's state decides. It is exported for rota's own packages only.
func (s *State) Prunable() bool {
	ofPlan := s.Plan || s.Task != nil
	return s.Closed() || (ofPlan && s.Status == Paused)
}

// refusedByErased reports whether a command must be refused because it could bring a pruned thread back. The
// commands of a session check that themselves, so as to give their own error.
func refusedByErased(s *State, cmd command) bool {
	switch cmd.(type) {
	case pruneCommand, createCommand, deadlineCommand, loadCommand:
		return false
	}
	return s.Erased && !s.Solo
}

// Prune deletes closed threads for good. It stops with [ErrHeld] at one that has changed since its
// head. A head without text stays, so that neither the fence nor the id is used again. A thread's
// records stay too for as long as a fork needs them, and another call then deletes them.
func (c *Client) Prune(ctx context.Context, as string, heads ...Record) error {
	var erased []Record
	var refusal error
	for _, head := range heads {
		cmd := pruneCommand{envelope: c.envelope(head.State.ID, as), At: head.Seq}
		cmd.Key = commandKey{}
		last, err := c.send(ctx, verbPrune, cmd)
		refusal = err
		if err != nil {
			break
		}
		erased = append(erased, last)
	}
	if len(erased) == 0 {
		return refusal
	}
	// The heads are erased, so no new fork can come to need the records that are purged next.
	return errors.Join(refusal, c.purgeUnforked(ctx, erased))
}

func (c *Client) purgeUnforked(ctx context.Context, erased []Record) error {
	needed, err := c.forkSources(ctx)
	if err != nil {
		return err
	}
	for _, last := range erased {
		id := last.State.ID
		if needed[id] {
			continue
		}
		for _, topic := range []bus.Topic{bus.Ticks(id), bus.CommandKeys(id), bus.Cursors(waitScope + id)} {
			if err := c.conn.Purge(ctx, topic, 0); err != nil {
				return err
			}
		}
		if err := c.conn.Purge(ctx, last.topic(), last.Seq); err != nil {
			return err
		}
	}
	return nil
}

// forkSources returns the ids of the threads whose turns are still needed by a fork that is not erased.
func (c *Client) forkSources(ctx context.Context) (map[string]bool, error) {
	var alive []string
	source := map[string]string{}
	for entry, err := range c.conn.Heads(ctx, bus.Threads()) {
		head, err := decode(entry, err)
		if err != nil {
			return nil, err
		}
		if s := &head.State; s.Fork != nil {
			source[s.ID] = s.Fork.Thread
			if !s.Erased {
				alive = append(alive, s.ID)
			}
		}
	}
	needed := map[string]bool{}
	for _, fork := range alive {
		for at := source[fork]; at != "" && !needed[at]; at = source[at] {
			needed[at] = true
		}
	}
	return needed, nil
}

// checkSource refuses a fork of a thread that has been pruned since the client read it.
func (co *coordinator) checkSource(ctx context.Context, cmd command) error {
	create, ok := cmd.(createCommand)
	if !ok || create.From == nil {
		return nil
	}
	source, err := readHead(ctx, co.conn, create.From.Thread)
	if errors.Is(err, bus.ErrNotFound) || (err == nil && source.State.Erased) {
		return errNoThread(create.From.Thread)
	}
	return err
}
