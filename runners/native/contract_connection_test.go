package native_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

// failOnce starts a server that handles its first request badly, and passes the others to a model that says "Done.".
func failOnce(t *testing.T, badly http.HandlerFunc) string {
	return failOnceBefore(t, serve(t, done), badly)
}

func failOnceBefore(t *testing.T, behind *fakemodel.Server, badly http.HandlerFunc) string {
	model, err := url.Parse(behind.URL())
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(model)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	var failed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failed.Swap(true) {
			proxy.ServeHTTP(w, r)
		} else {
			badly(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestACallThatProducedNothingIsRetriedForFree(t *testing.T) {
	faults := map[string]http.HandlerFunc{
		"dropped before the response": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"dropped before the first event": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "eve")
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		},
		"an error as the first event": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, events(t, `{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}`))
		},
	}
	eachProvider(t, func(t *testing.T, p provider) {
		for name, fault := range faults {
			host := &runnertest.Host{}
			equal(t, name, mustRun(t, p.runner(failOnce(t, fault)), briefly(host)), "Done.")
			equal(t, name+": notices", len(textsOf(runners.EventNotice, host.Events)), 1)
			equal(t, name+": spent", host.Spent, runners.Usage{InputTokens: 100, OutputTokens: 10})
		}
	})
}

func TestALocalServerThatHasAnsweredIsWaitedFor(t *testing.T) {
	server := serve(t, done)
	runner := chatAPI.runner(server.URL())
	mustRun(t, runner, newTurn())
	server.Close()
	turn := newTurn()
	if failure := failureOf(t, runner, turn); failure.Kind != runners.FailOutage || failure.Retried < turn.RetryFor {
		t.Errorf("got %#v", failure)
	}
}

func TestWhatWaitingCannotMendFailsAtOnce(t *testing.T) {
	selfSigned := httptest.NewUnstartedServer(http.NotFoundHandler())
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	notHTTP := failOnce(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "SSH-2.0-OpenSSH\r\n")
			_ = conn.Close()
		}
	})
	for address, fix := range map[string]string{
		selfSigned.URL: "SSL_CERT_FILE",
		strings.Replace(serve(t).URL(), "http:", "https:", 1): "begin base_url with http://",
		notHTTP:                  "check the host and the port",
		"http://127.0.0.1:99999": "check the host and the port",
	} {
		host := &runnertest.Host{}
		mustFail(t, chatAPI.runner(address), briefly(host), runners.FailInvalid, fix)
		equal(t, address+": calls", host.Admitted, 1)
	}
}
