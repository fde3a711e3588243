package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/version"
)

func (c *cli) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and what it was built from", Example: "  rota version", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		build := version.Current()
		if *asJSON {
			return c.printJSON(build)
		}
		text := "rota " + build.Version
		if build.Commit != "" {
			text += fmt.Sprintf("\ncommit %s of %s", build.Commit, build.Date)
		}
		return c.println(fmt.Sprintf("%s\nbuilt with %s for %s", text, build.Go, build.Platform))
	}
	return cmd
}
