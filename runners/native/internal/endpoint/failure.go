package endpoint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

const statusOverloaded = 529

// Incomplete explains a call that ended before the model had finished, with the SDK's error or nil.
func (c *Call) Incomplete(err error) error {
	if _, explained := errors.AsType[*runners.Failure](err); explained {
		return err
	}
	// llama.cpp has sent errors in a field that event streams do not have, and under status 200.
	if _, rest, found := bytes.Cut(append([]byte("\n"), c.head...), []byte("\nerror: ")); found && c.Began() {
		event, _, _ := bytes.Cut(rest, []byte("\n"))
		return c.StreamError(event)
	}
	switch {
	case !c.Began() && parseProblem(c.head).isOverflow():
		return c.explain(http.StatusBadRequest, parseProblem(c.head), "HTTP 200", nil)
	case c.Began() && err == nil:
		return runners.Failf(runners.FailCrash, "the answer from %s ended before the model had finished; try again", c)
	case c.Began():
		return runners.Failf(runners.FailCrash, "the answer from %s broke off: %s; try again", c, c.Quote(err.Error()))
	case len(c.head) == 0 && err != nil:
		return runners.Failf(runners.FailCrash, "the call to %s failed: %s", c, c.Quote(err.Error()))
	}
	return runners.Failf(runners.FailInvalid, "%s did not answer with a stream, but with %q; check base_url and the provider",
		c, c.Quote(parseProblem(c.head).message))
}

// StreamError explains an error event within a stream.
func (c *Call) StreamError(event []byte) error {
	p := parseProblem(event)
	return c.explain(p.impliedStatus(), p, "an error in mid-answer", nil)
}

// OutputLimit explains an answer that was cut short for its length.
func (c *Call) OutputLimit() error {
	return runners.Failf(runners.FailInvalid,
		"model %s reached its output limit or context window before it had finished; ask for less at a time, or lower the effort", c.model)
}

// FullWindow explains an answer that the context window cut short. If nothing had been said,
// the request itself was too long.
func (c *Call) FullWindow(said runners.Message) error {
	if said.Text == "" && len(said.Calls) == 0 {
		return &native.Overflow{Err: c.OutputLimit()}
	}
	return c.OutputLimit()
}

// Refusal explains an answer that the model or a filter declined to give. why may be empty.
func (c *Call) Refusal(why string) error {
	return runners.Failf(runners.FailInvalid, "model %s refused to answer: %s; reword the task, or use another model",
		c.model, cmp.Or(c.Quote(why), "stopped by the provider's safety filter"))
}

// UnexpectedStop explains an answer that ended for a reason which the driver cannot take for success.
func (c *Call) UnexpectedStop(reason string) error {
	return runners.Failf(runners.FailCrash, "model %s stopped without a complete answer, giving the reason %q; try again",
		c.model, c.Quote(reason))
}

func (c *Call) rejection(status int, header http.Header, body []byte) error {
	if status < http.StatusBadRequest {
		target, _, _ := strings.Cut(header.Get("Location"), "?")
		return runners.Failf(runners.FailInvalid, "%s redirects to %q (HTTP %d); set base_url to the API's own address",
			c, c.Quote(target), status)
	}
	return c.explain(status, parseProblem(body), fmt.Sprintf("HTTP %d", status), retryAfter(header))
}

func (c *Call) explain(status int, p problem, source string, wait *time.Duration) error {
	if message := c.Quote(p.message); message != "" {
		source += ": " + message
	}
	fail := func(kind runners.FailureKind, cause, fix string) error {
		return runners.Failf(kind, "%s %s (%s); %s", c, cause, source, fix)
	}
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden || p.isBadKey()
	switch {
	case status == http.StatusPaymentRequired || p.isQuota():
		return fail(runners.FailQuota, "has no credit or quota left for this account", "add credit, or raise the limit with the provider")
	case denied && c.key == "":
		return fail(runners.FailAuth, "needs an API key", "set the provider's key variable, or name another with api_key_env")
	case denied:
		return fail(runners.FailAuth, "did not accept the API key", "check the key, and that it may use model "+c.model)
	case status == http.StatusTooManyRequests || status == statusOverloaded || p.isOverload():
		return &native.Transient{Err: fail(runners.FailRateLimit, "is rate limited or overloaded", "try again later"), RetryAfter: wait}
	case p.isOverflow():
		err := fail(runners.FailInvalid, "finds the request too long for the context window of model "+c.model,
			"shorten the prompt, or use a model with a larger window")
		return &native.Overflow{Err: err, Window: p.statedWindow()}
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return &native.Transient{Err: fail(runners.FailCrash, "failed", "try again later"), RetryAfter: wait}
	case status == http.StatusNotFound:
		return fail(runners.FailInvalid, "does not offer model "+c.model, "check model and base_url")
	case status == http.StatusRequestEntityTooLarge:
		return fail(runners.FailInvalid, "finds the request too large", "shorten the prompt")
	}
	return fail(runners.FailInvalid, "rejected the request", "check the agent's model and effort, and the size of the prompt")
}

// retryAfter reads the wait that a response asks for, as a number or as a date.
func retryAfter(header http.Header) *time.Duration {
	const day = 24 * time.Hour // beyond any wait, and far from overflow
	value := header.Get("Retry-After-Ms")
	unit := time.Millisecond
	if value == "" {
		value = header.Get("Retry-After")
		unit = time.Second
	}
	if n, err := strconv.ParseFloat(value, 64); err == nil && n >= 0 {
		return new(time.Duration(math.Min(n*float64(unit), float64(day))))
	}
	if date, err := http.ParseTime(value); err == nil && time.Until(date) > 0 {
		return new(time.Until(date))
	}
	return nil
}

// Quote makes text from the other side fit for a message: one short line, without the key.
func (e *Endpoint) Quote(text string) string {
	const longest, shortestSecret = 400, 4
	// Local servers are given placeholders such as "x", which occur in any text.
	if len(e.key) >= shortestSecret {
		text = strings.ReplaceAll(text, e.key, "[key]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
