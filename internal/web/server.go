// Package web is the HTTP server of `rota up`: the console, its API and Keeper's.
//
// Every request passes the guard before it is routed, so a route needs no checks of its own.
package web

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/keeper"
)

// Options says where a server listens and what it serves.
type Options struct {
	// Listen is host:port, :port or a bare port. The host defaults to 127.0.0.1, and "" takes a free port.
	Listen string
	// Notes are changed in the user's name.
	Notes *ops.Notes
	// Model returns the model that writes a tag's document for an agent, whose name may be empty.
	// If it or its result is nil there is none, and the transcript is stored.
	Model func(ctx context.Context, agent, tag string) (keeper.Model, error)
	// Project, if set, adds the console.
	Project *Project
}

// A Server is bound to a loopback address, and answers those who have its token.
type Server struct {
	listener net.Listener
	token    string
	limits   limits
	router   *router
	// ticket is the one that has been issued and not used.
	ticket atomic.Pointer[string]
	// entered gets a value when a browser has been admitted.
	entered chan struct{}
	tabs    *tabs
	// start is the page that the address leads to, unless that is the first.
	start string
}

// Listen binds the address. One that is malformed, not loopback, or taken is [bus.ErrInvalid].
func Listen(opts Options) (*Server, error) {
	listener, err := bind(opts.Listen)
	if err != nil {
		return nil, err
	}
	return newServer(listener, opts), nil
}

func newServer(listener net.Listener, opts Options) *Server {
	routes := &router{}
	events := eventSocket{notes: opts.Notes}
	pages := &console{Project: opts.Project, tabs: &tabs{}}
	routes.add("GET /{$}", func(w http.ResponseWriter, r *http.Request) error {
		if wantsSocket(r) {
			return events.serve(w, r)
		}
		if opts.Project != nil && wantsPage(r) {
			return pages.threadsPage(w, r)
		}
		return reply(w, http.StatusOK, about{Name: "rota", Routes: routes.names()})
	})
	routes.add("GET /ws", events.serve)
	keeperAPI{notes: opts.Notes, model: opts.Model}.addTo(routes)
	s := &Server{listener: listener, token: rand.Text(), limits: defaultLimits, router: routes, tabs: pages.tabs, entered: make(chan struct{}, 1)}
	routes.alias("GET /assets/{name...}", serveAsset)
	routes.alias("POST "+entrancePath, s.admit)
	if opts.Project != nil {
		pages.addTo(routes)
		s.start = startPage(opts.Project.Console)
	}
	return s
}

// URL is the address to open. It holds the token.
func (s *Server) URL() string {
	return "http://" + s.listener.Addr().String() + "/?token=" + s.token
}

// Watched reports whether the console is open in a browser.
func (s *Server) Watched() bool { return s.tabs.watched() }

// Visited reports whether it has ever been.
func (s *Server) Visited() bool { return s.Watched() || s.tabs.left.Load() != nil }

// farewell is how long a client has to take its last reply, or to answer the closing of its WebSocket.
const farewell = time.Second

var errStopping = bus.ErrUnavailable.With("the server is stopping")

// Serve answers requests until ctx ends, and returns nil once all of them and all WebSockets have ended.
func (s *Server) Serve(ctx context.Context) error {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	var busy sync.WaitGroup
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// A WebSocket's handler outlasts its connection's place in the count.
			busy.Add(1)
			defer busy.Done()
			s.guard(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				busy.Add(1)
			case http.StateClosed, http.StateHijacked:
				busy.Done()
			}
		},
		BaseContext:                  func(net.Listener) context.Context { return context.WithValue(life, lifeKey{}, life) },
		DisableGeneralOptionsHandler: true,
		MaxHeaderBytes:               s.limits.headerSize,
		ReadHeaderTimeout:            s.limits.headerTime,
		ReadTimeout:                  s.limits.requestTime,
		IdleTimeout:                  s.limits.idleTime,
	}

	stop := sync.OnceFunc(func() {
		end(errStopping)
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		if server.Shutdown(last) != nil {
			_ = server.Close()
		}
	})
	defer context.AfterFunc(ctx, stop)()
	err := server.Serve(impatientListener{Listener: s.listener, writeTime: s.limits.writeTime})
	stop()
	busy.Wait()
	if ctx.Err() == nil {
		return fmt.Errorf("the HTTP server stopped: %w", err)
	}
	return nil
}

// Close frees the address of a server that was never served. It may be repeated.
func (s *Server) Close() { _ = s.listener.Close() }
