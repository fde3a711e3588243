package claudesettings

import (
	"encoding/json"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/bounded"
)

// State is what Claude Code has recorded for itself.
type State struct {
	// Account is set while a user is logged in, also where the login itself is in a keychain.
	Account *struct{} `json:"oauthAccount"`
	// ConsoleKey is the key that a login to the Console has made, unless it is in a keychain.
	ConsoleKey string `json:"primaryApiKey"`
	// Keys has the last 20 characters of each exported key that the user was asked about.
	Keys struct {
		Approved []string `json:"approved"`
		Rejected []string `json:"rejected"`
	} `json:"customApiKeyResponses"`
	Servers
	Projects map[string]Servers `json:"projects"`
}

// Servers are MCP servers by name.
type Servers struct {
	ByName map[string]json.RawMessage `json:"mcpServers"`
}

// ReadState returns an empty state in place of one that cannot be read, which Claude Code reports itself.
func (p Places) ReadState() (state State) {
	// Claude Code keeps the history of its projects in this file too.
	_, _ = readJSON(p.State, bounded.Large, &state)
	return state
}

// HasLoginFile reports whether a subscription's login is stored in a file.
func (p Places) HasLoginFile() bool {
	var stored struct {
		Login struct {
			Token string `json:"accessToken"`
		} `json:"claudeAiOauth"`
	}
	if p.User != "" {
		_, _ = readJSON(filepath.Join(p.User, ".credentials.json"), bounded.Small, &stored) // A broken file is no login.
	}
	return stored.Login.Token != ""
}

// SharedServers returns the servers of the project's .mcp.json.
func (p Places) SharedServers() (servers Servers) {
	_, _ = readJSON(filepath.Join(p.Project, ".mcp.json"), bounded.Small, &servers) // A broken file has none.
	return servers
}
