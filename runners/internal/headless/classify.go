package headless

import (
	"net/http"
	"regexp"

	"github.com/rota-agents/rota/runners"
)

// Quota comes first, because providers report it with the statuses of other failures.
// The patterns are compiled on use, to keep that cost out of every start of the program.
var wordings = []struct {
	kind  runners.FailureKind
	words string
}{
	{
		kind: runners.FailQuota,
		words: `quota exceeded|insufficient_quota|current quota|credit balance|out of (credits|extra usage)|` +
			`spend (cap|limit)|usage limit reached|(hit|reached) your (daily|weekly|monthly) [\w -]*limit`,
	},
	{
		kind:  runners.FailRateLimit,
		words: `(hit|reached) your [\w' -]*\b(rate|per[ -](second|minute)|concurren\w+( requests?)?)[ -]?limit`,
	},
	{kind: runners.FailQuota, words: `(hit|reached) your [\w' -]*limit`},
	{
		kind:  runners.FailAuth,
		words: `not logged in|(sign|log) in again|run /login|(invalid|incorrect) api key|missing environment variable`,
	},
	{kind: runners.FailRateLimit, words: `rate limit|overloaded|at capacity|high demand`},
	{
		kind: runners.FailInvalid,
		words: `model \S+ (does not exist|is not supported)|model_not_found|context window|prompt is too long|` +
			`error loading config|error: (unknown option|unexpected argument|invalid value)`,
	},
}

// Classify judges a CLI's error by its words, and else by the HTTP status, which may be zero.
// It is for errors only: a model's text may hold any of these words.
func Classify(status int, message string) runners.FailureKind {
	for _, w := range wordings {
		if regexp.MustCompile("(?i)" + w.words).MatchString(message) {
			return w.kind
		}
	}
	const overloaded = 529
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return runners.FailAuth
	case http.StatusPaymentRequired:
		return runners.FailQuota
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, overloaded:
		return runners.FailRateLimit
	case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge:
		return runners.FailInvalid
	}
	return runners.FailCrash
}
