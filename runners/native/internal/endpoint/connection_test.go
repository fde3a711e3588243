package endpoint

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
)

// These errors are made up, since a test must not ask a resolver or another machine.
func TestErrorsOfTheNetwork(t *testing.T) {
	noHost := &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
	refused := func(ip string) error {
		return &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.ParseIP(ip)}, Err: syscall.ECONNREFUSED}
	}
	tests := map[string]struct {
		err             error
		known, answered bool
		kind            runners.FailureKind
		fix             string
	}{
		"a mistyped host":          {err: noHost, kind: runners.FailInvalid, fix: "check the host"},
		"a provider while offline": {err: noHost, known: true, kind: runners.FailOutage},
		"a VPN that has dropped":   {err: noHost, answered: true, kind: runners.FailOutage},
		"a resolver that is away":  {err: &net.DNSError{IsTemporary: true}, kind: runners.FailOutage},
		"another machine":          {err: refused("192.0.2.1"), kind: runners.FailOutage},
		"this machine":             {err: refused("::1"), kind: runners.FailInvalid, fix: "start the server"},
		"a proxy on this machine":  {err: &net.OpError{Op: "proxyconnect", Err: refused("127.0.0.1")}, kind: runners.FailInvalid, fix: "start the proxy"},
	}
	for name, test := range tests {
		e := New(Options{BaseURL: "https://models.invalid", Known: test.known})
		e.answered.Store(test.answered)
		if err := e.unreachable(test.err); runners.KindOf(err) != test.kind || !strings.Contains(err.Error(), test.fix) {
			t.Errorf("%s: got %v (%s)", name, err, runners.KindOf(err))
		}
	}
}

func TestAProxyThatWantsAPasswordIsNoOutage(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer proxy.Close()
	address := "https://" + proxy.Listener.Addr().String()
	e := New(Options{BaseURL: address})
	e.client.Transport.(*http.Transport).Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	call, _ := e.Begin(native.Request{})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address, nil)
	response, err := call.Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
	if runners.KindOf(err) != runners.FailInvalid || !strings.Contains(err.Error(), "HTTPS_PROXY") {
		t.Errorf("got %v", err)
	}
}
