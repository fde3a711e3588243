package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	logins "github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/runners/internal/settingsfile"
)

// CheckLogin says whether Codex has the means to call a model. It is exported for rota's own packages only.
func (r *Runner) CheckLogin() logins.Status {
	own, err := readSettings(r.program)
	if err != nil {
		return logins.Status{}
	}
	if provider := cmp.Or(own.projectProvider, own.Name, openAI); provider != openAI {
		return own.checkProviderKey(provider)
	}
	p := r.program
	if p.HasAny("CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN") || own.hasLoginFile() {
		return logins.Status{State: logins.Present}
	}
	hasOtherWay := p.HasAny("OPENAI_BASE_URL", "OPENAI_FEDERATION_RULE_ID", "OPENAI_IDENTITY_TOKEN_FILE", "OPENAI_IDENTITY_TOKEN_SOURCE")
	if hasOtherWay || own.hasUnreadSources() {
		return logins.Status{}
	}
	// Only Codex can look in its keyring. Its answer is about that login alone, whatever the provider.
	_, said := p.AskLogin(nil, "login", "status")
	switch {
	case strings.Contains(said, "Logged in"):
		return logins.Status{State: logins.Present}
	case strings.Contains(said, "Not logged in"):
		return p.FoundNoLogin()
	}
	return logins.Status{}
}

// checkProviderKey knows only of a key in a variable. Any other provider may be local, or a cloud with its own credentials.
func (s *settings) checkProviderKey(provider string) logins.Status {
	var all struct {
		Endpoints map[string]struct {
			KeyVariable string `toml:"env_key"`
		} `toml:"model_providers"`
	}
	_ = convert(s.merged, &all) // Codex reports a value of the wrong kind.
	variable := all.Endpoints[provider].KeyVariable
	switch {
	case variable != "" && s.program.HasAny(variable):
		return logins.Status{State: logins.Present}
	case variable == "" || s.hasUnreadSources():
		return logins.Status{}
	}
	return s.program.Inferred(logins.Status{State: logins.Missing, Problem: "codex has no key for its provider " + provider, Fix: "set " + variable})
}

func (s *settings) hasLoginFile() bool {
	var saved struct {
		Key    string    `json:"OPENAI_API_KEY"`
		Tokens *struct{} `json:"tokens"`
	}
	_ = settingsfile.JSON(filepath.Join(s.home, "auth.json"), &saved) // Codex is asked about a file that cannot be read.
	return saved.Key != "" || saved.Tokens != nil
}

// hasUnreadSources reports whether Codex may take a provider or a key from a place that rota does not read.
func (s *settings) hasUnreadSources() bool {
	for _, path := range []string{
		filepath.Join(s.home, ".env"), filepath.Join(systemDir, "managed_config.toml"), filepath.Join(systemDir, "requirements.toml"),
	} {
		if paths.Exists(path) {
			return true
		}
	}
	return s.merged["profile"] != nil
}
