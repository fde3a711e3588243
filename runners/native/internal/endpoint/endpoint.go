// Package endpoint is the HTTP side of every driver. It checks the base URL, watches a stream for
// signs of life, and turns whatever goes wrong into a failure that names the cause and the fix.
package endpoint

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/rota-agents/rota/internal/base/urls"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// headSize is how much of a response is kept to explain a failure.
const headSize = 16 << 10

// Options are those that every driver has.
type Options struct {
	BaseURL string
	Key     string
	// Header is added to each request, over what the SDK has set.
	Header http.Header
	// Authorize, if not nil, adds credentials to each request.
	Authorize func(*http.Request) error
	// Known is true if BaseURL is sure to exist.
	Known bool
}

// An Endpoint is a model API at one address, with one key.
type Endpoint struct {
	base      url.URL
	key       string
	header    http.Header
	known     bool
	authorize func(*http.Request) error
	client    *http.Client
	// invalid is why no call can be made.
	invalid error
	// answered is true once the server has sent any response.
	answered atomic.Bool
}

// New returns an endpoint. A fault in its options is reported by [Endpoint.Begin].
func New(options Options) *Endpoint {
	e := &Endpoint{
		key: strings.TrimSpace(options.Key), header: http.Header{},
		known: options.Known, authorize: options.Authorize, client: newClient(),
	}
	for name, values := range options.Header {
		e.header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	baseURL := strings.TrimSpace(options.BaseURL)
	base, err := url.Parse(baseURL)
	switch {
	case err != nil || !urls.Is(baseURL, "http", "https"):
		// A URL that cannot be parsed cannot be cleared of secrets either, so it is not quoted.
		e.invalid = runners.Failf(runners.FailInvalid,
			"the base URL is not an http or https address: set base_url to one like http://127.0.0.1:11434/v1")
	case strings.ContainsFunc(e.key, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		e.invalid = runners.Failf(runners.FailAuth,
			"the API key holds a line break or another character that no key has: copy it again")
	default:
		e.invalid = checkHeader(e.header)
		e.base = *base
		e.base.Path = strings.TrimRight(base.Path, "/")
	}
	return e
}

// checkHeader finds what net/http would refuse to send. It quotes nothing, since a mistyped name may hold the secret.
func checkHeader(header http.Header) error {
	notInName := func(r rune) bool {
		return r <= ' ' || r >= unicode.MaxASCII || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	}
	notInValue := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
	for name, values := range header {
		if name == "" || strings.ContainsFunc(name, notInName) || strings.ContainsFunc(strings.Join(values, ""), notInValue) {
			return runners.Failf(runners.FailInvalid, "a custom header has a character that HTTP does not allow: write each as Name: value, on one line")
		}
	}
	return nil
}

// Key is the API key, without the white space that pasting leaves around it.
func (e *Endpoint) Key() string { return e.key }

// Path is the path of the base URL, without a final slash.
func (e *Endpoint) Path() string { return e.base.Path }

// URL is the base URL with another path.
func (e *Endpoint) URL(path string) string {
	return (&url.URL{Scheme: e.base.Scheme, User: e.base.User, Host: e.base.Host, Path: path}).String()
}

// String is the base URL without its user and query, where secrets may be.
func (e *Endpoint) String() string {
	return e.Quote((&url.URL{Scheme: e.base.Scheme, Host: e.base.Host, Path: e.base.Path}).String())
}

// Begin starts a model call.
func (e *Endpoint) Begin(request native.Request) (*Call, error) {
	if e.invalid != nil {
		return nil, e.invalid
	}
	return &Call{Endpoint: e, model: request.Model, alive: request.Alive, emit: request.Emit}, nil
}

// A Call is the HTTP client that an SDK is given for one model call.
type Call struct {
	*Endpoint
	model string
	alive func()
	emit  func(runners.Event)

	requestBytes int
	// login holds the secrets with which the request was authorised.
	login []string
	// shown is true once the model has produced something to show.
	shown bool
	// broken is the error that cut the response's body short.
	broken error
	// streaming is true if the response says that it is an event stream.
	streaming bool
	head      []byte
}

// Do sends the request. Any status but success is an error, because the SDKs expect error bodies
// to have their maker's shape, and those of other servers do not.
func (c *Call) Do(request *http.Request) (*http.Response, error) {
	request.URL.RawQuery = c.base.RawQuery
	maps.Copy(request.Header, c.header)
	if c.authorize != nil {
		if err := c.authorize(request); err != nil {
			return nil, c.unauthorized(err)
		}
		c.login = []string{strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "), request.Header.Get("X-Amz-Security-Token")}
	}
	c.requestBytes = int(request.ContentLength)
	response, err := c.client.Do(request)
	if err != nil {
		return nil, c.unreachable(err)
	}
	c.answered.Store(true)
	c.alive()
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, headSize)) // the status alone will do
		return nil, c.unsuccessful(response.StatusCode, response.Header, body)
	}
	c.streaming = containsAny(response.Header.Get("Content-Type"), "text/event-stream", "application/x-ndjson")
	response.Body = watchedBody{ReadCloser: response.Body, call: c}
	return response, nil
}

// Show passes on a piece of the model's text or reasoning.
func (c *Call) Show(event runners.Event) {
	c.shown = true
	c.emit(event)
}

// Began reports whether a stream came back. Not every server labels it as one.
func (c *Call) Began() bool {
	return c.streaming || bytes.HasPrefix(c.head, []byte("data:")) || bytes.Contains(c.head, []byte("\ndata:"))
}

// A watchedBody sees the pings and comments that the SDKs drop.
type watchedBody struct {
	io.ReadCloser
	call *Call
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.call.alive()
		b.call.head = append(b.call.head, p[:min(n, headSize-len(b.call.head))]...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.call.broken = err
	}
	return n, err
}
