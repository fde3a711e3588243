package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
)

func (c *cli) importCommand() *cobra.Command {
	cmd := c.readCommand("import PATH", "Take in grome threads and notes, gro sessions and groove's Keeper", "rota import .", 1, 1,
		func(ctx context.Context, args []string, asJSON bool) error {
			if err := onlyForPeople("import"); err != nil {
				return err
			}
			report, err := c.conn.Importer().Import(ctx, args[0])
			for _, f := range report.Failures {
				c.printError(fmt.Errorf("%s: %s", terminal.Line(f.Path, 1000), f.Cause))
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				err = c.printJSON(report)
			default:
				err = c.println(fmt.Sprintf("Added %s, %s, %s, %s and %s.", plural.Count(report.Threads, "thread"), plural.Count(report.Turns, "turn"),
					plural.Count(report.SessionNotes, "session note"), plural.Count(len(report.Sessions), "session"), plural.Count(report.Notes, "Keeper note")))
			}
			if err == nil && len(report.Failures) > 0 {
				return exitFailed
			}
			return err
		})
	cmd.Long = cmd.Short + `.
PATH is a project, its .grome, .gro or .groove, a folder in one of those, or one file. It is only read,
and importing it again adds only what is new. What cannot be imported is named, and the exit code is 1.`
	return cmd
}
