package grok

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/runners"
)

// A profile is the front matter of an agent file, the one way to give a run its own servers and hooks.
type profile struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	PromptMode  string   `json:"promptMode"`
	Servers     []server `json:"mcpServers,omitempty"`
	Hooks       *hooks   `json:"hooks,omitempty"`
}

type server struct {
	Name    string     `json:"name"`
	Command string     `json:"command"`
	Args    []string   `json:"args"`
	Env     []variable `json:"env"`
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func servers(mcp *runners.MCPServer) []server {
	if mcp == nil {
		return nil
	}
	s := server{Name: runners.MCPName, Command: mcp.Command[0], Args: mcp.Command[1:], Env: []variable{}}
	for _, pair := range mcp.Env {
		name, value, _ := strings.Cut(pair, "=")
		s.Env = append(s.Env, variable{Name: name, Value: value})
	}
	return []server{s}
}

// text escapes the system prompt, which Grok renders as a template.
func (p profile) text(system string) string {
	front, _ := json.Marshal(p)
	escape := strings.NewReplacer("${{", `${{ "${{" }}`, "${%", `${{ "${%" }}`, "${#", `${{ "${#" }}`)
	return fmt.Sprintf("---\n%s\n---\n%s\n", front, escape.Replace(system))
}
