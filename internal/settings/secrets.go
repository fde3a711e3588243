package settings

import (
	"net/url"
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
	// forUser is made when it is first needed.
	forUser *redact.Redactor
}

// Redactor removes the keys that are known so far. One from the keyring is known once its agent's runner is built.
func (p *Project) Redactor() *redact.Redactor {
	p.secrets.mu.Lock()
	defer p.secrets.mu.Unlock()
	return p.secrets.redactor
}

// Secrets returns the values that [Project.Redactor] removes.
func (p *Project) Secrets() []string {
	p.secrets.mu.Lock()
	defer p.secrets.mu.Unlock()
	return slices.Clone(p.secrets.values)
}

// Redact is Redactor().String.
func (p *Project) Redact(text string) string { return p.Redactor().String(text) }

// RedactUser is Redact for the user's own words, from which it removes only real keys.
func (p *Project) RedactUser(text string) string { return p.userRedactor().String(text) }

func (p *Project) userRedactor() *redact.Redactor {
	p.secrets.mu.Lock()
	defer p.secrets.mu.Unlock()
	if p.secrets.forUser == nil {
		// A tool server's password may be a plain word, such as postgres, which the user must be able to write.
		ofServers := p.serverSecrets()
		keys := slices.DeleteFunc(slices.Clone(p.secrets.values), func(value string) bool {
			return isPlainWord(value) && slices.Contains(ofServers, value)
		})
		p.secrets.forUser = redact.NewForKeys(keys...)
	}
	return p.secrets.forUser
}

func isPlainWord(value string) bool {
	return len(value) < 16 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
}

func (p *Project) keyVariables() []string {
	variables := append(providers.KeyVariables(), p.headerVariables()...)
	if unnamed, err := p.Config.Default(); err == nil {
		variables = append(variables, unnamed.APIKeyEnv)
	}
	for _, agent := range p.Config.Agents {
		variables = append(variables, agent.APIKeyEnv)
	}
	for _, provider := range p.Config.Providers {
		variables = append(variables, provider.APIKeyEnv)
	}
	return variables
}

func (p *Project) configuredSecrets() (values []string) {
	values = p.busSecrets()
	for _, variable := range p.keyVariables() {
		values = append(values, strings.TrimSpace(os.Getenv(variable)))
		for _, agent := range p.Config.Agents {
			values = append(values, agent.Env[variable])
		}
	}
	return slices.Concat(values, p.serverSecrets(), p.headerSecrets())
}

func (p *Project) serverSecrets() (values []string) {
	for _, server := range p.Config.MCPServers {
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

// SecretsIn returns what must not leave a secret file such as .env: its whole text, and its passwords and keys.
func SecretsIn(text string) []string {
	values := []string{strings.TrimSpace(text)}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		value = strings.Trim(strings.TrimSpace(value), `"'`)
		if address, err := url.Parse(value); err == nil && address.User != nil {
			password, _ := address.User.Password()
			values = append(values, password)
		} else if namesASecret(strings.TrimSpace(name)) {
			values = append(values, value)
		}
	}
	// A short value or a plain word may be in any file by chance.
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < 8 || isPlainWord(value) })
}

func namesASecret(name string) bool {
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "authorization"}, func(word string) bool {
		return strings.HasSuffix(strings.ToLower(name), word)
	})
}

// WithoutKeys is env as a model's commands get it.
func (p *Project) WithoutKeys(env []string) []string {
	variables := p.keyVariables()
	return slices.DeleteFunc(WithoutBusCredentials(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(variables, name)
	})
}

// AddSecrets keeps these values out of all that is stored and shown from now on.
func (p *Project) AddSecrets(values ...string) {
	p.secrets.mu.Lock()
	defer p.secrets.mu.Unlock()
	p.secrets.values = append(p.secrets.values, values...)
	p.secrets.redactor = redact.New(p.secrets.values...)
	p.secrets.forUser = nil
}
