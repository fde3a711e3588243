package team

import (
	"crypto/sha256"
	"fmt"

	"github.com/rota-agents/rota/config"
)

// vendorOf returns an agent's [threads.Agent.Vendor]: its runner, and a hash of all that may choose another login,
// key or server. The model is part of that, since some quotas are for one model and a fallback is often another.
func vendorOf(agent config.Agent) string {
	if agent.Runner == config.RunnerScript {
		// Nobody knows what a script calls, and it may choose that by its agent's name.
		return ""
	}
	choices := fmt.Sprintf("%q %q %q %q %q %q", agent.Model, agent.Provider, agent.BaseURL, agent.APIKeyEnv, agent.Command, agent.Env)
	sum := sha256.Sum256([]byte(choices))
	return fmt.Sprintf("%s:%x", agent.Runner, sum[:4])
}
