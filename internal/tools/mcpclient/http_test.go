package mcpclient

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func listen(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func httpHandler(kind string) http.Handler {
	var versions []string
	if kind == "stateless" {
		versions = sdk.SupportedProtocolVersions()[:1]
	}
	server := newServer(versions, "echo", "reject", "other")
	get := func(*http.Request) *sdk.Server { return server }
	if kind == "sse" {
		return sdk.NewSSEHandler(get, nil)
	}
	return sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: kind == "stateless"})
}

func bearer(token string) map[string]string {
	return map[string]string{"Authorization": "Bearer " + token}
}

func TestHTTPTransports(t *testing.T) {
	for kind, serverType := range map[string]string{"streamable": "http", "stateless": "", "sse": "sse"} {
		t.Run(kind, func(t *testing.T) {
			handler := httpHandler(kind)
			web := listen(t, func(w http.ResponseWriter, r *http.Request) {
				if given := r.Header.Get("Authorization"); given != "Bearer good" {
					w.WriteHeader(http.StatusUnauthorized)
					fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"%s is wrong"}}`, given[len("Bearer "):])
					return
				}
				handler.ServeHTTP(w, r)
			})
			r := connect(t, Options{},
				Server{Name: "a", Type: serverType, URL: web.URL, Headers: bearer("good")},
				Server{Name: "b", Type: serverType, URL: web.URL, Headers: bearer(token)})
			r.fails("reject", "", "the city is missing")
			if got := r.succeeds("echo", `{"a":1}`); got != `echo {"a":1}` || len(r.Tools()) != 3 {
				t.Errorf("got %q, and %d tools", got, len(r.Tools()))
			}
			wantMessage(t, fmt.Sprint(r.warnings), `"b"`, "Unauthorized", `"headers"`)
		})
	}
}

func TestForgottenSessionIsOpenedAgain(t *testing.T) {
	var forgotten atomic.Bool
	handler := httpHandler("streamable")
	var first atomic.Value
	web := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if id := r.Header.Get("Mcp-Session-Id"); id != "" {
			first.CompareAndSwap(nil, id)
			if forgotten.Load() && first.Load() == id {
				r.Method = http.MethodDelete
				handler.ServeHTTP(httptest.NewRecorder(), r)
				http.NotFound(w, r)
				return
			}
		}
		handler.ServeHTTP(w, r)
	})
	r := connect(t, Options{}, Server{Name: "s", URL: web.URL})
	forgotten.Store(true)
	r.fails("echo", "", "next call starts it again")
	r.succeeds("echo", "", "echo {}")
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	handler := httpHandler("streamable")
	elsewhere := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the header followed a redirect")
		}
		handler.ServeHTTP(w, r)
	})
	web := listen(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP)
	connect(t, Options{}, Server{Name: "s", URL: web.URL, Headers: bearer(token)}).succeeds("echo", "", "echo {}")
}

func TestBrokenHTTPServers(t *testing.T) {
	dropping := listen(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	release := make(chan struct{})
	defer close(release)
	silent := listen(t, func(http.ResponseWriter, *http.Request) { <-release })
	for _, kind := range []string{"http", "sse"} {
		r := connect(t, Options{},
			Server{Name: "a", Type: kind, URL: dropping.URL + "/" + token + "/mcp?key=" + token},
			Server{Name: "b", Type: kind, URL: dropping.URL, Headers: bearer("a\n" + token)},
			Server{Name: "c", Type: kind, URL: listen(t, http.NotFound).URL})
		wantMessage(t, fmt.Sprint(r.warnings), `"a"`, dropping.URL, "invalid header", `whether its "type" is http or sse`)
		r = connect(t, Options{StartTimeout: 50 * time.Millisecond}, Server{Name: "s", Type: kind, URL: silent.URL})
		wantMessage(t, fmt.Sprint(r.warnings), "not ready within 50ms")
	}
}
