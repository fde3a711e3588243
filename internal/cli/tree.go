package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// Tree returns all commands, to be described and not run.
func Tree() *cobra.Command {
	c := &cli{stdin: os.Stdin, stdout: os.Stdout, screen: terminal.NewScreen(os.Stderr)}
	return c.rootCommand()
}
