package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/doctor"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/worker"
)

func (c *cli) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check settings, hub, keys, programs and MCP servers, and say what is enforced", Example: "  rota doctor", Args: takes(0, 0)}
	asJSON := addJSONFlag(cmd)
	var agent team.AgentFlags
	var options worker.Options
	addAgentFlags(cmd, &agent)
	addMCPFlags(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		a, err := c.open()
		if err != nil {
			return err
		}
		findings := (&doctor.Doctor{Settings: a.Project, Planner: a.Planner}).Diagnose(cmd.Context(), agent, options)
		if *asJSON {
			err = c.printJSON(findings)
		} else {
			err = c.println(renderFindings(findings))
		}
		if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Health == doctor.Broken }) {
			return exitFailed
		}
		return err
	}
	return cmd
}

func renderFindings(findings []doctor.Finding) string {
	const margin = "              "
	var b strings.Builder
	for i, f := range findings {
		if i == 0 || f.Section != findings[i-1].Section {
			fmt.Fprintf(&b, "\n%s\n", f.Section)
		}
		text := f.Name + ": " + f.Detail
		if f.Fix != "" {
			text += "\nfix: " + f.Fix
		}
		fmt.Fprintf(&b, "  %-12s%s\n", f.Health, terminal.Indent(text, margin)[len(margin):])
	}
	return strings.TrimSpace(b.String())
}
