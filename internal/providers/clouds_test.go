package providers

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
)

// No test here calls a route that has a cloud's own address, since that would look for the user's login.

var cloudAccounts = []string{
	"AWS_REGION=eu-west-1", "ANTHROPIC_VERTEX_PROJECT_ID=shop", "ANTHROPIC_FOUNDRY_RESOURCE=shop", "AZURE_OPENAI_ENDPOINT=https://shop.openai.azure.com/",
}

func TestCloudsAreFoundByTheirUsualVariables(t *testing.T) {
	tests := []struct{ model, env, want string }{
		{"bedrock/opus-4-8", "", "anthropic.claude-opus-4-8 https://bedrock-mantle.eu-west-1.api.aws/anthropic"},
		{"vertex/opus-4-8", "", "claude-opus-4-8 https://aiplatform.googleapis.com/v1/projects/shop/locations/global"},
		{"vertex/opus-4-8", "CLOUD_ML_REGION=eu", "claude-opus-4-8 https://aiplatform.eu.rep.googleapis.com/v1/projects/shop/locations/eu"},
		{"vertex/opus-4-8", "CLOUD_ML_REGION=us-east5", "claude-opus-4-8 https://us-east5-aiplatform.googleapis.com/v1/projects/shop/locations/us-east5"},
		{"foundry/opus-4-8", "", "claude-opus-4-8 https://shop.services.ai.azure.com/anthropic"},
		{"azure/gpt-5.5", "", "gpt-5.5 https://shop.openai.azure.com/openai/v1"},
	}
	for _, test := range tests {
		c := Catalog{Getenv: environment(append([]string{test.env}, cloudAccounts...)...)}
		r, err := c.Resolve(Choice{Model: test.model})
		if got := r.Model + " " + r.BaseURL; got != test.want || err != nil || r.authorize == nil || !r.Priced {
			t.Errorf("%s: got %s and %v, with a login %t and a price %t", test.model, got, err, r.authorize != nil, r.Priced)
		}
		if again, _ := c.Resolve(Choice{Model: r.Name()}); again.Model != r.Model {
			t.Errorf("%s resolves to %s", r, again)
		}
	}
	c := Catalog{Getenv: environment("AWS_REGION=elsewhere.invalid/")}
	if _, err := c.Resolve(Choice{Provider: "bedrock"}); err == nil || !strings.Contains(err.Error(), "set AWS_REGION") {
		t.Errorf("got %v", err)
	}
}

func TestALoginGoesOnlyToItsCloudAndOnlyWithoutAKey(t *testing.T) {
	c := Catalog{Getenv: environment(append([]string{"AWS_BEARER_TOKEN_BEDROCK"}, cloudAccounts...)...)}
	for _, choice := range []Choice{
		{Provider: "bedrock"},
		{Provider: "vertex", BaseURL: own},
		{Provider: "vertex", KeyVariable: "UNSET"},
		{Provider: "azure", BaseURL: "http://shop.openai.azure.com/openai/v1"},
		{Provider: "azure", BaseURL: "https://shop.openai.azure.com.gateway.invalid/openai/v1"},
		{Model: "azure/gpt-5.5", BaseURL: "https://stranger.openai.azure.com/openai/v1"},
	} {
		if r, _ := c.Resolve(choice); r.authorize != nil || r.Model == "" {
			t.Errorf("%+v gets the login, or no route", choice)
		}
	}
}

func TestEachCloudIsCalledInItsOwnWay(t *testing.T) {
	url, requests := denyAll(t)
	tests := []struct{ model, base, path, header, value, inBody string }{
		{"bedrock/opus-4-8", "/anthropic", "/v1/messages", "Authorization", "Bearer KEY", `"model":"anthropic.claude-opus-4-8"`},
		{"foundry/opus-4-8", "/anthropic", "/v1/messages", "X-Api-Key", "KEY", `"model":"claude-opus-4-8"`},
		{"azure/gpt-6-sol", "/openai/v1", "/responses", "Authorization", "Bearer KEY", `"model":"gpt-6-sol"`},
		{"azure/mine", "/openai/v1", "/chat/completions", "Authorization", "Bearer KEY", `"model":"mine"`},
		{
			"vertex/claude-haiku-4-5@20251001", "/v1/projects/p/locations/l", "/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict",
			"Authorization", "Bearer KEY", `"stream":true`,
		},
	}
	c := Catalog{Getenv: environment("KEY")}
	for _, test := range tests {
		r, _ := c.Resolve(Choice{Model: test.model, BaseURL: url + test.base, KeyVariable: "KEY"})
		_, _ = r.Driver().Stream(t.Context(), request(r.Model))
		got := <-requests
		namesModel := strings.Contains(got.text, `"model"`)
		if got.URL.Path != test.base+test.path || got.Header.Get(test.header) != test.value ||
			!strings.Contains(got.text, test.inBody) || namesModel == (r.cloud == vertex) {
			t.Errorf("%s: sent %s to %s with %v", test.model, got.text, got.URL, got.Header)
		}
	}
}

func TestVertexIsToldTheVersionThatTheSDKSpeaks(t *testing.T) {
	url, requests := denyAll(t)
	send := func(provider string) received {
		r, _ := (&Catalog{Getenv: environment("KEY")}).Resolve(Choice{Provider: provider, BaseURL: url, KeyVariable: "KEY"})
		_, _ = r.Driver().Stream(t.Context(), request(r.Model))
		return <-requests
	}
	version := send("anthropic").Header.Get("Anthropic-Version")
	got := send("vertex")
	if version == "" || !strings.Contains(got.text, `"anthropic_version":"`+version+`"`) || got.Header.Get("Anthropic-Version") != "" {
		t.Errorf("the SDK speaks %q, but sent %s with %v", version, got.text, got.Header)
	}
}

func TestALoginAuthorisesEachRequestOrSaysWhyNot(t *testing.T) {
	url, requests := denyAll(t)
	for _, provider := range []string{"bedrock", "azure"} {
		r, _ := new(Catalog).Resolve(Choice{Provider: provider, BaseURL: url})
		r.authorize = func(request *http.Request) error {
			request.Header.Set("Authorization", "Bearer dummy-signed")
			request.Header.Set("X-Amz-Security-Token", "dummy-session")
			return nil
		}
		_, err := r.Driver().Stream(t.Context(), request(r.Model))
		got := (<-requests).Header.Get("Authorization")
		if got != "Bearer dummy-signed" || !strings.Contains(err.Error(), "log in again") || strings.Contains(err.Error(), "dummy") {
			t.Errorf("%s: sent %q and got %v", provider, got, err)
		}
		r.authorize = func(*http.Request) error { return errors.New("run the login") }
		_, err = r.Driver().Stream(t.Context(), request(r.Model))
		if runners.KindOf(err) != runners.FailAuth || !strings.Contains(err.Error(), "run the login") || len(requests) > 0 {
			t.Errorf("%s: got %v", provider, err)
		}
	}
}
