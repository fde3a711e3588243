package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/projects"
)

func (c *cli) initCommand() *cobra.Command {
	return c.setupCommand("init", "Write a commented .rota/config.yaml, and trust this folder", func(home, root string) error {
		created, err := config.Init(home, root)
		if path := filepath.Join(root, projects.Dir, "config.yaml"); err == nil && created {
			c.screen.Notef("Wrote %s, and trusted the folder.", path)
		} else if err == nil {
			c.screen.Notef("Kept the settings in %s, and trusted the folder.", filepath.Dir(path))
		}
		return err
	})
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
		root, err := app.FindRoot(c.root)
		if err != nil {
			return err
		}
		return do(home, root)
	}}
}
