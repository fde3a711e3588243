package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/threads"
)

func addAsFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("as", "", "act under this `name` (default: $ROTA_AGENT)")
}

// speaker returns the canonical form of --as, or else of ROTA_AGENT, or else fallback.
func (c *cli) speaker(as, fallback string) (string, error) {
	name := cmp.Or(as, os.Getenv("ROTA_AGENT"), fallback)
	if name == "" {
		return "", nil
	}
	a, err := c.open()
	if err != nil {
		return "", err
	}
	if name, err = names.Agent(a.Unqualified(name)); err != nil {
		return "", bus.ErrInvalid.With("--as: %v", err)
	}
	return name, nil
}

// poster is who speaks without --as. An agent's shell has no terminal, so it never becomes the
// user by accident.
func (c *cli) poster(as string) (string, error) {
	if !inTurn() && (terminal.Is(c.stdin) || c.screen.IsTerminal()) {
		return c.speaker(as, names.User)
	}
	return c.speaker(as, names.Script)
}

// runAuthor is who starts or steers a run: the user, unless an agent is known to be at work.
func (c *cli) runAuthor() (string, error) {
	if !inTurn() {
		return c.speaker("", names.User)
	}
	return c.speaker("", names.Script)
}

// inTurn reports whether an agent has started this process.
func inTurn() bool { return os.Getenv("ROTA_GRANT") != "" }

// onlyForPeople is a guard rail: an agent that unsets the variable gets past it.
func onlyForPeople(action string) error {
	if inTurn() {
		return threads.ErrInTurn.With("an agent cannot %s: ask the user to do it", action)
	}
	return nil
}

// openForPeople is open for a command that an agent may not run.
func (c *cli) openForPeople(action string) (*app.App, error) {
	if err := onlyForPeople(action); err != nil {
		return nil, err
	}
	return c.open()
}
