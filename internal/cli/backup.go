package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/hub/admin"
	"github.com/rota-agents/rota/internal/view/advice"
)

type backupResult struct {
	File    string `json:"file"`
	Records int    `json:"records"`
	Kept    string `json:"kept,omitempty"`
}

type verifyResult struct {
	Records int `json:"records"`
	Threads int `json:"threads"`
	// Problems is the damage that the user has not accepted, and Accepted the rest.
	Problems []string `json:"problems"`
	Accepted []string `json:"accepted"`
	Kept     string   `json:"kept,omitempty"`
}

func verifyResultOf(v admin.Verification) verifyResult {
	result := verifyResult{Records: v.Records, Threads: v.Threads, Problems: []string{}, Accepted: []string{}, Kept: v.Kept}
	if v.Damage != nil {
		result.Problems = append(result.Problems, advice.CommandLine(v.Damage))
	}
	for _, loss := range v.Losses {
		result.Problems = append(result.Problems, loss.Text)
	}
	for _, loss := range v.Accepted {
		result.Accepted = append(result.Accepted, loss.Text)
	}
	return result
}

func storeOf(a *app.App) admin.Store {
	return admin.Store{Dial: a.Dial, Home: a.Home, External: a.Config.Bus.URL != ""}
}

func (c *cli) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Write the threads, sessions and notes of all projects to one file",
		Example: "  rota backup ~/rota.backup", Args: takes(1, 1),
	}
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := c.openForPeople("make a backup")
		if err != nil {
			return err
		}
		if args[0] == "-" {
			return bus.ErrInvalid.With("a backup is written to a file, so that it is whole or absent: name one")
		}
		switch records, err := storeOf(a).Backup(cmd.Context(), args[0], *force); {
		case err != nil:
			return err
		case *asJSON:
			return c.printJSON(backupResult{File: args[0], Records: records})
		default:
			return c.println(fmt.Sprintf("Wrote %s to %s.", plural.Count(records, "record"), args[0]))
		}
	}
	return cmd
}

func (c *cli) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty hub or cluster from a backup",
		Example: "  rota restore ~/rota.backup\n  ROTA_BUS_URL=nats://127.0.0.1:4222 rota restore ~/rota.backup", Args: takes(1, 1),
	}
	replace := cmd.Flags().Bool("replace", false, "stop the hub and put its store aside, if that is not empty")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a, err := c.openForPeople("restore a backup")
		if err != nil {
			return err
		}
		switch records, kept, err := storeOf(a).Restore(cmd.Context(), args[0], *replace); {
		case err != nil:
			return err
		case *asJSON:
			return c.printJSON(backupResult{File: args[0], Records: records, Kept: kept})
		default:
			return c.println(fmt.Sprintf("Restored %s from %s.%s", plural.Count(records, "record"), args[0], whereKept(kept)))
		}
	}
	return cmd
}

func whereKept(dir string) string {
	if dir == "" {
		return ""
	}
	return "\nThe earlier store is in " + dir + ": delete it when you no longer want it."
}

func (c *cli) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify", Short: "Read the whole store, and exit 1 if anything is lost or damaged",
		Example: "  rota verify\n  rota verify --accept-loss", Args: takes(0, 0),
	}
	accept := cmd.Flags().Bool("accept-loss", false, "go on for good without what is lost")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.open()
		if err != nil {
			return err
		}
		verify := storeOf(a).Verify
		if *accept {
			if a.Grant != "" {
				return onlyForPeople("accept a loss")
			}
			verify = storeOf(a).AcceptLoss
		}
		found, err := verify(cmd.Context())
		v := verifyResultOf(found)
		switch {
		case err != nil:
		case *asJSON:
			err = c.printJSON(v)
		default:
			err = c.println(describeVerification(v))
		}
		if err == nil && len(v.Problems) > 0 {
			return exitFailed
		}
		return err
	}
	return cmd
}

func describeVerification(v verifyResult) string {
	var b strings.Builder
	for _, loss := range v.Accepted {
		b.WriteString("accepted: " + loss + "\n")
	}
	for _, problem := range v.Problems {
		b.WriteString(problem + "\n")
	}
	read := fmt.Sprintf("Read %s and %s: ", plural.Count(v.Records, "record"), plural.Count(v.Threads, "thread"))
	switch {
	case len(v.Problems) > 0 && v.Records > 0:
		b.WriteString(read + plural.Count(len(v.Problems), "problem") + ". Restore a backup, or keep what is left with `rota verify --accept-loss`.")
	case len(v.Problems) > 0:
	case len(v.Accepted) > 0 || v.Kept != "":
		b.WriteString(read + "what is left can be used.")
	default:
		b.WriteString(read + "nothing is missing.")
	}
	return strings.TrimSpace(b.String()) + whereKept(v.Kept)
}
