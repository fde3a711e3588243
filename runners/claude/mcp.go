package claude

import (
	"encoding/json"
	"strings"

	"github.com/rota-agents/rota/runners"
)

const teamTools = "mcp__" + runners.MCPName

// mcpConfig is the text of a file that names the server, and empty without one.
func mcpConfig(server *runners.MCPServer) string {
	if server == nil {
		return ""
	}
	env := map[string]string{}
	for _, pair := range server.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	entry := object{}
	config := object{}
	entry.set("command", server.Command[0])
	entry.set("args", server.Command[1:])
	entry.set("env", env)
	entry.set("alwaysLoad", true) // The model would otherwise have to search for the tools.
	config.set("mcpServers", map[string]object{runners.MCPName: entry})
	text, _ := json.Marshal(config)
	return string(text)
}
