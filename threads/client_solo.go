package threads

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rota-agents/rota/bus"
)

// Prompt continues a solo thread. It returns [ErrHeld] while another worker has it.
func (c *Client) Prompt(ctx context.Context, thread, as string, p Prompt) (Record, error) {
	p.Text = c.RedactAs(as, p.Text)
	p.Context = c.RedactAs(as, p.Context)
	return c.send(ctx, verbPrompt, promptCommand{envelope: c.envelope(thread, as), Prompt: p})
}

// Erase deletes a solo thread's turns for good.
func (c *Client) Erase(ctx context.Context, thread, as string) error {
	last, err := c.send(ctx, verbErase, eraseCommand{envelope: c.envelope(thread, as)})
	if err != nil {
		return err
	}
	return c.conn.Purge(ctx, last.topic(), last.Seq)
}

// Solo returns the head of the project's solo thread with exactly this id, if there is one.
func (c *Client) Solo(ctx context.Context, id string) (head Record, found bool, err error) {
	if head, err = readHead(ctx, c.conn, id); errors.Is(err, bus.ErrNotFound) {
		return Record{}, false, nil
	}
	return head, err == nil && head.State.Solo && c.inProject(&head.State), err
}

// ListAll is [Client.List] with solo threads too, the one with the latest turn first.
func (c *Client) ListAll(ctx context.Context) ([]Record, error) {
	var heads []Record
	for entry, err := range c.conn.Heads(ctx, bus.Threads()) {
		head, err := decode(entry, err)
		if err != nil {
			return nil, err
		}
		if c.inProject(&head.State) && !head.State.Plan {
			heads = append(heads, head.withoutText())
		}
	}
	slices.SortFunc(heads, func(a, b Record) int { return cmp.Compare(b.lastTurn(), a.lastTurn()) })
	return heads, nil
}

func (c *Client) inProject(s *State) bool { return !s.Erased && s.Project(c.project.ID) != nil }
