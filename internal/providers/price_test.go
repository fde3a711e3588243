package providers

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/providers/prices"
)

const noCost = -1

// millionOut costs as many dollars as the price of a model's output.
var millionOut = usage.Usage{OutputTokens: 1_000_000}

func costs(cost *float64, want float64) bool {
	if cost == nil {
		return want == noCost
	}
	return math.Abs(*cost-want) < 1e-9
}

// onNewYearsEve runs a test one second before 2027, so that later changes of price leave its figures right.
func onNewYearsEve(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 12, 31, 23, 59, 59, 0, time.UTC)))
		test(t)
	})
}

func TestAPriceChangesOnARouteThatIsInUse(t *testing.T) {
	onNewYearsEve(t, func(t *testing.T) {
		route, err := new(Catalog).Look(Choice{Model: "gemini-3.8-flash"})
		if err != nil || !costs(route.Cost(millionOut), 3.75) {
			t.Errorf("the old price does not hold to the end of 2026: %v", err)
		}
		time.Sleep(time.Second)
		if !costs(route.Cost(millionOut), 7.5) {
			t.Error("the new price does not hold from the start of 2027")
		}
	})
}

func TestModelsHaveAPriceUnderTheNamesThatCLIsReport(t *testing.T) {
	c := Catalog{
		Providers: map[string]Settings{"box": {BaseURL: own}},
		Models:    map[string]prices.Model{"kimi-code/mine": {Input: new(1.0), Output: new(2.0)}, "claude-fable-5": {Output: new(3.0)}},
	}
	onNewYearsEve(t, func(t *testing.T) {
		for model, want := range map[string]float64{
			"claude-opus-5-6": 20, "claude-opus-5-6[1m]": 20, "claude-fable-5-2": 40, "opus": 20,
			"global.anthropic.claude-opus-5-6": 20, "us.anthropic.claude-opus-5-6": 22, "eu.anthropic.claude-haiku-4-5-20251001-v1:0": 5.5,
			"arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1": 25,
			"claude-haiku-4-5@20251001": 5, "claude-fable-5@default[1m]": 3,

			"gpt-6.3-astra": 40, "gpt-6.2-astra": 40, "gpt-6.2-sol": 10, "gpt-6.1-terra": 5,
			"gemini-3.8-flash": 3.75, "gemini-3.5-flash-lite": 2.5, "gemini-3.1-pro-preview-customtools": 12, "gemini-2.5-pro": 3.75,
			"grok-4.6":    6,
			"coder-model": 7.5, "qwen3.7-max": 7.5, "$runtime|openai|qwen3.7-plus(openai)": 1.6,
			"kimi-k3.1-pro": 10, "kimi-code/k3": 15, "kimi-code/mine": 2,

			"anthropic/claude-sonnet-5-6": 10, "google/gemini-3.8-flash": 3.75, "moonshotai/kimi-k3": 15, "opencode/gpt-6.2-sol": 10,
			"github-copilot/claude-sonnet-5.6": 10, "amazon-bedrock/us.anthropic.claude-sonnet-5-6": 11, "openrouter/x-ai/grok-4.7": 6,

			"": noCost, "auto": noCost, "claude-opus-9": noCost, "kimi-code/kimi-for-coding": noCost, "kimi-k3:cloud": noCost,
			"ollama/gpt-6.2-sol": noCost, "box/gpt-6.2-sol": noCost, "openrouter/z-ai/glm-5.4": noCost, "deepseek-r1": noCost,
		} {
			if !costs(c.ListCost(model, millionOut), want) {
				t.Errorf("%q does not cost %v", model, want)
			}
		}
	})
}

func TestAnUnlistedModelHasAStandInOnlyIfItsMakerIsKnown(t *testing.T) {
	c := Catalog{Providers: map[string]Settings{"box": {BaseURL: own}}}
	for model, relative := range map[string]string{
		"claude-opus-9": "claude-opus-5-6", "us.anthropic.claude-opus-9-v1:0": "claude-opus-5-6", "anthropic/": "claude-fable-5-2",
		"gpt-9-astra": "gpt-6.3-astra", "opencode/gpt-9-sol": "gpt-6.2-sol", "openrouter/openai/gpt-9-sol": "gpt-6.2-sol",
		"gemini-9-flash": "gemini-3.8-flash", "gemini/auto": "gemini-3.1-pro-preview", "grok-9": "grok-4.7", "qwen9-max": "qwen3.7-max",
		"kimi-code/kimi-for-coding": "kimi-k3", "glm-9": "glm-5.4", "deepseek-v9-pro": "deepseek-v4-pro",
	} {
		like := c.CostLike(model, millionOut)
		if like == nil || *like < *c.ListCost(relative, millionOut) || c.ListCost(model, millionOut) != nil {
			t.Errorf("%s must have no price, and a stand-in that is no cheaper than %s", model, relative)
		}
	}
	for _, model := range []string{"", "mystery", "gpt-oss:20b", "ollama/claude-opus-9", "box/gpt-9-sol"} {
		if like := c.CostLike(model, millionOut); like != nil {
			t.Errorf("%q has a stand-in of %v", model, *like)
		}
	}
}

func TestAnUnlistedModelHasItsFamilysWindowButNoPrice(t *testing.T) {
	for model, want := range map[string]int{
		"claude-opus-5-99": 1_000_000, "claude-haiku-4-9": 200_000, "gpt-6.99-sol": 922_000, "gpt-6.99-nova": 922_000,
		"openrouter/anthropic/claude-sonnet-5.9": 1_000_000, "gemini-4-unheard": 1_048_576,
		"gpt-4o-unheard": 128_000, "claude-x": 128_000, "xai/other-9": 128_000,
	} {
		route, err := new(Catalog).Look(Choice{Model: model})
		if err != nil || route.ContextTokens != want || route.Priced || route.Cost(millionOut) != nil {
			t.Errorf("%s: got a window of %d, priced = %t and %v", model, route.ContextTokens, route.Priced, err)
		}
	}
}
