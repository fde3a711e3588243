package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
)

// commandGroup is a command that only holds others.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, RunE: runGroup}
	cmd.AddCommand(commands...)
	return cmd
}

func runGroup(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	return fmt.Errorf("%w\nTo send it as a prompt, put -p before %s", unknownCommand(cmd, args[0]), strings.Fields(cmd.CommandPath())[1])
}

func unknownCommand(parent *cobra.Command, word string) error {
	return bus.ErrInvalid.With("%.40q is not a command of `%s`; %s", word, parent.CommandPath(), names.Hint(word, subcommands(parent)))
}

// defaultingTo makes a group run one of its commands, with its flags, when none is named.
func defaultingTo(usual, parent *cobra.Command) *cobra.Command {
	parent.Flags().AddFlagSet(usual.Flags())
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usual.RunE(cmd, args)
		}
		return unknownCommand(cmd, args[0])
	}
	return parent
}

func subcommands(cmd *cobra.Command) (all []string) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(all, sub.Name())
		}
	}
	return all
}

// takes checks the number of arguments, and shows the usage line if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return bus.ErrInvalid.With("an argument is missing: %s", cmd.UseLine())
		case len(args) > most:
			return bus.ErrInvalid.With("unexpected argument %.40q (text with spaces needs quotes): %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// readCommand makes a command that connects, and prints data as text or JSON.
func (c *cli) readCommand(use, short, example string, least, most int, show func(ctx context.Context, args []string, asJSON bool) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "  " + example, Args: takes(least, most)}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := c.connect(cmd.Context()); err != nil {
			return err
		}
		return show(cmd.Context(), args, *asJSON)
	}
	return cmd
}
