package codex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/runners"
)

// A server is an entry of mcp_servers.
type server struct {
	Enabled      *bool  `toml:"enabled,omitempty"`
	ApprovalMode string `toml:"default_tools_approval_mode,omitempty"`
	Tools        map[string]struct {
		ApprovalMode string `toml:"approval_mode"`
	} `toml:"tools,omitempty"`
}

func (s server) isOff() bool { return isOff(s.Enabled) }

// wantsPerson reports whether it is by the user's choice that Codex asks about a tool.
func (s server) wantsPerson(tool string) bool {
	return cmp.Or(s.Tools[tool].ApprovalMode, s.ApprovalMode, "auto") != "auto"
}

// A serverOverride turns off a server of the user's, or describes rota's.
type serverOverride struct {
	Enabled        bool     `toml:"enabled"`
	Command        string   `toml:"command,omitempty"`
	Args           []string `toml:"args,omitempty"`
	Variables      []string `toml:"env_vars,omitempty"`
	Required       bool     `toml:"required,omitempty"`
	ApprovalMode   string   `toml:"default_tools_approval_mode,omitempty"`
	StartupSeconds int      `toml:"startup_timeout_sec,omitempty"`
	ToolSeconds    int      `toml:"tool_timeout_sec,omitempty"`
}

// secretPrefix begins the names of the variables that are for the team server alone.
const secretPrefix = "ROTA_MCP_SECRET_"

// teamServer returns the setting that gives Codex the server, and the variables to start Codex with.
// Values in a setting could reach Codex's log, which commands can read. So each pair travels in a
// variable whose name means nothing to Codex, and a shell exports it.
func teamServer(team *runners.MCPServer) (setting serverOverride, env []string) {
	var names []string
	var script strings.Builder
	for i, pair := range team.Env {
		name := fmt.Sprint(secretPrefix, i)
		names = append(names, name)
		env = append(env, name+"="+pair)
		fmt.Fprintf(&script, `export "$%s"; `, name)
	}
	const year = 365 * 24 * 60 * 60
	return serverOverride{
		Enabled:        true,
		Command:        "/bin/sh",
		Args:           slices.Concat([]string{"-c", script.String() + `exec "$@"`, "sh"}, team.Command),
		Variables:      names,
		Required:       true,
		ApprovalMode:   "approve",
		StartupSeconds: 120,
		ToolSeconds:    year, // A tool may wait for a person for any time.
	}, env
}
