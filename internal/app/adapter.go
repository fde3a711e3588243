package app

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/providers"
)

// findAdapter returns the user's gro adapter script for the provider that is asked for, if there is one.
func findAdapter(agent config.Agent, fallback string) string {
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

func (r *Recruit) useAdapter(path, defaultModel string) {
	r.Runner, r.Command, r.Model = config.RunnerScript, []string{path}, cmp.Or(r.Model, defaultModel)
	// Adapters read gro's key=value format, which a file called "config" beside their folder may hold.
	settings := filepath.Join(config.UserDir(), "config")
	if _, err := os.Stat(settings); err != nil {
		settings = config.UserFile()
	}
	env := map[string]string{"GRO_CONFIG_FILE": settings}
	maps.Copy(env, r.Env)
	r.Env = env
}
