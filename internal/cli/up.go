package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) upCommand() *cobra.Command {
	var team app.TeamFlags
	var crew app.CrewOptions
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Serve this project's agents until stopped",
		Long: `Serve this project's agents until stopped. They take their turns in every thread that no
rota run holds. Without -a, all configured agents are served.`,
		Example: `  rota up -a coder=claude &
  rota thread new -a coder=claude --subject "Flaky test" "Find the race in cart_test.go"`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.up(cmd.Context(), team, crew) },
	}
	addTeamFlags(cmd, &team)
	// A member's role belongs to its thread.
	cmd.Flags().Lookup("role").Hidden = true
	c.addCrewFlags(cmd, &crew)
	return cmd
}

func (c *cli) up(ctx context.Context, flags app.TeamFlags, options app.CrewOptions) error {
	if len(flags.Roles) > 0 {
		return app.Usagef("a role belongs to a thread: give --role to `rota thread new`")
	}
	a, err := c.open()
	if err != nil {
		return err
	}
	if len(flags.Agents) == 0 {
		flags.Agents = a.ConfiguredAgents()
	}
	team, err := a.Team(flags)
	if err != nil {
		return err
	}
	team = slices.DeleteFunc(team, func(r app.Recruit) bool { return r.Runner == config.RunnerExternal })
	crew, err := c.newCrew(ctx, team, options)
	if err != nil {
		return err
	}
	defer crew.Close()
	watch, err := a.Threads.Watch(ctx, "", nil)
	if err != nil {
		return err
	}
	if len(team) == 0 {
		c.screen.Warn("there are no agents to serve: name some with -a, or configure them with `rota init`")
	} else {
		c.screen.Notef("Serving %s for %s. Ctrl-C stops.", strings.Join(team.Names(), ", "), a.Config.Name)
	}
	return crew.Serve(ctx, crew.approver, func(ctx context.Context) error {
		return watch.Each(ctx, func(r threads.Record) (threads.Delivery, error) {
			for _, e := range c.formatter().Events(r) {
				c.screen.Notef("%s", terminal.Line(view.EventSummary(e), c.screen.Width()-1))
			}
			return threads.Delivered, nil
		})
	})
}
