package native_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
)

// serveRaw answers every request alike, and passes on the first few.
func serveRaw(t *testing.T, status int, header http.Header, body string) (url string, requests <-chan *http.Request) {
	received := make(chan *http.Request, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		kept := r.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(sent))
		select {
		case received <- kept:
		default:
		}
		for name := range header {
			w.Header().Set(name, header.Get(name))
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, received
}

func newTurn() runners.Turn { return briefly(new(runnertest.Host)) }

// briefly returns a turn that has time for one retry.
func briefly(host *runnertest.Host) runners.Turn {
	turn := host.Turn("", "Go.")
	turn.RetryFor = 50 * time.Millisecond
	return turn
}

func TestBaseURLSpellings(t *testing.T) {
	tests := []struct{ suffix, anthropic, chat string }{
		{"", "/v1/messages", "/v1/chat/completions"},
		{"/", "/v1/messages", "/v1/chat/completions"},
		{"/v1", "/v1/messages", "/v1/chat/completions"},
		{"/v1/\r\n", "/v1/messages", "/v1/chat/completions"},
		{"/v1beta/openai/", "/v1beta/openai/v1/messages", "/v1beta/openai/chat/completions"},
		{"/api/v1?api-version=2", "/api/v1/messages?api-version=2", "/api/v1/chat/completions?api-version=2"},
	}
	url, requests := serveRaw(t, http.StatusNotFound, nil, "")
	for _, test := range tests {
		mustFail(t, anthropicAPI.runner(url+test.suffix), newTurn(), runners.FailInvalid, "base_url")
		equal(t, test.suffix, (<-requests).RequestURI, test.anthropic)
		mustFail(t, chatAPI.runner(url+test.suffix), newTurn(), runners.FailInvalid, "base_url")
		equal(t, test.suffix, (<-requests).RequestURI, test.chat)
	}
}

func TestTheEnvironmentIsIgnored(t *testing.T) {
	url, requests := serveRaw(t, http.StatusUnauthorized, nil, "")
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient")
	t.Setenv("ANTHROPIC_BASE_URL", url+"/ambient")
	t.Setenv("OPENAI_BASE_URL", url+"/ambient")
	eachProvider(t, func(t *testing.T, p provider) {
		mustFail(t, newRunner(p.new(url, "")), newTurn(), runners.FailAuth, "needs an API key")
		r := <-requests
		var sent strings.Builder
		_ = r.Header.Write(&sent)
		if strings.Contains(r.RequestURI+sent.String(), "ambient") || r.Header["Authorization"] != nil {
			t.Errorf("sent %s with\n%s", r.RequestURI, &sent)
		}
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		server := serve(t, done)
		address := strings.TrimPrefix(server.URL(), "http://")
		for _, url := range []string{address, "ftp://" + address, "http://", " "} {
			mustFail(t, p.runner(url), newTurn(), runners.FailInvalid, "base_url")
		}
		mustFail(t, newRunner(p.new(server.URL(), "sk-one\nsk-two")), newTurn(), runners.FailAuth, "line break")
		mustRun(t, newRunner(p.new(server.URL(), " "+testKey+"\r\n")), newTurn())
		equal(t, "key", server.Requests()[0].Key, testKey)
	})
}

func TestAnUnreachableServerIsNamedWithoutItsSecrets(t *testing.T) {
	// The near end of a connection is a port that nothing listens on, and that nobody else can take.
	held, err := net.Dial("tcp", strings.TrimPrefix(serve(t).URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	address := held.LocalAddr().String()
	eachProvider(t, func(t *testing.T, p provider) {
		host := &runnertest.Host{}
		runner := p.runner("http://user:secret@" + address + "/v1?key=secret")
		message := mustFail(t, runner, host.Turn("", "Go."), runners.FailInvalid, "cannot reach http://"+address+"/v1:", "start the server")
		if strings.Contains(message, "secret") || host.Admitted != 1 || !host.Spent.IsZero() {
			t.Errorf("%q after %d calls that cost %+v", message, host.Admitted, host.Spent)
		}
	})
}

func TestErrorsOfOtherServers(t *testing.T) {
	tests := []struct {
		status int
		body   string
		kind   runners.FailureKind
		phrase string
	}{
		{404, `{"error":"no such model, pull it first"}`, runners.FailInvalid, "404: no such model, pull it first)"},
		{400, `{"object":"error","message":"too long","code":400}`, runners.FailInvalid, "400: too long)"},
		{429, `[{"error":{"code":429,"message":"quota per minute, see billing"}}]`, runners.FailRateLimit, "429: quota per minute"},
		{429, `{"error":{"type":"rate_limit_error","message":"m","details":{"error_code":"enforced_spend_limit_reached"}}}`, runners.FailQuota, "limit"},
		{402, `{"error":{"message":"Insufficient Balance"}}`, runners.FailQuota, "Insufficient Balance"},
		{403, "\x1b[2Jno\r\n" + testKey, runners.FailAuth, "403: [2Jno [key])"},
		{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, runners.FailAuth, "check the key"},
		{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"message\":\"why\"}"}}}`, runners.FailInvalid, "error: why"},
		{413, ``, runners.FailInvalid, "too large (HTTP 413)"},
		{502, "<html>" + strings.Repeat("x", 1<<20), runners.FailOutage, "xx…)"},
		{308, ``, runners.FailInvalid, `redirects to "/moved"`},
		{200, `<html>Sign in</html>`, runners.FailInvalid, "Sign in"},
		{200, `{"error":{"message":"unexpected endpoint"}}`, runners.FailInvalid, `"unexpected endpoint"`},
	}
	eachProvider(t, func(t *testing.T, p provider) {
		for _, test := range tests {
			url, _ := serveRaw(t, test.status, http.Header{"Location": {"/moved?token=t"}}, test.body)
			host := &runnertest.Host{}
			message := mustFail(t, p.runner(url), briefly(host), test.kind, url, test.phrase)
			if len(message) > 600 || !host.Spent.IsZero() {
				t.Errorf("HTTP %d gave %d bytes and cost %+v", test.status, len(message), host.Spent)
			}
		}
	})
}

func TestPingsAreSignsOfLife(t *testing.T) {
	pings := map[fakemodel.API]string{fakemodel.Anthropic: "event: ping\ndata: {}\n\n", fakemodel.Chat: ": waiting\n\n", fakemodel.Responses: ": waiting\n\n"}
	eachProvider(t, func(t *testing.T, p provider) {
		url, _ := serveRaw(t, http.StatusOK, eventStream, pings[p.api])
		signs := 0
		_, err := p.new(url, testKey).Stream(t.Context(), native.Request{Model: "m", Alive: func() { signs++ }})
		if err == nil || signs < 2 {
			t.Errorf("got error %v, and %d signs of life for the headers and a ping", err, signs)
		}
	})
}
