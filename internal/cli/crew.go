package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// addCrewFlags adds the flags of every command that runs agents.
func (c *cli) addCrewFlags(cmd *cobra.Command, f *app.CrewOptions) {
	cmd.Flags().BoolVar(&f.Attended, "wait-approval", false, "without a terminal, wait for rota approve, deny or answer instead of denying")
	addCount(cmd, &f.MaxTurns, "max-turns", "the most model calls in one turn (default for a native agent: 100)")
	addCount(cmd, &f.MaxToolCalls, "max-tool-calls", "the most tool calls in one turn of a native agent")
	cmd.Flags().BoolFunc("verbose", "show the diagnostic log on stderr", func(on string) error {
		if on == "true" {
			f.Verbose = c.screen
		}
		return nil
	})
	addMCPFlags(cmd, f)
}

func addMCPFlags(cmd *cobra.Command, f *app.CrewOptions) {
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

// hold serves a thread to its end, and tells the audience all that happens.
func (c *cli) hold(ctx context.Context, crew *attendedCrew, head threads.Record, audience view.Audience, parts ...app.Part) (threads.Record, error) {
	narrator, err := view.NewNarrator(c.app.Conn, c.app.Threads, c.app.Redactor(), audience, head)
	if err != nil {
		return head, err
	}
	defer narrator.Close()
	narrate := func(ctx context.Context) error { return narrator.Narrate(ctx, math.MaxUint64) }
	last, err := crew.Hold(ctx, head, append(parts, narrate, crew.approver)...)
	if err != nil {
		return last, err
	}
	ctx, cancel := grace.After(ctx)
	defer cancel()
	return last, narrator.Narrate(ctx, last.Seq)
}
