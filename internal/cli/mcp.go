package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/harness"
	"github.com/rota-agents/rota/internal/names"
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
		var session *harness.Session
		variable := os.Getenv("ROTA_AGENT")
		if *client == harness.Codex && a.Grant == "" {
			if found, ok := a.CodexSessions().Find(a.Root, ""); ok {
				variable, session = found.Name, new(a.CodexSessions().Waker(found))
			}
		}
		name, err := c.liveName(variable, *as)
		if err == nil {
			err = a.Connect(cmd.Context())
		}
		if err != nil {
			return err
		}
		return a.ServeMCP(cmd.Context(), name, *client, session, c.stdin, c.stdout)
	}
	return cmd
}
