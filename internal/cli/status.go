package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/render"
)

func (c *cli) statusCommand() *cobra.Command {
	return c.readCommand("status", "Show what needs you, who is working, and this project's links", "rota status --json", 0, 0, func(ctx context.Context, _ []string, asJSON bool) error {
		status, err := c.conn.Status.Overview(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			return c.printJSON(status)
		}
		return render.WriteStatus(c.stdout, status)
	})
}
