// Package endpoint is the HTTP side of every driver. It checks the base URL, watches a stream for
// signs of life, and turns whatever goes wrong into a failure that names the cause and the fix.
package endpoint

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/rota-agents/rota/internal/base/urls"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

const (
	// connectTimeout leaves room for a resolver to try its second name server.
	connectTimeout = 8 * time.Second
	// headSize is how much of a response is kept to explain a failure.
	headSize = 16 << 10
)

// An Endpoint is a model API at one address, with one key.
type Endpoint struct {
	base   url.URL
	key    string
	client *http.Client
	// invalid is why no call can be made.
	invalid error
}

// New returns an endpoint. A fault in its arguments is reported by [Endpoint.Begin].
func New(baseURL, key string) *Endpoint {
	e := &Endpoint{key: strings.TrimSpace(key), client: &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     90 * time.Second,
			ForceAttemptHTTP2:   true,
		},
		// A redirect would send the conversation to an address that the user did not choose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	base, err := url.Parse(strings.TrimSpace(baseURL))
	switch {
	case err != nil || !urls.Is(strings.TrimSpace(baseURL), "http", "https"):
		// A URL that cannot be parsed cannot be cleared of secrets either, so it is not quoted.
		e.invalid = runners.Failf(runners.FailInvalid,
			"the base URL is not an http or https address: set base_url to one like http://127.0.0.1:11434/v1")
	case strings.ContainsFunc(e.key, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		e.invalid = runners.Failf(runners.FailAuth,
			"the API key holds a line break or another character that no key has: copy it again")
	default:
		e.base = *base
		e.base.Path = strings.TrimRight(base.Path, "/")
	}
	return e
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
	return &Call{Endpoint: e, model: request.Model, alive: request.Alive}, nil
}

// A Call is the HTTP client that an SDK is given for one model call.
type Call struct {
	*Endpoint
	model string
	alive func()

	// streaming is true if the response says that it is an event stream.
	streaming bool
	head      []byte
}

// Do sends the request. Any status but success is an error, because the SDKs expect error bodies
// to have their maker's shape, and those of other servers do not.
func (c *Call) Do(request *http.Request) (*http.Response, error) {
	request.URL.RawQuery = c.base.RawQuery
	response, err := c.client.Do(request)
	if err != nil {
		if outer, ok := errors.AsType[*url.Error](err); ok {
			err = outer.Err // without the URL's secrets
		}
		return nil, runners.Failf(runners.FailCrash,
			"cannot reach %s: %s; check base_url and the network, and that the server is running", c, c.Quote(err.Error()))
	}
	c.alive()
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, headSize)) // the status alone will do
		return nil, c.rejection(response.StatusCode, response.Header, body)
	}
	c.streaming = strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	response.Body = watchedBody{ReadCloser: response.Body, call: c}
	return response, nil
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
	return n, err
}
