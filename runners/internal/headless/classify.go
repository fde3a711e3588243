package headless

import (
	"net/http"
	"regexp"

	"github.com/rota-agents/rota/runners"
)

// A sign is a pattern in an error's text, and the failure that it stands for.
// Patterns are compiled on use, to keep that cost out of every start of the program.
type sign struct {
	kind    runners.FailureKind
	pattern string
}

// codes are the providers' own names for errors, which CLIs pass on in their text.
// They say more than a status, and gateways keep them when they change the status.
var codes = []sign{
	{kind: runners.FailQuota, pattern: `insufficient_quota|usage_limit_reached|usage_not_included|billing_hard_limit_reached|exceeded_current_quota_error`},
	{kind: runners.FailRefusal, pattern: `\b(content_filter|content_policy_violation|(bio|cyber)_policy|misalignment_policy_violation)\b`},
	{kind: runners.FailAuth, pattern: `invalid_api_key|api_key_invalid`},
	{kind: runners.FailAuth, pattern: `Qwen OAuth free tier [\w ]*discontinued|no longer supported for\s+Gemini Code Assist`},
	{kind: runners.FailInvalid, pattern: `model_not_found|context_length_exceeded|exceed_context_size_error`},
	{kind: runners.FailOutage, pattern: `overloaded_error|server_is_overloaded`},
}

// limits tell a used-up allowance from throttling. Providers report both with the statuses of other failures.
var limits = []sign{
	{kind: runners.FailQuota, pattern: `quota\w*"?: *"?\w*PerDay`},
	{kind: runners.FailRateLimit, pattern: `quota\w*"?: *"?\w*PerMinute|quota exceeded for [^.]*per minute`},
	{
		kind: runners.FailQuota,
		pattern: `quota exceeded|current quota|credit balance|insufficient (balance|credits)|out of (credits|usage credits|extra usage)|` +
			`used all available credits|spend(ing)? (cap|limit)|usage limit reached|(hit|reached) your (daily|weekly|monthly) [\w -]*limit`,
	},
	{
		kind:    runners.FailRateLimit,
		pattern: `(hit|reached) your [\w' -]*\b(rate|per[ -](second|minute)|concurren\w+( requests?)?)[ -]?limit`,
	},
	{kind: runners.FailQuota, pattern: `(hit|reached) your [\w' -]*limit`},
}

// rejections may come with any status that blames the request.
var rejections = []sign{
	{
		kind:    runners.FailAuth,
		pattern: `not logged in|(sign|log) in again|run /login|(invalid|incorrect) api key|api key not valid|missing environment variable`,
	},
	{kind: runners.FailRefusal, pattern: `content (management|filtering) policy|violat\w+ [\w ]*usage (polic|guidelines)`},
}

// lastResorts count only where the status says nothing.
var lastResorts = []sign{
	{kind: runners.FailRateLimit, pattern: `rate[ _]limit|too many requests`},
	{
		kind: runners.FailInvalid,
		pattern: `model \S+ (does not exist|is not supported)|context window|prompt is too long|` +
			`error loading config|error: (unknown option|unexpected argument|invalid value)`,
	},
	{
		kind: runners.FailOutage,
		pattern: `overloaded|at capacity|high demand|service unavailable|bad gateway|gateway time-?out|internal server error|` +
			`connection (error|refused|reset|closed)|(unable to|cannot) connect|socket hang up|fetch failed|error sending request|` +
			`request timed out|stream (disconnected|closed)|\b(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH)\b`,
	},
}

// Classify judges a CLI's error by the provider's code in its text, then by the HTTP status, which may be zero,
// and by its words only where the status leaves a doubt. It is for errors only: a model's text may hold any of these words.
func Classify(status int, message string) runners.FailureKind {
	if kind := firstSign(message, codes); kind != "" {
		return kind
	}
	usual, doubts := meaningOf(status)
	for _, signs := range doubts {
		if kind := firstSign(message, signs); kind != "" {
			return kind
		}
	}
	return usual
}

// meaningOf returns the failure that a status usually stands for, and the signs that overrule it.
func meaningOf(status int) (runners.FailureKind, [][]sign) {
	switch {
	case status == http.StatusUnauthorized:
		return runners.FailAuth, nil
	case status == http.StatusPaymentRequired:
		return runners.FailQuota, nil
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return runners.FailOutage, nil
	case status == http.StatusTooManyRequests:
		return runners.FailRateLimit, [][]sign{limits}
	case status == http.StatusForbidden:
		return runners.FailAuth, [][]sign{limits, rejections}
	case status == http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusRequestEntityTooLarge,
		status == http.StatusUnprocessableEntity:
		return runners.FailInvalid, [][]sign{limits, rejections}
	}
	return runners.FailCrash, [][]sign{limits, rejections, lastResorts}
}

func firstSign(message string, signs []sign) runners.FailureKind {
	for _, s := range signs {
		if regexp.MustCompile("(?i)" + s.pattern).MatchString(message) {
			return s.kind
		}
	}
	return ""
}
