package acp

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// longestThrottle is the wait beyond which a rate limit is a used-up allowance. Gemini CLI draws the same line.
const longestThrottle = 5 * time.Minute

// A callFailure is a model call that failed.
type callFailure struct {
	kind  runners.FailureKind
	cause string
	// retryAt is zero unless the provider has said when to try again.
	at, retryAt time.Time
	// shown is true once the user has been told that the CLI tries again.
	shown bool
}

// A problem is a provider's error object.
type problem struct {
	Message string `json:"message"`
	// Code is Google's and OpenRouter's copy of the status, which alone tells it within a stream.
	Code int `json:"code"`
	// ResetsAt is in Unix time, and comes from a ChatGPT plan.
	ResetsAt int64 `json:"resets_at"`
	// Details are Google's ErrorInfo and RetryInfo.
	Details []struct {
		Reason     string `json:"reason"`
		RetryDelay string `json:"retryDelay"`
		Metadata   struct {
			ResetsAt string `json:"quotaResetTimeStamp"`
		} `json:"metadata"`
	} `json:"details"`
}

// failure returns nil for a call that succeeded, or that the CLI gave up.
func (m modelCall) failure(r response, now time.Time) *callFailure {
	var p problem
	headless.Decode(r.problem, &p)
	f := &callFailure{at: now, retryAt: m.retryAt(p, now)}
	switch {
	case m.Status >= http.StatusBadRequest:
		f.kind = headless.Classify(m.Status, cmp.Or(string(r.problem), m.Body))
		f.cause = fmt.Sprintf("%d %s", m.Status, cmp.Or(p.Message, m.explanation(), http.StatusText(m.Status)))
	case r.problem != nil:
		f.kind = headless.Classify(p.Code, string(r.problem))
		headless.Decode(r.problem, &f.cause) // Some servers give the error as a string.
		f.cause = cmp.Or(f.cause, p.Message, "the model's answer ended with an error")
		if f.kind == runners.FailCrash {
			f.kind = runners.FailOutage
		}
	case m.Error != "" && r.finish == "":
		f.kind = runners.FailOutage
		f.cause = "the connection to the model failed: " + m.Error
	default:
		return nil
	}
	f.refine(p)
	return f
}

// explanation finds the message in an error of another shape. The rest of such a body may repeat the request.
func (m modelCall) explanation() string {
	var body struct{ Error, Message, Detail string }
	if !headless.Decode([]byte(m.Body), &body) && strings.HasPrefix(m.Headers.ContentType, "text/plain") {
		line, _, _ := strings.Cut(strings.TrimSpace(m.Body), "\n")
		return line
	}
	return cmp.Or(body.Message, body.Error, body.Detail)
}

// refine tells a quota from throttling by Google's reason, and by the length of the wait.
func (f *callFailure) refine(p problem) {
	isBrief := !f.retryAt.IsZero() && f.retryAt.Sub(f.at) <= longestThrottle
	for _, detail := range p.Details {
		switch detail.Reason {
		case "MODEL_CAPACITY_EXHAUSTED", "MODEL_CAPACITY_EXCEEDED":
			f.kind = runners.FailOutage
		case "RATE_LIMIT_EXCEEDED":
			f.kind = runners.FailRateLimit
		case "QUOTA_EXHAUSTED", "INSUFFICIENT_G1_CREDITS_BALANCE":
			f.kind = runners.FailQuota
			if isBrief {
				f.kind = runners.FailRateLimit
			}
		}
	}
	switch {
	case f.kind == runners.FailRateLimit && !f.retryAt.IsZero() && !isBrief:
		f.kind = runners.FailQuota
	case f.kind == runners.FailQuota && isBrief && len(p.Details) > 0:
		// Google also states a wait of seconds for a quota that lasts for the day.
		f.retryAt = time.Time{}
	}
}

func (m modelCall) retryAt(p problem, now time.Time) time.Time {
	if p.ResetsAt > 0 {
		return time.Unix(p.ResetsAt, 0)
	}
	waits := []string{m.Headers.RetryAfterMillis + "ms", m.Headers.RetryAfter + "s"}
	for _, detail := range p.Details {
		if at, err := time.Parse(time.RFC3339, detail.Metadata.ResetsAt); err == nil {
			return at
		}
		waits = append(waits, detail.RetryDelay)
	}
	for _, text := range waits {
		if wait, err := time.ParseDuration(text); err == nil && wait > 0 {
			return now.Add(wait)
		}
	}
	at, _ := http.ParseTime(m.Headers.RetryAfter) // It is zero for anything but a date.
	return at
}
