// Package adapter runs the provider scripts that users wrote for gro.
package adapter

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/providers"
)

// Find returns the user's gro adapter script for the provider that is asked for, if there is one.
func Find(agent config.Agent, fallback string) string {
	name := agent.Provider
	if name == "" && providers.Infer(agent.Model) == "" {
		name = fallback
	}
	if agent.Runner != config.RunnerNative || config.UserDir() == "" || name == "" || name != filepath.Base(name) {
		return ""
	}
	for _, extension := range []string{".sh", ".py", ""} {
		path := filepath.Join(config.UserDir(), "providers", name+extension)
		if paths.IsFile(path) {
			return path
		}
	}
	return ""
}

// Use makes an agent run an adapter in place of a model.
func Use(agent *config.Agent, path, defaultModel string) {
	agent.Runner = config.RunnerScript
	agent.Command = []string{path}
	agent.Model = cmp.Or(agent.Model, defaultModel)
	// Adapters read gro's key=value format, which a file called "config" beside their folder may hold.
	settings := filepath.Join(config.UserDir(), "config")
	if _, err := os.Stat(settings); err != nil {
		settings = config.UserFile()
	}
	env := map[string]string{"GRO_CONFIG_FILE": settings}
	maps.Copy(env, agent.Env)
	agent.Env = env
}
