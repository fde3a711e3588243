package cli

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait THREAD --as NAME",
		Short: "Block until NAME may speak, and print the turns it has not seen",
		Long: `Block until NAME may speak, and print the turns it has not seen. In an open thread, block until
there is such a turn. Exits 3 at the timeout, and 4 when the thread is closed.`,
		Example: "  rota wait k3f9 --as alice --timeout 10m",
		Args:    takes(1, 1),
	}
	var timeout time.Duration
	addDuration(cmd, &timeout, "timeout", "give up after this long")
	asFlag := addAsFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		as, err := c.speaker(*asFlag, "")
		if err != nil {
			return err
		}
		if as == "" {
			return bus.ErrInvalid.With("say who is waiting: pass --as NAME, or set ROTA_AGENT")
		}
		head, err := c.findThread(ctx, args[0])
		if err != nil {
			return err
		}
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = awake.WithTimeout(ctx, timeout, threads.ErrLimit.With("nothing came for %s in thread %s within %s", as, head.State.ID, timeout))
			defer cancel()
		}
		stopAttending, err := c.conn.Status.Attend(cmd.Context(), as, "", func() bool { return false })
		if err != nil {
			return err
		}
		defer stopAttending()
		return c.conn.Threads.Wait(ctx, head, as, func(r threads.Record, turns []threads.Turn) error {
			return c.showUnseen(cmd.Context(), r, as, turns, *asJSON)
		})
	}
	return cmd
}

func (c *cli) showUnseen(ctx context.Context, r threads.Record, as string, turns []threads.Turn, asJSON bool) error {
	checks, err := c.conn.Threads.CheckResults(ctx, r)
	if err != nil {
		return err
	}
	review, err := c.conn.Threads.Review(ctx, &r.State, as)
	if err != nil {
		c.screen.Warn("the thread's changes cannot be shown: " + advice.CommandLine(err))
	}
	if asJSON {
		details := view.Details{Head: r, Checks: checks}
		if len(turns) > 0 {
			if details.Account, err = c.conn.Threads.Account(ctx, r, turns[0].N-1); err != nil {
				return err
			}
		}
		return c.printJSON(struct {
			view.Thread
			Review string `json:"review,omitempty"`
		}{Thread: c.formatter(ctx).Detailed(turns, details), Review: review})
	}
	reader := threads.Speaker{Project: c.conn.Threads.Project().ID, Name: as}
	text := review + agents.CheckReport(&r.State, reader, checks)
	if len(turns) > 0 {
		text = agents.Transcript(&r.State, reader, turns) + text
	}
	_, err = io.WriteString(c.stdout, terminal.Clean(text))
	return err
}
