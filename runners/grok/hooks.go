package grok

import (
	"context"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

type hooks struct{ SessionStart, PreToolUse []hookGroup }

type hookGroup struct {
	Hooks []hook `json:"hooks"`
}

type hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
}

// gateHooks run as well as the user's own.
func gateHooks(gate *hookgate.Gate) *hooks {
	only := func(command string) []hookGroup {
		return []hookGroup{{Hooks: []hook{{Type: "command", Command: command, Timeout: hookgate.Timeout}}}}
	}
	return &hooks{SessionStart: only(gate.StartHook()), PreToolUse: only(gate.CallHook())}
}

const noHooks = "its hooks are turned off, so it can run only in full_auto with the sandbox off"

// An inspection is what `grok inspect --json` prints.
type inspection struct {
	Version     string `json:"grokVersion"`
	Permissions struct {
		Enforced []struct {
			Setting, Source string
			Enabled         bool
		}
	}
}

// inspect returns Grok's version, which its output in a turn lacks. If the turn needs the hooks, it checks that they run.
func inspect(ctx context.Context, p *headless.Program) (version string, err error) {
	if !isGuarded(p) && p.OnVersion == nil {
		return "", nil
	}
	out, err := p.Query(ctx, "inspect", "--json")
	var found inspection
	understood := headless.Decode(out, &found)
	switch {
	case !isGuarded(p):
		return found.Version, nil
	case err != nil:
		return "", err
	case !understood:
		return "", runners.Failf(runners.FailPermission, "grok: `grok inspect --json` does not say whether its hooks run: update Grok, or use full_auto with the sandbox off")
	}
	for _, rule := range found.Permissions.Enforced {
		if rule.Setting == "nonManagedHooks" && !rule.Enabled {
			return "", runners.Failf(runners.FailPermission, "grok: %s: see allow_managed_hooks_only in %s", noHooks, rule.Source)
		}
	}
	return found.Version, nil
}
