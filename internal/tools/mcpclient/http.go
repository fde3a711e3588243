package mcpclient

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// httpTransport returns the transport of an http or sse server, and how to release its sockets.
func httpTransport(s Server, kind string) (sdk.Transport, func(), error) {
	origin, err := url.Parse(s.URL)
	if err != nil || origin.Hostname() == "" || (origin.Scheme != "http" && origin.Scheme != "https") {
		return nil, nil, errors.New("its url is not an HTTP address: write it like https://host/mcp")
	}
	base := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	client := &http.Client{Transport: withHeaders{base: base, origin: origin, headers: s.Headers}}
	if kind == "sse" {
		return &sdk.SSEClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: longestLine}, base.CloseIdleConnections, nil
	}
	// The SDK gives up a session whose standalone stream fails, so rota asks for changes to the tools instead.
	return &sdk.StreamableClientTransport{
		Endpoint: s.URL, HTTPClient: client, MaxEventSize: longestLine, DisableStandaloneSSE: true,
	}, base.CloseIdleConnections, nil
}

// withHeaders adds headers for one origin only, so that a redirect cannot take them elsewhere.
type withHeaders struct {
	base    http.RoundTripper
	origin  *url.URL
	headers map[string]string
}

func (t withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.EqualFold(request.URL.Host, t.origin.Host) && (request.URL.Scheme == t.origin.Scheme || request.URL.Scheme == "https") {
		request = request.Clone(request.Context())
		for name, value := range t.headers {
			if request.Header.Get(name) == "" {
				request.Header.Set(name, strings.TrimSpace(value))
			}
		}
	}
	return t.base.RoundTrip(request)
}

// httpAdvice goes by the status text, which is all that the SDK reports of a refusal.
func httpAdvice(problem string) string {
	says := func(status int) bool { return strings.Contains(problem, http.StatusText(status)) }
	switch {
	case says(http.StatusUnauthorized), says(http.StatusForbidden):
		return `; give it a valid token in "headers", as rota does not sign in with OAuth`
	case says(http.StatusNotFound), says(http.StatusMethodNotAllowed), says(http.StatusBadRequest):
		return `; check its "url", and whether its "type" is http or sse`
	}
	return ""
}
