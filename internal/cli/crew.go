package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// addCrewFlags adds the flags of every command that runs agents.
func addCrewFlags(cmd *cobra.Command, f *app.CrewOptions) {
	cmd.Flags().BoolVar(&f.Attended, "wait-approval", false, "without a terminal, wait for rota approve, deny or answer instead of denying")
	addCount(cmd, &f.MaxTurns, "max-turns", "the most model calls in one turn of a native agent (default 100)")
	addCount(cmd, &f.MaxToolCalls, "max-tool-calls", "the most tool calls in one turn of a native agent")
	cmd.Flags().StringArrayVar(&f.MCPConfigs, "mcp-config", nil, "add the MCP servers in this `file` or JSON text")
	cmd.Flags().BoolVar(&f.NoMCP, "no-mcp", false, "start no MCP server")
}

// An attendedCrew is a crew with the terminal, if there is one, that answers its requests.
type attendedCrew struct {
	*app.Crew
	keyboard *terminal.Keyboard
	approver app.Part
}

func (c *cli) newCrew(ctx context.Context, team app.Team, f app.CrewOptions) (*attendedCrew, error) {
	crew := &attendedCrew{approver: func(context.Context) error { return nil }}
	if c.screen.IsTerminal() && c.app.Grant == "" {
		crew.keyboard = terminal.OpenKeyboard()
	}
	f.Attended = f.Attended || crew.keyboard != nil
	var err error
	if crew.Crew, err = c.app.NewCrew(ctx, team, f); err != nil {
		crew.Close()
		return nil, err
	}
	if f.Attended {
		crew.approver = view.Approver{Desk: c.app.Desk(), Worker: crew.ID(), Screen: c.screen, Keyboard: crew.keyboard}.Run
	}
	return crew, nil
}

func (c *attendedCrew) Close() {
	if c.Crew != nil {
		c.Crew.Close()
	}
	if c.keyboard != nil {
		c.keyboard.Close()
	}
}
