package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/mcpserver"
	"github.com/rota-agents/rota/runners"
)

// liveName is who a harness speaks as. ROTA_AGENT beats the --as that is installed, so that two
// sessions of one CLI can have different names.
func (c *cli) liveName(variable, as string) (string, error) {
	if cmp.Or(variable, as) != "" {
		if name, err := c.speaker(cmp.Or(variable, as), ""); err != nil || name != names.User {
			return name, err
		}
	}
	return "", bus.ErrInvalid.With("say which agent the session is: pass --as NAME, with a name other than %s", names.User)
}

func (c *cli) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp --as NAME", Short: "Offer threads, notes and the team tools to an MCP client, over stdin and stdout", Args: takes(0, 0),
		Example: "  claude mcp add rota -- rota mcp --as alice",
	}
	as := cmd.Flags().String("as", "", "speak under this `name`, unless ROTA_AGENT gives another")
	client := cmd.Flags().String("harness", "", "the `CLI` that is the client; codex is woken from here")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		a, err := c.open()
		if err != nil {
			return err
		}
		if a.Grant == "" && os.Getenv(names.GeminiWorker) != "" {
			// Gemini starts the connected server beside the turn's own, and has kept the grant from it.
			return mcpserver.Server{Tools: runners.NoTools{}}.Serve(ctx, c.stdin, c.stdout)
		}
		nameFor := func(variable string) (string, error) { return c.liveName(variable, *as) }
		name, err := nameFor(os.Getenv("ROTA_AGENT"))
		if err != nil {
			return err
		}
		conn, err := c.connect(ctx)
		if err != nil {
			return err
		}
		return conn.MCPServer().Serve(ctx, mcpserver.Options{Name: name, NameFor: nameFor, Harness: strings.ToLower(*client), In: c.stdin, Out: c.stdout})
	}
	return cmd
}
