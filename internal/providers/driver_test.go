package providers

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

func request(model string) native.Request {
	return native.Request{
		Model: model, Messages: []runners.Message{{Role: runners.RoleUser, Text: "Go on."}},
		Emit: func(runners.Event) {}, Alive: func() {},
	}
}

func TestRoutesSpeakTheirProtocolAndAddTheCost(t *testing.T) {
	const unknown = -1
	tests := []struct {
		model string
		fault fakemodel.Fault
		api   fakemodel.API
		// millionths of a dollar, for 100 tokens in, half of them cached, and 10 out
		cost float64
	}{
		{"claude-sonnet-4-5", "", fakemodel.Anthropic, 315},
		{"gpt-4o", "", fakemodel.Chat, 287.5},
		{"gpt-6-sol", "", fakemodel.Responses, 210},
		{"vllm/gpt-4o", "", fakemodel.Chat, unknown},
		{"gpt-4o", fakemodel.Unauthorized, fakemodel.Chat, unknown},
		{"gpt-4o", fakemodel.CutStream, fakemodel.Chat, 2*2.5 + 1*10},
	}
	for _, test := range tests {
		server, err := fakemodel.Start(func(fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Text: "Hi", CachedTokens: 50, Fault: test.fault}
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		c := Catalog{Getenv: environment("KEY")}
		r, _ := c.Resolve(Choice{Model: test.model, BaseURL: server.URL(), KeyVariable: "KEY"})
		response, err := r.Driver().Stream(t.Context(), request(r.Model))
		cost := float64(unknown)
		if response.Usage.CostUSD != nil {
			cost = *response.Usage.CostUSD * 1e6
		}
		if got := server.Requests()[0]; got.API != test.api || got.Key != "KEY" || math.Abs(cost-test.cost) > 1e-6 || (err != nil) != (test.fault != "") {
			t.Errorf("%+v: got %s, cost %v and error %v", test, got.API, cost, err)
		}
	}
}

func TestOnlyClaudeAtOpenRouterIsAskedToCache(t *testing.T) {
	server, err := fakemodel.Start(func(r fakemodel.Request) fakemodel.Reply {
		if strings.Contains(string(r.Body), `"cache_control":{"type":"ephemeral"}`) {
			return fakemodel.Reply{Text: "Hi", CachedTokens: 60, CacheWriteTokens: 30}
		}
		return fakemodel.Reply{Text: "Hi"}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	c := Catalog{Getenv: environment("KEY")}
	for model, want := range map[string][2]int64{
		"openrouter/anthropic/claude-sonnet-5": {60, 30}, "openrouter/deepseek/deepseek-v4-flash": {}, "vllm/anthropic/claude-sonnet-5": {},
	} {
		r, _ := c.Resolve(Choice{Model: model, BaseURL: server.URL(), KeyVariable: "KEY"})
		response, err := r.Driver().Stream(t.Context(), request(r.Model))
		if got := [2]int64{response.Usage.CachedTokens, response.Usage.CacheWriteTokens}; err != nil || got != want {
			t.Errorf("%s: read and wrote %d, and got %v", model, got, err)
		}
	}
}

type answering native.Response

func (a answering) Stream(context.Context, native.Request) (native.Response, error) {
	return native.Response(a), nil
}

func TestAStatedCostCountsOnlyInKnownUnits(t *testing.T) {
	stated := answering{Usage: runners.Usage{InputTokens: 1, OutputTokens: 1, CostUSD: new(7.0)}}
	for _, trusted := range []bool{false, true} {
		response, _ := priced{Driver: stated, listing: prices.Listing{}, statesCost: trusted}.Stream(t.Context(), request("m"))
		if kept := response.Usage.CostUSD != nil; kept != trusted {
			t.Errorf("trusted = %t, kept = %t", trusted, kept)
		}
	}
}

func TestTheRateIsSharedAndItsWaitCanBeCancelled(t *testing.T) {
	t.Cleanup(limiters.Clear)
	synctest.Test(t, func(t *testing.T) {
		c := Catalog{Providers: map[string]Settings{"openai": {RequestsPerMinute: 2}}}
		start, signs := time.Now(), 0
		call := func(ctx context.Context, model string) error {
			route, _ := c.Resolve(Choice{Model: model})
			driver, r := route.Driver().(rateLimited), request(model)
			driver.Driver, r.Alive = answering{}, func() { signs++ }
			_, err := driver.Stream(ctx, r)
			return err
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		first, second, third := call(t.Context(), "gpt-4o"), call(brief, "gpt-4o"), call(t.Context(), "gpt-6-sol")
		waited := time.Since(start).Round(time.Second)
		if first != nil || !errors.Is(second, context.DeadlineExceeded) || third != nil || waited != 30*time.Second || signs < 30 {
			t.Errorf("got %v, %v and %v after %s and %d signs of life", first, second, third, waited, signs)
		}
	})
}
