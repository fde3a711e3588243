package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/domain/names"
)

// liveName is who a harness speaks as. ROTA_AGENT beats the --as that is installed, so that two
// sessions of one CLI can have different names.
func (c *cli) liveName(variable, as string) (string, error) {
	if cmp.Or(variable, as) != "" {
		if name, err := c.speaker(cmp.Or(variable, as), ""); err != nil || name != names.User {
			return name, err
		}
	}
	return "", app.Usagef("say which agent the session is: pass --as NAME, with a name other than %s", names.User)
}

func (c *cli) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp --as NAME", Short: "Offer threads, notes and the team tools to an MCP client, over stdin and stdout", Args: takes(0, 0),
		Example: "  claude mcp add rota -- rota mcp --as alice",
	}
	as := cmd.Flags().String("as", "", "speak under this `name`, unless ROTA_AGENT gives another")
	client := cmd.Flags().String("harness", "", "the `CLI` that is the client; codex is woken from here")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.open()
		if err != nil {
			return err
		}
		nameFor := func(variable string) (string, error) { return c.liveName(variable, *as) }
		return a.ServeMCP(cmd.Context(), strings.ToLower(*client), nameFor, c.stdin, c.stdout)
	}
	return cmd
}
