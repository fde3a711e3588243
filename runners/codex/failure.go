package codex

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const sandboxAdvice = noBubblewrap + ": " + allowBubblewrap + ", or use full_auto with the sandbox off"

// A problem is why a model call or a turn has failed.
type problem struct {
	Message string `json:"message"`
	// Details has the cause, where Message only says that Codex is trying again.
	Details string `json:"additionalDetails"`
	// Info is the name of the error, or an object that has the HTTP status under that name.
	Info json.RawMessage `json:"codexErrorInfo"`
}

const contextOverflow = "contextWindowExceeded"

var kinds = map[string]runners.FailureKind{
	"unauthorized":                   runners.FailAuth,
	"usageLimitExceeded":             runners.FailQuota,
	"apiKeySpendLimitExceeded":       runners.FailQuota,
	"projectSpendLimitExceeded":      runners.FailQuota,
	"organizationSpendLimitExceeded": runners.FailQuota,
	"rateLimitExceeded":              runners.FailRateLimit,
	"serverOverloaded":               runners.FailOutage,
	"internalServerError":            runners.FailOutage,
	"flexUnavailable":                runners.FailOutage,
	"policyCapacityUnavailable":      runners.FailOutage,
	"cyberPolicy":                    runners.FailRefusal,
	"bioPolicy":                      runners.FailRefusal,
	"misalignmentPolicyViolation":    runners.FailRefusal,
	"inferenceHookDenied":            runners.FailRefusal,
	"sandboxError":                   runners.FailPermission,
	"tooManyDenials":                 runners.FailPermission,
	"sessionBudgetExceeded":          runners.FailLimit,
	contextOverflow:                  runners.FailInvalid,
	"modelNotFound":                  runners.FailInvalid,
	"badRequest":                     runners.FailInvalid,
}

func (p *problem) failure() (runners.FailureKind, string) {
	cause := p.Message
	if p.Details != "" && strings.HasPrefix(p.Message, "Reconnecting") {
		cause = p.Details // rota says itself whether there will be another attempt.
	} else if p.Details != "" {
		cause += " (" + p.Details + ")"
	}
	var name string
	_ = json.Unmarshal(p.Info, &name) // An object is read below.
	switch {
	case name == contextOverflow:
		return kinds[name], "the model's context window is full: Codex compacts the session when you resume, and if that fails, shorten the prompt"
	case kinds[name] != "":
		return kinds[name], cause
	case p.isCutShort():
		return runners.FailInvalid, "the model's reply was cut short: " + cause
	}
	status, isConnection := p.connection()
	// A proxy may refuse WebSockets with any status, and Codex then falls back to HTTP.
	if strings.Contains(cause, "url: ws") {
		return runners.FailOutage, cause
	}
	kind := headless.Classify(status, cause)
	if kind == runners.FailCrash && isConnection {
		kind = runners.FailOutage
	}
	return kind, cause
}

// connection reports whether the problem is one of reaching the provider, and returns the status if there was one.
func (p *problem) connection() (status int, isOne bool) {
	var info map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	_ = json.Unmarshal(p.Info, &info) // A mere name has no status.
	for name, detail := range info {
		if strings.HasPrefix(name, "http") || strings.HasPrefix(name, "response") {
			return detail.Status, true
		}
	}
	return 0, false
}

func (p *problem) isCutShort() bool {
	return strings.Contains(p.Message+p.Details, "reason: max_output_tokens")
}

// retryAt returns the end of the wait that the provider has asked for, which Codex passes on only in the
// provider's words, or else the time at which the account's limits reset.
func (p *problem) retryAt(resetsAt time.Time) time.Time {
	match := regexp.MustCompile(`(?i)try again in ((?:[\d.]+(?:ms|h|m|s))+)`).FindStringSubmatch(cmp.Or(p.Details, p.Message))
	if match == nil {
		return resetsAt
	}
	wait, err := time.ParseDuration(match[1])
	if err != nil {
		return resetsAt
	}
	return time.Now().Add(wait)
}

// rateLimits are the allowances of a ChatGPT plan.
type rateLimits struct {
	Primary   window `json:"primary"`
	Secondary window `json:"secondary"`
	Spending  *struct {
		Remaining float64 `json:"remainingPercent"`
		ResetsAt  int64   `json:"resetsAt"`
	} `json:"individualLimit"`
}

type window struct {
	Used     float64 `json:"usedPercent"`
	ResetsAt int64   `json:"resetsAt"`
}

// resetsAt is when the last of the allowances that are used up begins anew, and zero if none is.
func (l rateLimits) resetsAt() time.Time {
	var latest int64
	for _, w := range []window{l.Primary, l.Secondary} {
		if w.Used >= 100 {
			latest = max(latest, w.ResetsAt)
		}
	}
	if l.Spending != nil && l.Spending.Remaining <= 0 {
		latest = max(latest, l.Spending.ResetsAt)
	}
	if latest == 0 {
		return time.Time{}
	}
	return time.Unix(latest, 0)
}

// startFailure judges what Codex has said in place of beginning a turn. Those errors have no types.
func startFailure(reason string) (runners.FailureKind, string) {
	switch {
	case isMountRace(reason):
		return runners.FailCrash, reason
	case strings.Contains(reason, "bwrap:"):
		return runners.FailPermission, sandboxAdvice + ": " + reason
	case strings.Contains(reason, "required MCP servers failed"):
		// Its words about a closed connection would pass for the provider's outage.
		return runners.FailCrash, reason
	case strings.Contains(reason, "failed to load configuration"), strings.Contains(reason, "Input exceeds the maximum length"):
		return runners.FailInvalid, reason
	case strings.Contains(reason, "Invalid request:"), strings.Contains(reason, "unrecognized subcommand"):
		return runners.FailInvalid, "this version does not understand rota, so " + product.Install + ": " + reason
	}
	return headless.Classify(0, reason), reason
}

// isMountRace reports whether the sandbox has lost a folder while it started, which another attempt mends.
// Codex makes and removes placeholders in each writable folder, and so does any other Codex that is running.
func isMountRace(reason string) bool {
	return strings.Contains(reason, "bwrap: Can't") &&
		(strings.Contains(reason, "in mount table") || strings.Contains(reason, "No such file or directory"))
}
