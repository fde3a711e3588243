package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (c *cli) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  rota version", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *asJSON {
			return c.printJSON(struct {
				Version string `json:"version"`
				Go      string `json:"go"`
			}{version(), runtime.Version()})
		}
		return c.println("rota " + version())
	}
	return cmd
}
