package claude

import (
	"encoding/json"
	"slices"
	"strings"

	logins "github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/vendors/claudesettings"
)

// CheckLogin says whether Claude Code has the means to call a model. It is exported for rota's own packages only.
func (r *Runner) CheckLogin() logins.Status {
	if r.showsLogin() {
		return logins.Status{State: logins.Present}
	}
	if r.hasAny("ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_UNIX_SOCKET") {
		return logins.Status{} // A gateway may need nothing that Claude Code counts as a login.
	}
	args := []string{"auth", "status", "--json"}
	if !r.program.Trusted {
		args = slices.Insert(args, 0, "--setting-sources=user")
	}
	// Without the variable, Claude Code goes to the network even for this.
	said, _ := r.program.AskLogin([]string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, args...)
	var answer struct {
		LoggedIn *bool `json:"loggedIn"`
	}
	switch {
	case json.Unmarshal([]byte(said), &answer) != nil || answer.LoggedIn == nil:
		return logins.Status{}
	case *answer.LoggedIn:
		return logins.Status{State: logins.Present}
	}
	return r.program.LoggedOut()
}

// showsLogin knows the usual ways to log in, which spares most users the start of a process.
func (r *Runner) showsLogin() bool {
	if r.hasAny(keyVariable, "ANTHROPIC_AUTH_TOKEN") || r.places.HasLoginFile() {
		return true
	}
	if slices.ContainsFunc(providerVariables, r.choosesCloud) || slices.ContainsFunc(r.trustedFiles(), hasKeyHelper) {
		return true
	}
	state := r.places.ReadState()
	return r.isLoggedIn(state) || state.ConsoleKey != ""
}

func (r *Runner) hasAny(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return r.getenv(name) != "" })
}

func (r *Runner) choosesCloud(variable string) bool {
	value := r.getenv(variable)
	return strings.HasPrefix(variable, "CLAUDE_CODE_USE_") && (value == "1" || value == "true")
}

func hasKeyHelper(file claudesettings.File) bool { return objectOf(file.Text)["apiKeyHelper"] != nil }
