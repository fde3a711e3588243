package grok

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/runners/internal/settingsfile"
)

// CheckLogin says whether Grok has the means to call a model. It is exported for rota's own packages only.
// Grok is not asked, because the one command that tells, `grok models`, is there to fetch a list from xAI.
func (r *Runner) CheckLogin() login.Status {
	var saved map[string]struct{}
	err := settingsfile.JSON(filepath.Join(r.own.home, "auth.json"), &saved)
	switch {
	case len(saved) > 0 || r.program.HasAny("XAI_API_KEY", "GROK_CODE_XAI_API_KEY"):
		return login.Status{State: login.Present}
	case err != nil || r.own.home == "" || r.own.mayHaveOtherLogin():
		return login.Status{}
	}
	return r.program.FoundNoLogin()
}

// mayHaveOtherLogin looks for any hint of a company's sign-in, a helper for tokens, or a model with its own server or key.
func (s *settings) mayHaveOtherLogin() bool {
	variable := regexp.MustCompile(`^GROK_\w*(AUTH|OIDC|KEY|CONFIG|URL)\w*=.`)
	if slices.ContainsFunc(s.program.Env, variable.MatchString) {
		return true
	}
	setting := regexp.MustCompile(`(?i)auth|oidc|_key|_url|headers`)
	for _, dir := range []string{systemDir, s.home} {
		for _, name := range []string{"config.toml", "managed_config.toml", "requirements.toml"} {
			text, err := bounded.ReadFile(filepath.Join(dir, name), bounded.Small)
			if setting.Match(text) || (err != nil && !paths.IsAbsent(err)) {
				return true
			}
		}
	}
	return false
}
