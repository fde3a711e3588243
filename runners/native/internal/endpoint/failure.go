package endpoint

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

const refusalFix = "reword the task, or use another model"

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
	p := parseProblem(c.head)
	p.status = http.StatusBadRequest
	switch {
	case !c.Began() && p.isOverflow():
		return c.explain(p, "HTTP 200")
	case c.broken != nil:
		return runners.Failf(runners.FailOutage, "the answer from %s broke off: %s; try again", c, c.Quote(c.broken.Error()))
	case c.Began() && err == nil:
		return runners.Failf(runners.FailOutage, "the answer from %s ended before the model had finished; try again", c)
	case c.Began():
		return runners.Failf(runners.FailOutage, "the answer from %s broke off: %s; try again", c, c.Quote(err.Error()))
	case len(c.head) == 0 && err != nil:
		return runners.Failf(runners.FailCrash, "the call to %s failed: %s", c, c.Quote(err.Error()))
	}
	failure := runners.Failf(runners.FailInvalid, "%s did not answer with a stream, but with %q; check base_url and the provider", c, c.Quote(p.message))
	return rejection{error: failure, said: p.message}
}

// StreamError explains an error event within a stream.
func (c *Call) StreamError(event []byte) error {
	p := parseProblem(event)
	p.status = p.impliedStatus()
	return c.explain(p, "an error in mid-answer")
}

// Interrupted is [Call.StreamError] for a driver's result. A stream that held nothing but the error is
// as free as a request that was turned away, or each retry would be charged for the whole input.
func (c *Call) Interrupted(response native.Response, event []byte) (native.Response, error) {
	said := response.Message
	response.Began = c.shown || response.Usage.Tokens() > 0 || len(said.Calls) > 0 || said.Opaque != nil
	return response, c.StreamError(event)
}

// OutputLimit explains an answer that was cut short for its length.
func (c *Call) OutputLimit() error {
	return runners.Failf(runners.FailInvalid,
		"model %s reached its output limit or context window before it had finished; ask for less at a time, lower the effort, or raise max_output_tokens", c.model)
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
	return runners.Failf(runners.FailRefusal, "model %s refused to answer: %s; %s",
		c.model, cmp.Or(c.Quote(why), "stopped by the provider's safety filter"), refusalFix)
}

// UnexpectedStop explains an answer that ended for a reason which the driver cannot take for success.
func (c *Call) UnexpectedStop(reason string) error {
	kind := runners.FailCrash
	switch reason {
	case "error", "failed", "network_error", "insufficient_system_resource":
		kind = runners.FailOutage
	}
	return runners.Failf(kind, "model %s stopped without a complete answer, giving the reason %q; try again",
		c.model, c.Quote(reason))
}

// Quote is [Endpoint.Quote] that also leaves out the tokens of a login. AWS repeats them when it rejects a signature.
func (c *Call) Quote(text string) string {
	for _, secret := range c.login {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[login]")
		}
	}
	return c.Endpoint.Quote(text)
}

// Quote makes text from the other side fit for a message: one short line, without the key or a header's value.
func (e *Endpoint) Quote(text string) string {
	const (
		longest              = 400
		shortestSecret       = 4
		shortestHeaderSecret = 8
	)
	// Local servers are given placeholders such as "x", which occur in any text.
	if len(e.key) >= shortestSecret {
		text = strings.ReplaceAll(text, e.key, "[key]")
	}
	for name := range e.header {
		if value := strings.TrimPrefix(e.header.Get(name), "Bearer "); len(value) >= shortestHeaderSecret {
			text = strings.ReplaceAll(text, value, "[header]")
		}
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
