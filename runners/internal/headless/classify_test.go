package headless

import (
	"testing"

	"github.com/rota-agents/rota/runners"
)

func TestALimitThatSoonLiftsIsNoQuota(t *testing.T) {
	for message, want := range map[string]runners.FailureKind{
		"You've hit your rate limit":                       runners.FailRateLimit,
		"You have reached your organization's Rate-Limit.": runners.FailRateLimit,
		"You hit your tokens per minute limit":             runners.FailRateLimit,
		"You reached your concurrent requests limit":       runners.FailRateLimit,
		"You've hit your limit":                            runners.FailQuota,
		"You've hit your corporate limit":                  runners.FailQuota,
		"You've hit your weekly rate limit":                runners.FailQuota,
		"Rate limit: you've hit your session limit":        runners.FailQuota,
		"You hit your rate limit (insufficient_quota)":     runners.FailQuota,
	} {
		if got := Classify(0, message); got != want {
			t.Errorf("%q is taken for %s", message, got)
		}
	}
}

func TestCodesGoBeforeTheStatusAndTheStatusBeforeWords(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		want    runners.FailureKind
	}{
		{429, `{"type":"usage_not_included"}`, runners.FailQuota},
		{500, `{"code":"bio_policy"}`, runners.FailRefusal},
		{500, `upstream: context_length_exceeded`, runners.FailInvalid},
		{429, `{"type":"engine_overloaded_error"}`, runners.FailOutage},
		{400, `"reason": "API_KEY_INVALID"`, runners.FailAuth},

		{401, "Rate limit for logins", runners.FailAuth},
		{402, "Log in again to pay", runners.FailQuota},
		{503, "The service for usage limit reached no database", runners.FailOutage},
		{529, "", runners.FailOutage},
		{408, "", runners.FailOutage},
		{429, "Log in again for a higher rate", runners.FailRateLimit},
		{400, "The tool `rate limit` is overloaded", runners.FailInvalid},

		{429, `You exceeded your current quota. "quotaId": "GenerateRequestsPerMinutePerProject"`, runners.FailRateLimit},
		{429, `"quotaId": "GenerateRequestsPerMinute" "quotaId": "GenerateRequestsPerDayPerProject"`, runners.FailQuota},
		{403, "Your team has either used all available credits or reached its monthly spending limit", runners.FailQuota},
		{403, "Content violates usage guidelines", runners.FailRefusal},
		{403, "", runners.FailAuth},
		{400, "Your credit balance is too low", runners.FailQuota},
		{400, "Incorrect API key provided", runners.FailAuth},

		{0, "stream disconnected before completion", runners.FailOutage},
		{0, "connect ECONNREFUSED 127.0.0.1:1", runners.FailOutage},
		{0, "Overloaded", runners.FailOutage},
		{0, "Segmentation fault", runners.FailCrash},
	} {
		if got := Classify(c.status, c.message); got != c.want {
			t.Errorf("%d %q is taken for %s", c.status, c.message, got)
		}
	}
}

func TestALoginThatItsVendorHasEndedIsAFailureToLogIn(t *testing.T) {
	for message, status := range map[string]int{
		"Qwen OAuth free tier has been discontinued as of 2026-04-15.":                                   429,
		"IneligibleTierError: This client is no longer supported for Gemini Code Assist for individuals": 0,
	} {
		if kind := Classify(status, message); kind != runners.FailAuth {
			t.Errorf("%q is %s", message, kind)
		}
	}
}
