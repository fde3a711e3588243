package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/internal/view"
)

// crewFlags are those of every command that runs agents.
type crewFlags struct {
	app.CrewOptions
}

func addCrewFlags(cmd *cobra.Command, f *crewFlags) {
	cmd.Flags().BoolVar(&f.Attended, "wait-approval", false, "without a terminal, wait for rota approve, deny or answer instead of denying")
}

// An attendedCrew is a crew with the terminal, if there is one, that answers its requests.
type attendedCrew struct {
	*app.Crew
	keyboard *terminal.Keyboard
	approver app.Part
}

func (c *cli) newCrew(ctx context.Context, team app.Team, f crewFlags) (*attendedCrew, error) {
	crew := &attendedCrew{approver: func(context.Context) error { return nil }}
	if c.screen.IsTerminal() && c.app.Grant == "" {
		crew.keyboard = terminal.OpenKeyboard()
	}
	f.Attended = f.Attended || crew.keyboard != nil
	var err error
	if crew.Crew, err = c.app.NewCrew(ctx, team, f.CrewOptions); err != nil {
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
