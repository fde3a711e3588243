package doctor

import (
	"strings"

	"github.com/rota-agents/rota/internal/workspace/checkpoint"
)

// protections says what holds a native agent back on this machine, and what merely slows it down.
func (d *Doctor) protections() []Finding {
	const section = "Protection"
	shell := Finding{section, "shell sandbox", Weak, "off, so run_shell can write wherever you can", "remove `sandbox.enabled: false` from the settings"}
	if policy := d.Settings.Sandbox(d.Settings.Root); policy != nil {
		report := policy.Status()
		shell.Detail, shell.Fix = report.Summary, "run rota in a container, or keep agents out of full_auto"
		if report.Enforced {
			shell.Health, shell.Fix = Enforced, ""
			shell.Detail += "\nwritable: " + strings.Join(report.Writable, ", ")
		}
		if report.Enforced && !report.HomeHidden {
			shell.Health, shell.Fix = Weak, "set ROTA_HOME to a folder outside those"
		}
	}
	undo := Finding{section, "undo", Fine, "covers files that git does not ignore; not commits, and nothing outside the workspace", ""}
	if _, err := checkpoint.Open(d.Settings.Root); !d.Settings.Config.Checkpoints {
		undo.Health, undo.Detail, undo.Fix = Weak, "off", "remove `checkpoints: false` from the settings"
	} else if err != nil {
		undo.Health, undo.Detail, undo.Fix = Weak, err.Error(), "run `git init` in the project"
	}
	return []Finding{
		{section, "approval modes", Enforced, "every tool call of a native agent passes one gate", ""},
		{section, "file tools", Enforced, "stay inside the workspace, and obey the ignore rules", ""},
		shell,
		{section, "shell block list", GuardRail, "reads the command line, but not the scripts that it runs", ""},
		{section, "ignored and protected files", GuardRail, "a shell command can still read .env or write .git, and can use the network", ""},
		{section, "MCP servers and scripts", GuardRail, "run with your own rights; a server's word that a tool is read-only is taken", ""},
		undo,
	}
}
