package endpoint

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A problem is what a server said about an error.
type problem struct {
	// status is the HTTP status, or the one that an error within a stream stands for.
	status int
	header http.Header

	message string
	// kind and code are for programs. Servers disagree about which holds what.
	kind, code string
	// window is the size of the context, which llama.cpp gives in a field of its own.
	window int
	// resetsAt is the time to try again, if a field of the body gives one.
	resetsAt time.Time
	// violations are the quotas that Gemini says were exceeded.
	violations []violation
	// flagged is true if OpenRouter's moderation has objected.
	flagged bool
}

type violation struct {
	ID    string      `json:"quotaId"`
	Limit json.Number `json:"quotaValue"`
}

// An errorObject has the fields of every known server's errors.
type errorObject struct {
	Error   json.RawMessage `json:"error"`
	Message string          `json:"message"`
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code"`
	Window  int             `json:"n_ctx"`
	// ResetsAt is in seconds since 1970.
	ResetsAt json.RawMessage `json:"resets_at"`
	// Metadata is OpenRouter's. Raw quotes the provider behind it.
	Metadata struct {
		Raw     string   `json:"raw"`
		Reasons []string `json:"reasons"`
		Headers struct {
			Reset json.RawMessage `json:"X-RateLimit-Reset"`
		} `json:"headers"`
	} `json:"metadata"`
	// Details is an object at Anthropic, and a list at Google.
	Details json.RawMessage `json:"details"`
}

// parseProblem reads an error object, wrapped in "error" or not. Anything else is its own message.
// In each of its decodings a field of another type is skipped, and the rest still help.
func parseProblem(body []byte) problem {
	var text string
	if json.Unmarshal(body, &text) == nil {
		return problem{message: text}
	}
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		return parseProblem(list[0])
	}
	var wire errorObject
	_ = json.Unmarshal(body, &wire)
	if wire.Message == "" && len(wire.Error) > 0 {
		return parseProblem(wire.Error)
	}
	if wire.Metadata.Raw != "" {
		wire.Message += ": " + parseProblem([]byte(wire.Metadata.Raw)).message
	}
	p := problem{
		message:  cmp.Or(wire.Message, string(body)),
		kind:     wire.Type,
		code:     strings.Trim(string(wire.Code), `"`),
		window:   wire.Window,
		resetsAt: cmp.Or(sinceEpoch(string(wire.ResetsAt), time.Second), sinceEpoch(string(wire.Metadata.Headers.Reset), time.Millisecond)),
		flagged:  len(wire.Metadata.Reasons) > 0,
	}
	p.addDetails(wire.Details)
	return p
}

func (p *problem) addDetails(details json.RawMessage) {
	var anthropic struct {
		Code string `json:"error_code"`
	}
	_ = json.Unmarshal(details, &anthropic)
	p.code = cmp.Or(anthropic.Code, p.code)

	var google []struct {
		RetryDelay string      `json:"retryDelay"`
		Violations []violation `json:"violations"`
	}
	_ = json.Unmarshal(details, &google)
	for _, detail := range google {
		p.resetsAt = cmp.Or(p.resetsAt, afterDuration(detail.RetryDelay))
		p.violations = append(p.violations, detail.Violations...)
	}
}

// Z.ai gives status 429 to nearly everything, and tells the cases apart by these codes.
const (
	zaiNoBalance = "1113"
	zaiTooLong   = "1261"
	zaiFiltered  = "1301"
	zaiNotInPlan = "1311"
	zaiOverloads = "1305 1312"
	zaiQuotas    = zaiNoBalance + " 1304 1308 1309 1310 1313 1314 1315 1316 1317 1318 1319 1320 1321"
)

func (p problem) isRefusal() bool {
	return p.flagged || p.code == zaiFiltered || p.is("_policy", "content_filter", "data_inspection_failed") || containsAny(p.message,
		"violating our usage policy", // OpenAI, under the code invalid_prompt
		"content filtering policy",   // Anthropic
		"violates usage guidelines",  // xAI
		"content exists risk",        // DeepSeek
	)
}

// isQuota does not look for "quota" in the message: Gemini says that of its limits per minute too.
func (p problem) isQuota() bool {
	switch {
	case p.status == http.StatusPaymentRequired, p.hasCode(zaiQuotas), p.violates("perday", "daily"), p.isNotOffered():
		return true
	case p.is("insufficient_quota", "billing", "spend_limit", "usage_limit", "credit_balance"):
		return true
	case len(p.violations) > 0:
		return false
	case p.status == http.StatusTooManyRequests && containsAny(p.message, "per day", "per-day"):
		return true
	}
	return containsAny(p.message,
		"credit balance", "api usage limits", // Anthropic
		"used all available credits", "doesn't have any credits", // xAI
		"spending cap", // Gemini
	)
}

// isNotOffered finds a model that the account's tier does not have, which Gemini reports as a limit of zero.
func (p problem) isNotOffered() bool {
	return p.status == http.StatusTooManyRequests && containsAny(p.message+"\n", "limit: 0,", "limit: 0\n")
}

func (p problem) isOverload() bool {
	return p.status == statusOverloaded || p.is("overloaded") || p.hasCode(zaiOverloads)
}

// isDenial also finds those of Gemini and xAI, which come with status 400.
func (p problem) isDenial() bool {
	return p.status == http.StatusUnauthorized || p.status == http.StatusForbidden ||
		containsAny(p.message, "api key not valid", "valid api key", "incorrect api key")
}

// isServerFault leaves out the statuses with which a server says that it will never serve such a request.
func (p problem) isServerFault() bool {
	if p.status == http.StatusNotImplemented || p.status == http.StatusHTTPVersionNotSupported {
		return false
	}
	return p.status >= http.StatusInternalServerError || p.status == http.StatusRequestTimeout
}

// impliedStatus is the HTTP status that the problem would have had before the stream began.
func (p problem) impliedStatus() int {
	if status, err := strconv.Atoi(p.code); err == nil && http.StatusText(status) != "" {
		return status
	}
	switch {
	case p.is("rate_limit", "too_many_requests"):
		return http.StatusTooManyRequests
	case p.is("authentication", "permission"):
		return http.StatusUnauthorized
	case p.is("not_found"):
		return http.StatusNotFound
	case p.is("invalid_", "context_length", "data_residency"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (p problem) is(words ...string) bool { return containsAny(p.kind+" "+p.code, words...) }

func (p problem) hasCode(codes string) bool { return slices.Contains(strings.Fields(codes), p.code) }

// violates reports whether the name of an exceeded quota has one of the words.
func (p problem) violates(words ...string) bool {
	return slices.ContainsFunc(p.violations, func(v violation) bool { return containsAny(v.ID, words...) })
}

func containsAny(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
