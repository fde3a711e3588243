package providers

import (
	"testing"

	"github.com/rota-agents/rota/internal/providers/prices"
	"github.com/rota-agents/rota/runners/native"
)

func TestOnlyLocalServersAreAskedForTheirWindows(t *testing.T) {
	c := Catalog{
		Providers: map[string]Settings{"box": {BaseURL: "https://box.example/v1"}, "vllm": {RequestsPerMinute: 60}},
		Models:    map[string]prices.Model{"mine": {ContextWindow: 5000}},
	}
	type outcome struct{ asked, assumed bool }
	for choice, want := range map[Choice]outcome{
		{Model: "gpt-oss:120b-cloud"}:                           {asked: true, assumed: true},
		{Provider: "lmstudio"}:                                  {asked: true, assumed: true},
		{Model: "vllm/mine"}:                                    {asked: true},
		{Model: "other", BaseURL: own}:                          {asked: true, assumed: true},
		{Model: "other", BaseURL: own, Provider: anthropicName}: {asked: true, assumed: true},
		{Model: "other", BaseURL: "http://gpu.example:11434"}:   {asked: true, assumed: true},
		{Model: "claude-x", BaseURL: own}:                       {},
		{Model: "box/other"}:                                    {},
		{Provider: openRouterName}:                              {},
		{Provider: openAIName}:                                  {},
	} {
		r, err := c.Look(choice)
		_, asked := r.Driver().(native.WindowReporter)
		if got := (outcome{asked: asked, assumed: r.WindowIsAssumed()}); err != nil || got != want {
			t.Errorf("%+v: got %+v and %v, want %+v", choice, got, err, want)
		}
	}
}
