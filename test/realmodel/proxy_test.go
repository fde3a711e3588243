package realmodel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// A body is a request's JSON object.
type body map[string]json.RawMessage

func (b body) set(field string, value any) { b[field], _ = json.Marshal(value) }

// A steering changes a model call on its way to the server.
type steering func(body)

// oneSentence keeps the model from rambling, in each API's words. A sentence without end fails the test, where it would hang it.
func oneSentence(b body) {
	const longest = 100
	b.set("stop", []string{"."})
	b.set("stop_sequences", []string{"."})
	b.set("max_tokens", longest)
	b.set("max_output_tokens", longest)
	b["options"] = fmt.Appendf(nil, `{"stop":["."],"num_predict":%d}`, longest)
}

// says forces an answer.
func says(text string) steering {
	return func(b body) {
		b.set("tool_choice", "none")
		b.set("grammar", fmt.Sprintf("root ::= %q", text))
		b["format"] = fmt.Appendf(nil, `{"const":%q}`, text)
	}
}

// done follows a tool's result. Left alone, the model would imitate the call for ever.
var done = says("Done")

// An exchange is a model call, as its client sent it, and the server's answer.
type exchange struct {
	path, request string
	status        int
	contentType   string
	answer        string
}

// A proxy records the model calls that pass through it.
type proxy struct {
	url, serverURL string

	mu sync.Mutex
	// plan steers the next calls, one each. Those after it get oneSentence.
	plan      []steering
	exchanges []*exchange
}

func newProxy(t *testing.T, serverURL string) *proxy {
	target, err := url.Parse(serverURL)
	check(t, err)
	forward := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	p := &proxy{serverURL: serverURL}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e := p.begin(r); e != nil {
			w = recorder{ResponseWriter: w, proxy: p, exchange: e}
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	p.url = front.URL
	return p
}

// begin steers a model call. It returns nil for any other request.
func (p *proxy) begin(r *http.Request) *exchange {
	sent, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(sent))
	var b body
	isCall := slices.Contains([]string{"/api/chat", "/v1/chat/completions", "/v1/messages", "/v1/responses"}, r.URL.Path)
	if !isCall || json.Unmarshal(sent, &b) != nil || (b["messages"] == nil && b["input"] == nil) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	steer := oneSentence
	if len(p.plan) > 0 {
		steer = p.plan[0]
		p.plan = p.plan[1:]
	}
	steer(b)
	// Outside its own API, Ollama samples unless the request forbids it, whatever the model's settings say.
	b.set("temperature", 0)
	steered, _ := json.Marshal(b)
	r.Body = io.NopCloser(bytes.NewReader(steered))
	r.ContentLength = int64(len(steered))
	r.Header.Del("Accept-Encoding")
	e := &exchange{path: r.URL.Path, request: string(sent)}
	p.exchanges = append(p.exchanges, e)
	return e
}

func (p *proxy) steer(plan ...steering) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan = plan
}

func (p *proxy) calls() (all []exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.exchanges {
		all = append(all, *e)
	}
	return all
}

type recorder struct {
	http.ResponseWriter
	proxy    *proxy
	exchange *exchange
}

func (r recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r recorder) WriteHeader(status int) {
	r.proxy.mu.Lock()
	r.exchange.status = status
	r.exchange.contentType = r.Header().Get("Content-Type")
	r.proxy.mu.Unlock()
	r.ResponseWriter.WriteHeader(status)
}

func (r recorder) Write(piece []byte) (int, error) {
	r.proxy.mu.Lock()
	r.exchange.answer += string(piece)
	r.proxy.mu.Unlock()
	return r.ResponseWriter.Write(piece)
}

// tokens has the form of rota's usage in JSON. Input includes Cached.
type tokens struct {
	Input  int `json:"input_tokens"`
	Cached int `json:"cached_tokens"`
	Output int `json:"output_tokens"`
}

func (t tokens) plus(more tokens) tokens {
	return tokens{Input: t.Input + more.Input, Cached: t.Cached + more.Cached, Output: t.Output + more.Output}
}

// counted reads the server's counts from its answer, with none of rota's code.
func (e exchange) counted() tokens {
	last := func(fields string) int {
		all := regexp.MustCompile(`"(?:`+fields+`)":(\d+)`).FindAllStringSubmatch(e.answer, -1)
		if len(all) == 0 {
			return 0
		}
		value, _ := strconv.Atoi(all[len(all)-1][1])
		return value
	}
	// Only Anthropic's API leaves what was cached out of the input.
	readFromCache := last("cache_read_input_tokens")
	return tokens{
		Input:  last("prompt_tokens|prompt_eval_count|input_tokens") + readFromCache,
		Cached: last("cached_tokens") + readFromCache,
		Output: last("completion_tokens|eval_count|output_tokens"),
	}
}
