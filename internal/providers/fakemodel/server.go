package fakemodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxBody is the Anthropic limit on a request.
const maxBody = 32 << 20

// A Server answers model calls from a [Script].
type Server struct {
	script  Script
	url     string
	http    *http.Server
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	requests []Request
	refused  []string
}

// A protocol is what differs between the APIs.
type protocol struct {
	api API
	// parse fills in a request from its Body, or says why the real service would refuse it.
	parse  func(*Request, http.Header) error
	stream func(*stream, Request, Reply)
	// whole answers a request that wants no stream. It may be nil.
	whole func(http.ResponseWriter, Request, Reply)
}

var protocols = map[string]protocol{
	"/v1/messages":         {api: Anthropic, parse: parseAnthropic, stream: streamAnthropic},
	"/v1/chat/completions": {api: Chat, parse: parseChat, stream: streamChat},
	"/v1/responses":        {api: Responses, parse: parseResponses, stream: streamResponses},
}

// Start serves script on a free loopback port until Close.
func Start(script Script) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{script: script, url: "http://" + listener.Addr().String(), cancel: cancel}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
	}
	s.running.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

// URL is the server's address, without /v1.
func (s *Server) URL() string { return s.url }

// Requests returns the requests that reached the script, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refused says why requests were turned away, apart from the faults that the script asked for.
func (s *Server) Refused() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

// Close hangs up on every client and waits for the script to return. It may be repeated.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	_ = s.http.Close()
	s.cancel()
	s.running.Wait()
}

// enter counts a handler in, unless Close is already waiting.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	// Vendor CLIs probe with GET and HEAD, and carry on without an answer.
	if r.Method != http.MethodPost || !s.enter() {
		http.NotFound(w, r)
		return
	}
	defer s.running.Done()

	p, known := protocols[r.URL.Path]
	if !known {
		p, known = geminiProtocol(r.URL.Path)
	}
	if !known {
		s.refuse(w, Chat, refusal(http.StatusNotFound, "no such route: "+r.URL.Path))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		s.refuse(w, p.api, refusal(http.StatusRequestEntityTooLarge, "the request is larger than 32 MiB"))
	}
	if err != nil {
		return
	}
	request := Request{API: p.api, Key: keyOf(p.api, r.Header), Body: body, Done: r.Context().Done()}
	if request.Key == "" {
		missing := errorFor(p.api, Unauthorized, request)
		missing.Message = "no API key was sent"
		s.refuse(w, p.api, missing)
		return
	}
	if err := p.parse(&request, r.Header); err != nil {
		s.refuse(w, p.api, refusal(http.StatusBadRequest, err.Error()))
		return
	}
	s.answer(w, p, request)
}

func (s *Server) answer(w http.ResponseWriter, p protocol, request Request) {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	reply := withDefaults(s.script(request), p.api)
	maps.Copy(w.Header(), reply.Header)
	if reply.Fault == TooLong {
		tooLong(request, cmp.Or(reply.Window, 8192)).write(w, p.api)
		return
	}
	if failure := errorFor(p.api, reply.Fault, request); failure.status != 0 {
		failure.write(w, p.api)
		return
	}
	if !request.Stream && p.whole != nil {
		p.whole(w, request, reply)
		return
	}
	// Checked last: after a 404, Claude Code asks again without streaming, and must get the same fault.
	if !request.Stream {
		s.refuse(w, p.api, refusal(http.StatusBadRequest, "stream must be true: the scripted model only streams"))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	events := &stream{w: w, pace: reply.Pace, done: request.Done}
	events.keepAlive(reply.HiddenFor)
	p.stream(events, request, reply)
}

func (s *Server) refuse(w http.ResponseWriter, api API, why apiError) {
	s.mu.Lock()
	s.refused = append(s.refused, why.Message)
	s.mu.Unlock()
	why.write(w, api)
}

func keyOf(api API, header http.Header) string {
	if key := header.Get("X-Api-Key"); key != "" && api == Anthropic {
		return key
	}
	if key := header.Get("X-Goog-Api-Key"); key != "" && api == Gemini {
		return key
	}
	return strings.TrimSpace(strings.TrimPrefix(header.Get("Authorization"), "Bearer"))
}

func withDefaults(reply Reply, api API) Reply {
	reply.InputTokens = cmp.Or(reply.InputTokens, 100)
	reply.OutputTokens = cmp.Or(reply.OutputTokens, 10)
	prefix := "call"
	if api == Anthropic {
		prefix = "toolu"
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(call.ID, newID(prefix))
	}
	return reply
}
