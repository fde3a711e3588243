package settings

import (
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/expand"
	"github.com/rota-agents/rota/internal/providers"
)

// headerVariables are those that hold custom headers for model APIs, or a part of one.
func (p *Project) headerVariables() []string {
	variables := providers.HeaderVariables()
	for _, provider := range p.Config.Providers {
		for _, value := range provider.Headers {
			variables = append(variables, expand.Variables(value)...)
		}
	}
	// A header may say who is calling. That is no secret, and commands need these variables.
	return slices.DeleteFunc(variables, func(name string) bool { return slices.Contains([]string{"USER", "LOGNAME", "HOSTNAME"}, name) })
}

// headerSecrets are the values of all custom headers for model APIs, whichever agent will send them.
func (p *Project) headerSecrets() (values []string) {
	for _, provider := range p.Config.Providers {
		for name, value := range provider.Headers {
			values = append(values, secretsIn(http.Header{name: {value}})...)
		}
	}
	for _, variable := range providers.HeaderVariables() {
		values = append(values, secretsIn(providers.ParseHeaders(os.Getenv(variable)))...)
		for _, agent := range p.Config.Agents {
			values = append(values, secretsIn(providers.ParseHeaders(agent.Env[variable]))...)
		}
	}
	return values
}

// secretsIn spares a plain word such as "production", which a model must still be able to read in the project's files.
// A value with a reference is spared too, since its secret is in the variable.
func secretsIn(header http.Header) (secrets []string) {
	for name, values := range header {
		value := strings.TrimPrefix(strings.TrimPrefix(values[0], "Bearer "), "Basic ")
		isSecret := namesASecret(name) || !isPlainWord(value)
		if isSecret && len(expand.Variables(value)) == 0 {
			secrets = append(secrets, value)
		}
	}
	return secrets
}
