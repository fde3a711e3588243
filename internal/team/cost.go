package team

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/providers"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/internal/vendors"
	"github.com/rota-agents/rota/runners"
)

func choiceOf(agent config.Agent, model string) providers.Choice {
	return providers.Choice{Provider: agent.Provider, Model: model, BaseURL: agent.BaseURL, KeyVariable: agent.APIKeyEnv, ProviderImplied: agent.ProviderImplied}
}

// Pricer returns an agent's [agents.Agent.Price].
func (m *Models) Pricer(agent config.Agent) func(string, runners.Usage) *float64 {
	catalog := sync.OnceValue(func() *providers.Catalog { return m.Catalog(agent.Env) })
	return func(model string, used runners.Usage) *float64 {
		switch {
		case agent.Free:
			return new(0.0)
		case agent.Runner != config.RunnerNative:
			return catalog().ListCost(cmp.Or(model, agent.Model), used)
		case used.OutputTokens > 0:
			// The driver has already priced real responses, where a price is known. Only estimates of input are priced here.
			return nil
		}
		route, _ := catalog().Look(choiceOf(agent, agent.Model))
		return route.Cost(used)
	}
}

// PriceGuesser returns an agent's [agents.Agent.GuessPrice]. A CLI chooses its own model, which may be newer than
// the table, and the limit must hold for that too.
func (m *Models) PriceGuesser(agent config.Agent) func(string, runners.Usage) *float64 {
	vendor := vendors.Named(agent.Runner)
	if vendor.Install == "" {
		return nil
	}
	catalog := m.Catalog(agent.Env)
	return func(model string, used runners.Usage) *float64 {
		model = cmp.Or(model, agent.Model)
		guess := catalog.CostLike(model, used)
		if vendor.ReportsCost && used.AwaitingCost > 0 {
			// The CLI's own figure replaces this, at the end of the turn or earlier.
			return cmp.Or(guess, prices.Like(vendor.PricedLike, model).Cost(used), new(0.0))
		}
		if model == "" || used.CostUSD != nil || used.OutputTokens == 0 {
			return guess
		}
		if guess == nil {
			m.Settings.WarnOnce(noPrice(model))
		} else {
			m.Settings.WarnOnce("the limit on cost counts the price of the dearest similar model, because " + noPrice(model))
		}
		return guess
	}
}

func noPrice(model string) string {
	return fmt.Sprintf("the price of %s is not known: give it in dollars per million tokens, "+
		"by setting models.%[1]s to {input: 2.5, output: 10} or the like, or limit the tokens instead", model)
}

// unpriced says why an agent's cost cannot be known and how to mend that, or is empty if it can.
func (m *Models) unpriced(agent config.Agent) string {
	catalog := m.Catalog(agent.Env)
	vendor := vendors.Named(agent.Runner)
	switch {
	case agent.Free, agent.Runner == config.RunnerExternal, vendor.ReportsCost:
	case !vendor.ReportsTokens:
		return fmt.Sprintf("the usage of the %s runner is not known: if it costs nothing, add `free: true` beside its `runner` in the settings, or else limit the rounds and the time", agent.Runner)
	case agent.Runner == config.RunnerNative:
		for _, model := range slices.Compact([]string{agent.Model, cmp.Or(agent.SummarizerModel, agent.Model)}) {
			// A model that cannot be reached at all is reported when its runner is built.
			if route, err := catalog.Look(choiceOf(agent, model)); err == nil && !route.CostIsKnown() {
				return noPrice(route.Model)
			}
		}
	case agent.Model != "" && cmp.Or(catalog.ListCost(agent.Model, runners.Usage{}), catalog.CostLike(agent.Model, runners.Usage{})) == nil:
		return noPrice(agent.Model)
	}
	return ""
}
