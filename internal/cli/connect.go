package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/live/install"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/settings"
)

func (c *cli) connectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connect HARNESS --as NAME", Short: "Let an interactive CLI take part in this project's threads", Args: takes(1, 1),
		Example: "  rota connect claude --as alice\n  rota connect codex --as bob",
	}
	cmd.Long = cmd.Short + ".\nHARNESS is one of " + strings.Join(install.Harnesses(), ", ") + ". What changes in its settings is shown."
	as := cmd.Flags().String("as", "", "the agent's `name`")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would change")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if *as == "" {
			return bus.ErrInvalid.With("give the session a name, as in `rota connect %.40s --as alice`", args[0])
		}
		name, err := c.speaker(*as, "")
		if err != nil {
			return err
		}
		setup, changed, err := c.reconnect(args[0], name, *dryRun)
		if err != nil || *dryRun {
			return err
		}
		if changed {
			c.screen.Notef("Connected %s as %s. %s", setup.Harness, name, setup.Next())
		} else {
			c.screen.Notef("%s is connected as %s already.", setup.Harness, name)
		}
		c.screen.Notef("%s", setup.Waking())
		return nil
	}
	return cmd
}

func (c *cli) disconnectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "disconnect HARNESS", Short: "Take rota out of an interactive CLI's settings again", Args: takes(1, 1), Example: "  rota disconnect claude"}
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would change")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		setup, changed, err := c.reconnect(args[0], "", *dryRun)
		switch {
		case err != nil || *dryRun:
		case changed:
			c.screen.Notef("Disconnected %s. A session that is open keeps rota's tools until it is started anew.", setup.Harness)
		default:
			c.screen.Notef("%s is not connected here.", setup.Harness)
		}
		return err
	}
	return cmd
}

// reconnect connects a harness under a name, or disconnects it.
func (c *cli) reconnect(client, name string, dryRun bool) (setup install.Setup, changed bool, err error) {
	a, err := c.open()
	if err := cmp.Or(onlyForPeople("change a harness's settings"), err); err != nil {
		return setup, false, err
	}
	harnesses := ops.Harnesses{Settings: a.Project}
	setup, changes, err := harnesses.Plan(client, name)
	if err != nil {
		return setup, false, err
	}
	former := install.Find(setup.Harness, a.Root).Name
	// This comes first: settings that rota makes are trusted only while there is no .mcp.json.
	if name != "" && !dryRun {
		if err := c.addAgent(name); err != nil {
			return setup, false, err
		}
	}
	for _, change := range changes {
		if err := c.println(a.Redact(change.Diff())); err != nil {
			return setup, false, err
		}
		if dryRun {
			continue
		}
		if err := change.Apply(); err != nil {
			return setup, false, err
		}
	}
	if former != "" && former != name && !dryRun {
		if path := harnesses.RemoveAgent(former); path != "" {
			c.screen.Notef("Took the agent %s out of %s.", former, path)
		}
	}
	return setup, len(changes) > 0, nil
}

func (c *cli) addAgent(name string) error {
	path, err := ops.Harnesses{Settings: c.app.Project}.AddAgent(name)
	if err != nil || path == "" {
		return err
	}
	c.screen.Notef("Made %s an external agent in %s.", name, path)
	// Reading the settings again warns of a folder that is not trusted.
	_, err = app.Open(settings.Options{Root: c.app.Root, Warn: c.screen.Warn})
	return err
}
