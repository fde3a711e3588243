package providers

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A received request has its body in text.
type received struct {
	*http.Request
	text string
}

// denyAll starts a server that turns every request down, and quotes its headers as careless gateways do.
func denyAll(t *testing.T) (url string, requests <-chan received) {
	all := make(chan received, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		all <- received{Request: r.Clone(t.Context()), text: string(body)}
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, r.Header.Get("Authorization")+" "+r.Header.Get("X-Pass")+" "+r.Header.Get("X-Amz-Security-Token"))
	}))
	t.Cleanup(server.Close)
	return server.URL, all
}

func TestAGatewaysTokenGoesOnlyToItsGateway(t *testing.T) {
	const (
		token, key = "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
		beside     = "ANTHROPIC_BASE_URL=" + own
		other      = "http://127.0.0.1:8"
	)
	tests := []struct {
		Choice
		env  []string
		want string
	}{
		{Choice{}, []string{token, beside}, token},
		{Choice{}, []string{token, key, beside}, token},
		{Choice{}, []string{token, "ANTHROPIC_BASE_URL=https://api.z.ai/api/anthropic"}, token},
		{Choice{Provider: "anthropic", BaseURL: other}, []string{token}, token},
		{Choice{Provider: "anthropic", BaseURL: other}, []string{token, key}, key},
		{Choice{Provider: "anthropic", BaseURL: other}, []string{token, beside}, ""},
		{Choice{Model: "sonnet", BaseURL: other}, []string{token}, ""},
		{Choice{Model: "sonnet"}, []string{token}, ""},
		{Choice{Model: "sonnet", KeyVariable: token}, []string{token}, token},
	}
	for _, test := range tests {
		c := Catalog{Getenv: environment(test.env...)}
		if r, _ := c.Resolve(test.Choice); r.Key() != test.want {
			t.Errorf("%+v: got %q", test, r.Key())
		}
	}
}

func TestHeadersGoOnlyWhereTheKeyDoes(t *testing.T) {
	const variable, other = "OPENAI_CUSTOM_HEADERS=X-From: variable", "http://127.0.0.1:8/v1"
	from := func(name string) map[string]string { return map[string]string{"x-from": name} }
	tests := []struct {
		Choice
		env  []string
		want string
	}{
		{Choice{Model: "gpt-5.5"}, nil, "openai"},
		{Choice{Model: "gpt-5.5"}, []string{variable}, "variable"},
		{Choice{Model: "gpt-6-sol"}, []string{variable, "OPENAI_BASE_URL=" + own}, "variable"},
		{Choice{Provider: "openai", BaseURL: other}, []string{variable}, "variable"},
		{Choice{Provider: "openai", BaseURL: other}, []string{variable, "OPENAI_BASE_URL=" + own}, "openai"},
		{Choice{Provider: "openai", BaseURL: router}, []string{variable}, "openrouter"},
		{Choice{Model: "gpt-5.5", BaseURL: other}, []string{variable}, ""},
		{Choice{Model: "gpt-6-sol", BaseURL: other, KeyVariable: "MINE"}, []string{variable, "MINE"}, ""},
		{Choice{Provider: "compatible", BaseURL: other}, []string{variable}, ""},
		{Choice{Model: "sonnet"}, []string{variable}, ""},
		{Choice{Provider: "box"}, []string{variable}, "box"},
		{Choice{Provider: "box", BaseURL: other}, nil, ""},
	}
	for _, test := range tests {
		c := Catalog{Getenv: environment(test.env...), Providers: map[string]Settings{
			"openai": {Headers: from("openai")}, "Open-Router": {Headers: from("openrouter")}, "box": {BaseURL: own, Model: "m", Headers: from("box")},
		}}
		if r, _ := c.Resolve(test.Choice); r.header.Get("X-From") != test.want {
			t.Errorf("%+v: got %v", test, r.header)
		}
	}
}

func TestTokensAndHeadersAreSentAndNeverQuoted(t *testing.T) {
	url, requests := denyAll(t)
	for model, authorization := range map[string]string{"sonnet": "Bearer dummy-token", "gpt-5.5": "", "gpt-6-sol": ""} {
		headers := map[string]string{"x-pass": "${PASS}"}
		c := Catalog{
			Getenv: environment("ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url, "ANTHROPIC_AUTH_TOKEN=dummy-token", "PASS=dummy-pass",
				"ANTHROPIC_CUSTOM_HEADERS=X-A: 1\r\nX-B:2:3\n", "OPENAI_CUSTOM_HEADERS=x-a: 1\n\nX-B: 2:3"),
			Providers: map[string]Settings{"anthropic": {Headers: headers}, "openai": {Headers: headers}},
		}
		r, err := c.Resolve(Choice{Model: model})
		if err != nil {
			t.Fatal(err)
		}
		_, err = r.Driver().Stream(t.Context(), request(r.Model))
		if err == nil || strings.Contains(err.Error(), "dummy") {
			t.Errorf("%s: got %v", model, err)
		}
		h := (<-requests).Header
		got := strings.Join([]string{h.Get("Authorization"), h.Get("X-Api-Key"), h.Get("X-Pass"), h.Get("X-A"), h.Get("X-B")}, "|")
		if got != authorization+"||dummy-pass|1|2:3" {
			t.Errorf("%s: sent %s", model, got)
		}
	}
}

func TestFaultyHeadersAreNamed(t *testing.T) {
	c := Catalog{Providers: map[string]Settings{"box": {BaseURL: own, Model: "m", Headers: map[string]string{"x-pass": "${PASS}"}}}}
	if _, err := c.Resolve(Choice{Provider: "box"}); !errors.Is(err, ErrNoKey) || !strings.Contains(err.Error(), "PASS is not set") {
		t.Errorf("got %v", err)
	}
	url, _ := denyAll(t)
	c.Getenv = environment("OPENAI_BASE_URL="+url, "OPENAI_CUSTOM_HEADERS=Bearer dummy: x")
	r, _ := c.Resolve(Choice{Provider: "openai"})
	_, err := r.Driver().Stream(t.Context(), request(r.Model))
	if err == nil || !strings.Contains(err.Error(), "custom header") || strings.Contains(err.Error(), "dummy") {
		t.Errorf("got %v", err)
	}
}

func TestOtherHeadersGiveAnotherFingerprint(t *testing.T) {
	seen := map[string]bool{}
	for _, headers := range []string{"", "X-Pass: one", "X-Pass: two"} {
		c := Catalog{Getenv: environment("OPENAI_API_KEY", "OPENAI_CUSTOM_HEADERS="+headers)}
		r, _ := c.Resolve(Choice{Provider: "openai"})
		seen[r.Fingerprint()] = true
	}
	if len(seen) != 3 {
		t.Errorf("got %v", seen)
	}
}
