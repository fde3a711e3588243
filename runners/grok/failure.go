package grok

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const emptyAnswerWords = "empty response from model"

// explain unwraps a result's error, which may hold JSON with the provider's status.
func explain(text string) (cause string, status int) {
	var detailed struct {
		Message string `json:"message"`
		Status  int    `json:"http_status"`
	}
	if detail, ok := strings.CutPrefix(text, "Internal error: "); ok {
		headless.Decode([]byte(detail), &detailed)
	}
	return cmp.Or(detailed.Message, text), detailed.Status
}

// A failedCall is Grok's record of a model call that it tries again, or has given up on.
type failedCall struct {
	SessionUpdate, Type, Reason string
	// ErrorType is set on a retry, and RateLimited on the last failure.
	ErrorType   string `json:"error_type"`
	RateLimited bool   `json:"is_rate_limited"`
}

func (c failedCall) status() int {
	if c.RateLimited || c.ErrorType == "rate_limited" {
		return http.StatusTooManyRequests
	}
	return 0
}

// kind is for a call that Grok tries again, which it does only if the fault may pass.
func (c failedCall) kind() runners.FailureKind {
	if kind := classify(c.status(), c.Reason); kind != runners.FailCrash {
		return kind
	}
	return runners.FailOutage
}

// fail reports the error of a result, once Grok is gone. The result of a 429 lacks the status and the
// provider's code, so they are taken from Grok's record.
func (p *parser) fail(r *headless.Report, resultError string) {
	cause, status := explain(resultError)
	kind := classify(status, cause)
	p.readFailedCalls()
	if last := p.lastFailed; status == 0 && (last.RateLimited || strings.HasSuffix(last.Reason, cause)) {
		kind = classify(last.status(), last.Reason)
	}
	r.Fail(kind, cause)
}

// classify looks for the status in the text, if it is not given.
func classify(status int, cause string) runners.FailureKind {
	says := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(cause) }
	switch {
	case says(`Not signed in`):
		return runners.FailAuth
	case says(`subscription:free-usage-exhausted`):
		return runners.FailQuota
	case says(`unknown model id|unknown effort level|truncated by max_tokens`):
		return runners.FailInvalid
	case says(`reqwest error stream|No response from model for|inference idle timeout`):
		return runners.FailOutage
	}
	if match := regexp.MustCompile(`(?:\(|status )([45]\d\d)\b`).FindStringSubmatch(cause); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1])
	}
	return headless.Classify(status, cause)
}
