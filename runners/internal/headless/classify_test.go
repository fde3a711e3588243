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
