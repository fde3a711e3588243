package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// Help lists commands in the order that they are added, the usual ones first.
func init() { cobra.EnableCommandSorting = false }

// addSection adds commands that the help lists under one heading.
func addSection(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, cmd := range commands {
		cmd.GroupID = heading
	}
	root.AddCommand(commands...)
}

// addCobrasCommands adds help and completion to the last section. As they come, they have no
// examples, and take a wrong name for success.
func addCobrasCommands(root *cobra.Command) {
	section := root.Groups()[len(root.Groups())-1].ID
	root.SetCompletionCommandGroupID(section)
	root.SetHelpCommandGroupID(section)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()

	help, _, _ := root.Find([]string{"help"})
	help.Short = "Explain a command"
	help.Long = ""
	help.Example = "  rota help thread new"
	help.Args = func(_ *cobra.Command, args []string) error {
		if cmd, rest, _ := root.Find(args); len(rest) > 0 {
			return unknownCommand(cmd, rest[0])
		}
		return nil
	}

	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a script with which your shell completes rota's commands"
	completion.Long = ""
	completion.Example = "  source <(rota completion bash)"
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = runGroup
	for _, shell := range completion.Commands() {
		shell.Short = "Print the completion script for " + shell.Name()
		shell.Long = strings.TrimSpace(shell.Short + ". " + completionSetups[shell.Name()].advice)
		shell.Example = "  " + completionSetups[shell.Name()].example
	}
}

var completionSetups = map[string]struct{ advice, example string }{
	"bash": {
		advice:  "It needs the package bash-completion.\nTo keep it, put the example in ~/.bashrc.",
		example: "source <(rota completion bash)",
	},
	"zsh":  {advice: "To keep it, put the example in ~/.zshrc, after compinit.", example: "source <(rota completion zsh)"},
	"fish": {example: "rota completion fish > ~/.config/fish/completions/rota.fish"},
	"powershell": {
		advice:  "To keep it, put the example in your profile.",
		example: "rota completion powershell | Out-String | Invoke-Expression",
	},
}
