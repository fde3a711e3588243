package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

func (c *cli) initCommand() *cobra.Command {
	return c.setupCommand("init", "Write a commented .rota/config.yaml, and trust this folder", func(home, root string) error {
		created, err := config.Init(home, root)
		if err != nil {
			return err
		}
		dir := filepath.Join(root, projects.Dir)
		if created {
			c.screen.Notef("Wrote %s, and trusted the folder.", filepath.Join(dir, "config.yaml"))
		} else {
			c.screen.Notef("Kept the settings in %s, and trusted the folder.", dir)
		}
		settings, err := config.Load(config.Options{Root: root, Home: home})
		switch {
		case err != nil:
			// The folder is trusted all the same, so init has done its job.
			c.screen.Warn(err.Error())
		case settings.Check == "":
			c.suggestCheck(root)
		case created:
			c.screen.Notef("The check is `%s`. To change it: %s", settings.Check, c.setCheckLine("COMMAND"))
		}
		return nil
	})
}

// suggestCheck tells the user how to give a project the check that it lacks.
func (c *cli) suggestCheck(root string) {
	proposal := checks.Propose(root)
	if proposal == "" {
		c.screen.Notef("No check was found, so runs verify nothing by test until `check:` is set: %s", c.setCheckLine("COMMAND"))
		return
	}
	c.screen.Notef("The settings have no check. To verify runs with the project's tests: %s", c.setCheckLine(proposal))
}

// setCheckLine spells the command that sets the project's check. Unlike commandLine it leaves out
// --config, which `config set` refuses.
func (c *cli) setCheckLine(check string) string {
	words := []string{"rota", "config", "set", "--workspace", "check", check}
	if c.root != "" {
		words = append(words, "--root", c.root)
	}
	return quoted(words...)
}

func (c *cli) trustCommand() *cobra.Command {
	return c.setupCommand("trust", "Let this folder's settings name commands and addresses", func(home, root string) error {
		err := config.Trust(home, root)
		if err == nil {
			c.screen.Notef("Trusted %s.", root)
		}
		return err
	})
}

func (c *cli) setupCommand(use, short string, do func(home, root string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: "  rota " + use, Args: takes(0, 0), RunE: func(*cobra.Command, []string) error {
		home, err := config.Home()
		if err != nil {
			return err
		}
		root, err := settings.FindRoot(c.root)
		if err != nil {
			return err
		}
		return do(home, root)
	}}
}
