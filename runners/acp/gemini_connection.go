package acp

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A connection recognises what `rota connect gemini` puts in a project's settings, which is harmless
// inside a turn. Any further key could set a command's environment.
type connection struct {
	cli *headless.Program
	// team is nil if the turn has no MCP server.
	team *runners.MCPServer
}

// A jsonObject is no struct, which would also take a key in another letter case, as Gemini does not.
type jsonObject map[string]json.RawMessage

var (
	connectedHook = regexp.MustCompile(`^(?:([\w./@+-]+)|'([^']+)') hook gemini --as [\w.-]+$`)
	connectedArgs = regexp.MustCompile(`^\["mcp","--as","[\w.-]+","--harness","gemini"\]$`)
)

// isRota takes no other path to the same file, since one under /proc leads elsewhere for Gemini.
func (c connection) isRota(program string) bool {
	if c.team == nil || program != "rota" {
		return c.team != nil && program == c.team.Command[0]
	}
	path, _ := proc.Look(program, c.cli.Dir, c.cli.Env)
	found, foundErr := os.Stat(path)
	running, runningErr := os.Stat(c.team.Command[0])
	return foundErr == nil && runningErr == nil && os.SameFile(found, running)
}

func (c connection) coversHooks(text json.RawMessage) bool {
	var events map[string][]jsonObject
	if json.Unmarshal(text, &events) != nil || len(events) == 0 {
		return false
	}
	for _, group := range slices.Concat(slices.Collect(maps.Values(events))...) {
		var hooks []jsonObject
		if json.Unmarshal(group["hooks"], &hooks) != nil || slices.ContainsFunc(hooks, c.isForeignHook) {
			return false
		}
	}
	return true
}

func (c connection) isForeignHook(hook jsonObject) bool {
	var command string
	_ = json.Unmarshal(hook["command"], &command)
	found := connectedHook.FindStringSubmatch(command)
	delete(hook, "timeout")
	return len(hook) != 2 || string(hook["type"]) != `"command"` || found == nil || !c.isRota(found[1]+found[2])
}

// coversServers looks only at namesakes of the team's server. Gemini starts those too, and a flag keeps out the others.
func (c connection) coversServers(text json.RawMessage) bool {
	var servers map[string]jsonObject
	if json.Unmarshal(text, &servers) != nil {
		return false
	}
	for name, server := range servers {
		if c.team == nil || !strings.EqualFold(strings.TrimSpace(name), runners.MCPName) {
			continue
		}
		var program string
		_ = json.Unmarshal(server["command"], &program)
		args, _ := json.Marshal(server["args"]) // This takes out the spaces.
		delete(server, "trust")
		if len(server) != 2 || !connectedArgs.Match(args) || !c.isRota(program) {
			return false
		}
	}
	return true
}
