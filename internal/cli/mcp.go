package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/harness"
	"github.com/rota-agents/rota/internal/names"
	"github.com/rota-agents/rota/internal/version"
)

func (c *cli) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp --as NAME", Short: "Offer the thread tools to an MCP client, over stdin and stdout", Args: takes(0, 0),
		Example: "  claude mcp add rota -- rota mcp --as alice",
	}
	asFlag := addAsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		as, err := c.speaker(*asFlag, "")
		if err != nil {
			return err
		}
		if as == "" || as == names.User {
			return app.Usagef("say which agent the client is: pass --as NAME, with a name other than %s", names.User)
		}
		a, err := c.connect(cmd.Context())
		if err != nil {
			return err
		}
		return a.WhileConnected(cmd.Context(), func(ctx context.Context) error {
			return harness.ServeMCP(ctx, a.ToolsOf(as), version.String(), c.stdin, c.stdout)
		})
	}
	return cmd
}
