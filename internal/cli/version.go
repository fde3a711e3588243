package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/version"
)

func (c *cli) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  rota version", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *asJSON {
			return c.printJSON(struct {
				Version string `json:"version"`
				Go      string `json:"go"`
			}{version.String(), runtime.Version()})
		}
		return c.println("rota " + version.String())
	}
	return cmd
}
