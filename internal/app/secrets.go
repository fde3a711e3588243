package app

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/providers"
)

// secrets are the values that are kept out of what is stored and shown.
type secrets struct {
	mu       sync.Mutex
	values   []string
	redactor *redact.Redactor
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values = append(s.values, values...)
	s.redactor = redact.New(s.values...)
}

// Redactor removes the keys that are known so far. One from the keyring is known once its agent's runner is built.
func (a *App) Redactor() *redact.Redactor {
	a.secrets.mu.Lock()
	defer a.secrets.mu.Unlock()
	return a.secrets.redactor
}

// Redact is Redactor().String.
func (a *App) Redact(text string) string { return a.Redactor().String(text) }

func (a *App) keyVariables() []string {
	variables := providers.KeyVariables()
	if unnamed, err := a.Config.Default(); err == nil {
		variables = append(variables, unnamed.APIKeyEnv)
	}
	for _, agent := range a.Config.Agents {
		variables = append(variables, agent.APIKeyEnv)
	}
	for _, provider := range a.Config.Providers {
		variables = append(variables, provider.APIKeyEnv)
	}
	return variables
}

func (a *App) configuredSecrets() (values []string) {
	values = a.busSecrets()
	for _, variable := range a.keyVariables() {
		values = append(values, strings.TrimSpace(os.Getenv(variable)))
		for _, agent := range a.Config.Agents {
			values = append(values, agent.Env[variable])
		}
	}
	for _, server := range a.Config.MCPServers {
		for _, pairs := range []map[string]string{server.Env, server.Headers} {
			for name, value := range pairs {
				if namesASecret(name) && !strings.Contains(value, "${") {
					values = append(values, strings.TrimPrefix(value, "Bearer "))
				}
			}
		}
	}
	return values
}

func namesASecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "authorization"}, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(name), word)
	})
}

// withoutKeys is env as a model's commands get it.
func (a *App) withoutKeys(env []string) []string {
	variables := a.keyVariables()
	return slices.DeleteFunc(withoutBusCredentials(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(variables, name)
	})
}
