package doctor

import (
	"errors"
	"slices"
	"strings"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/internal/workspace/checkpoint"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
)

const protection = "Protection"

func (d *Doctor) sandboxFindings() []Finding {
	policy := d.Settings.Sandbox()
	report := policy.Status()
	commands := Finding{Section: protection, Name: "shell sandbox", Health: Weak, Detail: report.Summary}
	settings := Finding{
		Section: protection, Name: "protected files", Health: GuardRail,
		Detail: "a command can change git's, rota's and the agents' settings, since this system allows no mount namespace",
	}
	switch {
	case policy == nil:
		commands.Fix = "remove `sandbox.enabled: false` from the settings"
		return []Finding{commands}
	case !report.Enforced:
		commands.Fix = "run rota in a container without your keys"
		return []Finding{commands}
	case len(report.Exposed) > 0:
		commands.Detail += "\nnot hidden, since they lie in a writable folder: " + strings.Join(report.Exposed, ", ")
		commands.Fix = "move those out of it; for rota's own, set ROTA_HOME"
	default:
		commands.Health = Enforced
		commands.Detail += "\nhidden: the bus's credential, your SSH and cloud keys, and the vendors' logins"
	}
	commands.Detail += "\nwritable: " + strings.Join(report.Writable, ", ")
	if report.Protects {
		settings.Health = Enforced
		settings.Detail = "commands cannot change git's, rota's or the agents' existing settings"
	}
	return []Finding{commands, settings}
}

// leftOut names the user's settings for each installed CLI that have no effect under rota.
func (d *Doctor) leftOut() (findings []Finding) {
	agents := slices.Clone(d.Settings.Config.Agents)
	for _, cli := range vendors.CLIs() {
		agents = append(agents, config.Agent{Runner: cli.Name, Approval: approval.AutoEdit})
	}
	for _, agent := range agents {
		for _, notice := range d.Planner.Models.UserSettings(agent).LeftOut {
			if f := (Finding{Section: protection, Name: agent.Runner + "'s settings", Health: Weak, Detail: notice}); !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// protections says what holds an agent back on this machine, and what merely slows it down.
func (d *Doctor) protections() []Finding {
	undo := Finding{
		Section: protection,
		Name:    "undo",
		Health:  Fine,
		Detail:  "covers the workspace's files, but not commits, dependencies or large ignored files",
	}
	_, err := checkpoint.Open(d.Settings.Root)
	if !d.Settings.Config.Checkpoints {
		undo.Health = Weak
		undo.Detail = "off"
		undo.Fix = "remove `checkpoints: false` from the settings"
	} else if foreign, ok := errors.AsType[*gitcmd.ForeignError](err); ok {
		undo.Health = Weak
		undo.Detail = foreign.Problem()
		undo.Fix = foreign.Fix()
	} else if err != nil {
		undo.Health = Weak
		undo.Detail = err.Error()
		if errors.Is(err, checkpoint.ErrNoGit) {
			undo.Fix = "run `git init` in the project"
		}
	}
	gate := []Finding{
		{Section: protection, Name: "approval modes", Health: Enforced, Detail: "every tool call of a native agent passes one gate"},
		{Section: protection, Name: "file tools", Health: Enforced, Detail: "stay inside the workspace, and obey the ignore rules"},
	}
	rest := []Finding{
		{Section: protection, Name: "shell block list", Health: GuardRail, Detail: "reads the command line, but not the scripts that it runs"},
		{Section: protection, Name: "ignored files", Health: GuardRail, Detail: "a command that you allow can still read .env, and use the network"},
		{
			Section: protection, Name: "MCP servers and scripts", Health: GuardRail,
			Detail: "run with your own rights, except read-only scripts; a server's word that a tool is read-only is taken",
		},
		undo,
	}
	return slices.Concat(gate, d.sandboxFindings(), d.leftOut(), rest)
}
