package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
)

// commandsOfOthers are words that people who know similar tools type as commands.
var commandsOfOthers = strings.Fields("login logout")

// refuseMistypedCommand keeps a slip of the finger from a paid model.
func refuseMistypedCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || hasSpace(args[0]) {
		return nil
	}
	word := strings.ToLower(args[0])
	known := subcommands(root)
	// A short word is near anything, and the first word of a sentence may be the start of a command by chance.
	near := slices.DeleteFunc(names.Near(word, known), func(name string) bool {
		return name != word && (len(word) < 3 || (len(args) > 1 && len(word) < len(name)-1))
	})
	if inGroups := commandsMeant(root, args); len(inGroups) > 0 {
		near = inGroups
	}
	switch {
	case len(near) > 0:
		return bus.ErrInvalid.With("%q is not a command; did you mean %s?\nTo send it as a prompt, add -p", args[0], strings.Join(near, " or "))
	case len(args) == 1 && slices.Contains(commandsOfOthers, word):
		return bus.ErrInvalid.With("%q is not a command; `rota --help` lists them.\nTo send it as a prompt, add -p", args[0])
	}
	return nil
}

// commandsMeant finds a group's command that was typed without its group, or before it.
func commandsMeant(root *cobra.Command, args []string) (meant []string) {
	for _, group := range root.Commands() {
		named := len(args) == 1 || strings.EqualFold(strings.TrimSuffix(args[1], "s"), strings.TrimSuffix(group.Name(), "s"))
		if verb := strings.ToLower(args[0]); named && group.Name() != "completion" && slices.Contains(subcommands(group), verb) {
			meant = append(meant, fmt.Sprintf("`%s %s`", group.CommandPath(), verb))
		}
	}
	return meant
}

// explainFlag adds what was probably meant to the error for an unknown flag.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || (unknown.GetSpecifiedShortnames() != "" && unknown.GetSpecifiedName() != "m") {
		return err
	}
	typed := unknown.GetSpecifiedName()
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			known = append(known, flag.Name)
		}
	})
	switch near := names.Near(typed, known); {
	case (typed == "model" || typed == "m") && slices.Contains(known, "agent"):
		return fmt.Errorf("%w; each agent has its own model, as in -a coder=native:gpt-6.2-sol", err)
	case slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return sub.Flags().Lookup(typed) != nil }) && cmd.HasParent():
		return fmt.Errorf("%w; put it after the command's last word", err)
	case len(near) > 0:
		return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(near, " or --"))
	}
	return err
}
