package codex

import (
	"fmt"
	"path/filepath"

	"github.com/rota-agents/rota/runners"
)

// provider is the part of config.toml that says where model calls go.
type provider struct {
	Name      string              `toml:"model_provider"`
	Endpoints map[string]endpoint `toml:"model_providers"`
	OpenAIURL string              `toml:"openai_base_url"`
}

type endpoint struct {
	URL string `toml:"base_url"`
}

const openAI = "openai"

// chooseProvider follows a project's wish for a provider, or says why it cannot. Codex itself would pass over the
// wish and use the personal login. It takes no address from a project, lest a repository collect keys, and nor does rota.
func (s *settings) chooseProvider(wish provider, l layer) error {
	userFile := filepath.Join(s.home, "config.toml")
	if wish.OpenAIURL != "" && wish.OpenAIURL != s.OpenAIURL {
		return runners.Failf(runners.FailPermission, "codex: %s sets openai_base_url, which Codex takes from no project, so it would use "+
			"your own provider instead: copy the setting to %s, or remove it", l.configFile(), userFile)
	}
	if wish.Name == "" || wish.Name == openAI {
		return nil
	}
	var steps string
	if wished, defined := wish.Endpoints[wish.Name]; defined && s.Endpoints[wish.Name] != wished {
		steps = fmt.Sprintf("copy model_providers.%s to %s, since Codex takes no address from a project", wish.Name, userFile)
	}
	switch {
	case l.trustLevel == trusted || wish.Name == s.Name:
	case l.trustLevel != "":
		steps = join(steps, "remove the folder's trust_level from "+userFile+" and run `rota trust`")
	default:
		steps = join(steps, "run `rota trust`")
	}
	if steps != "" {
		return runners.Failf(runners.FailPermission, "codex: %s asks for the provider %q, and your own would be used instead: "+
			"if you trust that file, %s", l.configFile(), wish.Name, steps)
	}
	s.projectProvider = wish.Name
	return nil
}

func join(first, then string) string {
	if first == "" {
		return then
	}
	return first + ", and " + then
}
