package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/rota-agents/rota/runners"
)

const (
	// connectTimeout leaves room for a resolver to try its second name server.
	connectTimeout = 8 * time.Second
	// probeInterval is how often a quiet connection is asked whether it is still there. A model may
	// think in silence for a long time, so only these probes tell it from a network that has gone.
	probeInterval = 15 * time.Second
)

func newClient() *http.Client {
	dialer := &net.Dialer{
		Timeout:         connectTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeInterval, Interval: probeInterval, Count: 3},
	}
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			OnProxyConnectResponse: checkTunnel,
			DialContext:            dialer.DialContext,
			TLSHandshakeTimeout:    connectTimeout,
			IdleConnTimeout:        90 * time.Second,
			ForceAttemptHTTP2:      true,
			// TCP sends no probes while a request is unacknowledged, as one is on a connection that has just died.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 2 * probeInterval, PingTimeout: 2 * probeInterval},
		},
		// A redirect would send the conversation to an address that the user did not choose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// A tunnelRefusal is the status with which a proxy has declined to connect to the API.
type tunnelRefusal int

func (status tunnelRefusal) Error() string {
	return fmt.Sprintf("the proxy refused the connection with HTTP %d", int(status))
}

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusProxyAuthRequired {
		return tunnelRefusal(response.StatusCode)
	}
	return nil
}

// unreachable explains a request that got no response. It is an outage unless waiting cannot mend it.
func (e *Endpoint) unreachable(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err // without the URL's secrets
	}
	kind := runners.FailInvalid
	fix := e.lastingFault(err)
	if fix == "" {
		kind = runners.FailOutage
		fix = "check base_url and the network, and that the server is running"
	}
	return runners.Failf(kind, "cannot reach %s: %s; %s", e, e.Quote(err.Error()), fix)
}

// unauthorized explains a failure to get credentials. Before any have worked, an error of the network is no
// outage: the search for a login ends at a server that only a cloud's own machines can reach.
func (e *Endpoint) unauthorized(err error) error {
	kind := runners.FailAuth
	if e.answered.Load() && errors.As(err, new(net.Error)) {
		kind = runners.FailOutage
	}
	return runners.Failf(kind, "cannot get credentials for %s: %s", e, e.Quote(err.Error()))
}

// lastingFault returns the fix for an error that would come again however long one waited, or "".
func (e *Endpoint) lastingFault(err error) (fix string) {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "check base_url and this machine's clock, and add the certificate's authority to the system's, or name it in SSL_CERT_FILE"
	case errors.As(err, new(tunnelRefusal)):
		return "check the address and the password in HTTPS_PROXY, or list this host in NO_PROXY"
	case e.answered.Load():
		// An address that has worked is right, so its server is being restarted, or the network is changing.
		return ""
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS: begin base_url with http://"
	case errors.As(err, new(*net.AddrError)), containsAny(err.Error(), "malformed http"):
		return "check the host and the port in base_url"
	case isLookup && lookup.IsNotFound && !e.known:
		return "check the host in base_url, and that you are on the network or VPN that knows it"
	case isOperation && operation.Op == "remote error":
		return "the server ended the TLS handshake: check base_url, and whether it wants a client certificate"
	case isRefusedHere(err) && operation.Op == "proxyconnect":
		return "start the proxy, or check HTTPS_PROXY and HTTP_PROXY"
	case isRefusedHere(err):
		return "start the server, or check base_url"
	}
	return ""
}

// isRefusedHere reports whether err says that nothing listens at a port of this machine.
func isRefusedHere(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return false
	}
	address, ok := operation.Addr.(*net.TCPAddr)
	if !ok {
		return isRefusedHere(operation.Err)
	}
	isHere := address.IP.IsLoopback() || address.IP.IsUnspecified()
	return isHere && errors.Is(err, syscall.ECONNREFUSED)
}
