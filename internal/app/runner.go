package app

import (
	"fmt"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/claude"
	"github.com/rota-agents/rota/runners/codex"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/script"
)

// newRunner reports a missing program or key at once, without starting anything.
func (a *App) newRunner(agent config.Agent) (runners.Runner, error) {
	env := a.environment(agent.Env)
	cli := claude.Options{
		Command: agent.Command, Dir: a.Root, Env: env, Model: agent.Model, Effort: agent.Effort,
		Approval: agent.Approval, Allow: agent.Allow, IdleTimeout: agent.IdleTimeout,
	}
	switch agent.Runner {
	case config.RunnerClaude:
		return claude.New(cli)
	case config.RunnerCodex:
		return codex.New(codex.Options(cli))
	case config.RunnerScript:
		return script.New(script.Options{Command: agent.Command, Dir: a.Root, Env: env, Model: agent.Model})
	case config.RunnerNative:
		route, err := providers.Resolve(providers.Choice{
			Provider: agent.Provider, Model: agent.Model, BaseURL: agent.BaseURL, KeyVariable: agent.APIKeyEnv,
		}, getenvIn(env))
		if err != nil {
			return nil, err
		}
		return native.New(native.Options{
			Driver: route.Driver(), Model: route.Model, Effort: agent.Effort, IdleTimeout: agent.IdleTimeout,
			MaxSteps: agent.MaxTurns, MaxToolCalls: agent.MaxToolCalls,
		}), nil
	default:
		return nil, fmt.Errorf("this version of rota has no %s runner: use claude, codex, native, script or external", agent.Runner)
	}
}
