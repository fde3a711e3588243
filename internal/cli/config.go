package cli

import (
	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/settings"
)

func (c *cli) configCommand() *cobra.Command {
	get := c.configGetCommand()
	cmd := defaultingTo(get, commandGroup("config", "Read and change settings", get, c.configSetCommand()))
	cmd.Example = "  rota config set default-provider openai\n  rota config get"
	return cmd
}

func (c *cli) configGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get [KEY]", Short: "Print a setting, or all of them with their sources", Example: "  rota config get threads.rounds", Args: takes(0, 1)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		a, err := c.open()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return c.printSettings(a.Config.Settings(), *asJSON)
		}
		switch s, err := a.Config.Get(args[0]); {
		case err != nil:
			return err
		case *asJSON:
			return c.printJSON(s)
		default:
			return c.println(s.Value)
		}
	}
	return cmd
}

func (c *cli) printSettings(all []config.Setting, asJSON bool) error {
	if asJSON {
		return c.printJSON(all)
	}
	rows := [][]string{{"KEY", "VALUE", "SOURCE"}}
	for _, s := range all {
		rows = append(rows, []string{s.Key, s.Value, s.Source})
	}
	return render.WriteTable(c.stdout, rows)
}

func (c *cli) configSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set KEY VALUE", Short: "Change a setting in your own file, or in the project's", Args: takes(2, 2),
		Example: "  rota config set model gpt-6.2-sol\n  rota config set --workspace agents.coder.runner claude",
	}
	var opts config.SetOptions
	cmd.Flags().BoolVar(&opts.Workspace, "workspace", false, "write .rota/config.yaml instead of your own file")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if c.configFile != "" {
			return bus.ErrInvalid.With("`config set` writes your own file or, with --workspace, the project's: edit %s by hand", c.configFile)
		}
		if opts.Root, err = settings.FindRoot(c.root); err != nil {
			return err
		}
		path, err := config.Set(opts, args[0], args[1])
		if err != nil {
			return err
		}
		c.screen.Notef("Set %s in %s.", args[0], path)
		// Reading the settings again warns of a folder that is not trusted.
		_, _ = c.open()
		return nil
	}
	return cmd
}
