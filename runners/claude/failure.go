package claude

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A limit is the state of a subscription's allowance, from the latest rate_limit_event.
type limit struct {
	Status string `json:"status"`
	// Type names the allowance. Mere throttling is also reported as rejected, but without a type.
	Type string `json:"rateLimitType"`
	// OnCredits is set while usage credits pay for what the allowance no longer does.
	OnCredits       bool   `json:"isUsingOverage"`
	NoCreditsReason string `json:"overageDisabledReason"`
	// These are Unix times, or zero.
	ResetsAt       int64 `json:"resetsAt"`
	CreditsResetAt int64 `json:"overageResetsAt"`
}

func (l limit) isUsedUp() bool { return l.Status == "rejected" && l.Type != "" && !l.OnCredits }

// reset is when the allowance or the credits return, whichever is first. It is zero if neither is known to.
func (l limit) reset() time.Time {
	first := min(cmp.Or(l.ResetsAt, l.CreditsResetAt), cmp.Or(l.CreditsResetAt, l.ResetsAt))
	if first <= 0 || l.Status != "rejected" {
		return time.Time{}
	}
	return time.Unix(first, 0)
}

func (p *parser) retrying(r *headless.Report, e *event) {
	cause := cmp.Or(strings.ReplaceAll(e.Error, "_", " "), "unknown") + " from the API"
	kind := p.classify(e.Error, e.RetryStatus, "")
	if e.RetryStatus != 0 {
		cause += fmt.Sprintf(" (status %d)", e.RetryStatus)
	} else if kind == runners.FailCrash {
		// Claude Code has no name for a lost connection or a broken stream until it gives up.
		kind = runners.FailOutage
		cause = "no whole answer from the API"
	}
	if kind == runners.FailRateLimit {
		r.RetryAt(time.Now().Add(time.Duration(e.RetryDelay) * time.Millisecond))
	} else {
		r.RetryAt(p.limit.reset())
	}
	r.Retrying(kind, cause)
}

// fail reports the result with which Claude Code has given up.
func (p *parser) fail(r *headless.Report, end result, cause string) {
	var kind runners.FailureKind
	switch {
	case end.StopReason == "refusal":
		kind = runners.FailRefusal
	case end.APIError == "usage_limit_reached":
		kind = runners.FailQuota
	case end.APIError == "connection_failed", end.APIError == "unexpected_response":
		kind = runners.FailOutage
	default:
		kind = p.classify(p.apiError, end.Status, end.APIErrorType+": "+cause)
	}
	if kind == runners.FailQuota && p.limit.NoCreditsReason != "" {
		cause += " (usage credits: " + strings.ReplaceAll(p.limit.NoCreditsReason, "_", " ") + ")"
	}
	r.RetryAt(p.limit.reset())
	r.Fail(kind, cause)
}

// classify goes by Claude Code's name for an error. A rate_limit may still be a used-up
// allowance, and behind a gateway only the words tell.
func (p *parser) classify(name string, status int, cause string) runners.FailureKind {
	kind := headless.Classify(status, cause)
	switch name {
	case "authentication_failed", "oauth_org_not_allowed", "cloud_credential_error":
		return runners.FailAuth
	case "billing_error":
		return runners.FailQuota
	case "rate_limit":
		if p.limit.isUsedUp() || kind == runners.FailQuota {
			return runners.FailQuota
		}
		return runners.FailRateLimit
	case "overloaded", "server_error":
		return runners.FailOutage
	case "model_not_found", "max_output_tokens":
		return runners.FailInvalid
	case "invalid_request":
		if kind == runners.FailCrash {
			return runners.FailInvalid
		}
	}
	return kind
}
