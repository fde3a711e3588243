package endpoint

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

const (
	statusOverloaded = 529
	zaiCodingPlan    = "https://api.z.ai/api/coding/paas/v4"
)

// A rejection is a server's objection to what a request holds.
type rejection struct {
	error
	// said is the server's own message.
	said string
}

func (r rejection) Unwrap() error { return r.error }

// Rejects reports whether err finds fault with a request, other than for its length, in a message
// that has all the words, which must be in lower case.
func Rejects(err error, words ...string) bool {
	r, ok := errors.AsType[rejection](err)
	if !ok {
		return false
	}
	for _, word := range words {
		if !containsAny(r.said, word) {
			return false
		}
	}
	return true
}

// unsuccessful explains a response whose status is not one of success.
func (c *Call) unsuccessful(status int, header http.Header, body []byte) error {
	if status < http.StatusBadRequest {
		target, _, _ := strings.Cut(header.Get("Location"), "?")
		return runners.Failf(runners.FailInvalid, "%s redirects to %q (HTTP %d); set base_url to the API's own address",
			c, c.Quote(target), status)
	}
	p := parseProblem(body)
	p.status = status
	p.header = header
	return c.explain(p, fmt.Sprintf("HTTP %d", status))
}

// explain turns a problem into a failure. source says how the problem arrived.
func (c *Call) explain(p problem, source string) error {
	if message := c.Quote(p.message); message != "" {
		source += ": " + message
	}
	failUntil := func(at time.Time, kind runners.FailureKind, cause, fix string) error {
		return &runners.Failure{Kind: kind, Message: fmt.Sprintf("%s %s (%s); %s", c, cause, source, fix), RetryAt: at}
	}
	fail := func(kind runners.FailureKind, cause, fix string) error {
		return failUntil(time.Time{}, kind, cause, fix)
	}
	reject := func(cause, fix string) error {
		return rejection{error: fail(runners.FailInvalid, cause, fix), said: p.message}
	}
	allowance := p.exceededAllowance(c.requestBytes)
	switch {
	case p.isRefusal():
		return fail(runners.FailRefusal, "declined the request", refusalFix)
	case p.code == zaiNoBalance && !strings.Contains(c.Path(), "/coding/"):
		return fail(runners.FailQuota, "has no credit left for this account", "add credit, or for a Coding Plan's key set base_url to "+zaiCodingPlan)
	case p.isNotOffered():
		return fail(runners.FailQuota, "gives this account no quota for model "+c.model, "turn on billing, or use another model")
	case p.isQuota():
		return failUntil(p.resetAt(), runners.FailQuota, "has no credit or quota left for this account", "add credit, or raise the limit with the provider")
	case p.isDenial():
		cause, fix := c.denial()
		return fail(runners.FailAuth, cause, fix)
	case allowance > 0:
		c.emit(runners.Event{Kind: runners.EventNotice, Text: fmt.Sprintf(
			"this account may send model %s only %d tokens a minute, so that counts as its window: the provider can raise the limit", c.model, allowance)})
		err := fail(runners.FailInvalid, "finds the request larger than a whole minute's allowance", "shorten the prompt, or raise the limit with the provider")
		return &native.Overflow{Err: err, Window: allowance}
	case p.status == http.StatusNotFound, p.code == zaiNotInPlan:
		return reject("does not offer model "+c.model, "check model and base_url")
	case p.isOverload():
		return failUntil(p.retryAt(), runners.FailOutage, "is overloaded", "try again later")
	case p.status == http.StatusTooManyRequests:
		return failUntil(p.retryAt(), runners.FailRateLimit, "is limiting the rate of requests", "try again later")
	case p.isOverflow():
		err := fail(runners.FailInvalid, "finds the request too long for the context window of model "+c.model,
			"shorten the prompt, or use a model with a larger window")
		return &native.Overflow{Err: err, Window: p.statedWindow()}
	case p.isServerFault():
		return failUntil(p.retryAt(), runners.FailOutage, "failed", "try again later")
	case p.status == http.StatusRequestEntityTooLarge:
		return fail(runners.FailInvalid, "finds the request too large", "shorten the prompt")
	}
	return reject("rejected the request", "check the agent's model and effort, and the size of the prompt")
}

// denial says which credentials a server has turned down.
func (c *Call) denial() (cause, fix string) {
	switch {
	case c.authorize != nil:
		return "did not accept your login", "log in again, and check that the account may use model " + c.model
	case c.key != "":
		return "did not accept the API key", "check the key, and that it may use model " + c.model
	case len(c.header) > 0:
		return "did not accept the custom headers without an API key", "check their values, or set the provider's key variable"
	}
	return "needs an API key", "set the provider's key variable, or name another with api_key_env"
}
