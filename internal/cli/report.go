package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
)

func (c *cli) reportCommand() *cobra.Command {
	var request ops.ReportRequest
	cmd := c.readCommand("report [THREAD|PLAN]", "Report what needs you, what was done, and what it cost", "rota report\n  rota report --since 1w > week.md\n  rota report p7k2 --json",
		0, 1, func(ctx context.Context, args []string, asJSON bool) error {
			if len(args) > 0 {
				request.Of = args[0]
			}
			report, err := c.conn.Reports.Report(ctx, request)
			switch {
			case err != nil:
				return err
			case asJSON:
				return c.printJSON(report)
			}
			return render.WriteReport(c.stdout, report)
		})
	cmd.Long = cmd.Short + `.
It covers the plans, threads and sessions that were active in the last 24 hours, or the one that you name.
The text is Markdown.`
	cmd.Flags().Var(&parsed{kind: "period", parse: func(text string) (err error) {
		request.Period, err = ops.ParsePeriod(text)
		return err
	}}, "since", "how far back to go, such as 12h, 2d or 1w (default 24h, or all of THREAD or PLAN)")
	return cmd
}
