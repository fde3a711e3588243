package cli

import (
	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
)

func (c *cli) attachCommand() *cobra.Command {
	r := &runCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "attach [THREAD|PLAN]",
		Short: "Watch and steer runs that are under way",
		Long: `Watch and steer runs that are under way. On a terminal this is a full-screen view, in which ? lists the keys.
Otherwise it prints what has happened in one run, follows it to its end, and exits with its code.
Without a name, that run is the one under way, or else the latest. Leaving never stops a run.`,
		Example: "  rota attach\n  rota attach k3f9 --json",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := append(args, "")[0]
			if len(args) > 0 && name == "" {
				return bus.ErrInvalid.With("the id is empty: `rota thread list` and `rota plan list` show them")
			}
			if r.canShowView() {
				return c.showView(cmd.Context(), name)
			}
			return r.followAsText(cmd.Context(), name)
		},
	}
	r.format = addFormatFlags(cmd)
	return cmd
}
