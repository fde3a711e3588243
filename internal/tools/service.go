// Package tools is the tool service: one registry and one gate, reached over the bus, for every
// tool call that an agent makes in a checkout.
package tools

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/base/redact"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/tools/allowed"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Options configures a service.
type Options struct {
	// Worker is the id of the worker whose turns the service is for.
	Worker string
	// Queue is where a person is asked. If it is nil there is nobody, and whatever would ask is denied.
	Queue *asks.Queue
	// Present, if set, says whether anybody is at the queue right now. A thread that waits for the user does not ask.
	Present  func() bool
	Redactor *redact.Redactor
	// Allow has the patterns that the user gave for this run, and Always those kept for the project.
	// Unlike [Scope.Allow], they count in the mode ask too.
	Allow  []string
	Always *allowed.List
	// Warn, if set, is told if Always cannot be read or written.
	Warn func(string)
}

func (o Options) warnOf(err error) {
	if err != nil && o.Warn != nil {
		o.Warn(err.Error())
	}
}

// A Toolset is the means to work on one checkout.
type Toolset struct {
	Tools []tool.Tool
	// Servers, if set, has more tools.
	Servers Source
	// Workspace and Shell judge what vendor CLIs ask to do with their own tools.
	Workspace *firewall.Workspace
	Shell     tool.Tool
}

// A Source has tools that may change at any time. It is safe for concurrent use.
type Source interface {
	Tools() []tool.Tool
	// Refresh brings the tools up to date.
	Refresh(context.Context)
}

// Names lists the names of tools, and that of ask_human, which every scope has.
func Names(tools []tool.Tool) []string {
	names := []string{askHumanName}
	for _, t := range tools {
		names = append(names, t.Spec.Name)
	}
	return names
}

// A Scope is what the gate knows about one attempt at a turn.
type Scope struct {
	Floor    *threads.Floor
	Session  string
	Approval approval.Mode
	Toolset  Toolset
	// Shared offers the toolset's tools, and Own are more for this turn alone.
	Shared bool
	Own    []tool.Tool
	// Allow holds patterns such as "run_shell go test *".
	Allow []string
	// Check is a shell line that auto_edit need not ask about, also with harmless commands around it.
	Check string
	// Claimed, if set, returns an error if another agent has claimed one of these files.
	Claimed func(ctx context.Context, files ...string) error
	// Denied, if set, is told of each call that is refused. It may be called concurrently.
	Denied func(call string, why threads.Refusal)
	// Env is the whole environment of the children that tools start.
	Env []string
	// Background, if set, keeps what commands leave running. Close it after the scope is shut.
	Background *proc.Background
	// Checkpoint is called before each call with effects, and what it returns after.
	// paths is nil if anything may change.
	Checkpoint func(ctx context.Context, what string, paths []string) (after func(), err error)
}

// A Service answers the tool calls of one worker's turns.
type Service struct {
	conn    *bus.Conn
	opts    Options
	service *bus.Service

	mu    sync.Mutex
	gates map[string]*gate
}

const (
	verbList = "list"
	verbCall = "call"
	// heartbeat is how long a request waits for a result before it is told to ask again.
	heartbeat = 5 * time.Second
)

type listRequest struct {
	Grant string `json:"grant"`
}

type callRequest struct {
	Grant string           `json:"grant"`
	Call  runners.ToolCall `json:"call"`
	// Recall asks only what became of the call.
	Recall bool `json:"recall,omitempty"`
	// Permission asks only whether a vendor CLI may make the call itself.
	Permission *runners.Permission `json:"permission,omitempty"`
}

type callReply struct {
	// Result is nil while the call is still running.
	Result *runners.ToolResult `json:"result,omitempty"`
}

// Start starts a service.
func Start(ctx context.Context, conn *bus.Conn, opts Options) (*Service, error) {
	s := &Service{conn: conn, opts: opts, gates: map[string]*gate{}}
	var err error
	s.service, err = conn.Serve(ctx, "rota-tools",
		bus.Handle(bus.Tools(opts.Worker, verbList), s.list),
		bus.Handle(bus.Tools(opts.Worker, verbCall), s.call))
	return s, err
}

// GuestRoutes answer a turn's own processes, whichever grant they name. These cannot ask for a CLI's permissions.
func (s *Service) GuestRoutes(grant string) []bus.Route {
	return []bus.Route{
		bus.Handle(bus.Tools(s.opts.Worker, verbList), func(ctx context.Context, _ listRequest) ([]runners.ToolSpec, error) {
			return s.list(ctx, listRequest{Grant: grant})
		}),
		bus.Handle(bus.Tools(s.opts.Worker, verbCall), func(ctx context.Context, r callRequest) (callReply, error) {
			return s.call(ctx, callRequest{Grant: grant, Call: r.Call, Recall: r.Recall})
		}),
	}
}

// Stop stops answering. Scopes must have been closed.
func (s *Service) Stop() { s.service.Stop() }

// Open lets a turn call tools until ctx ends or shut is called. shut cancels the calls that are
// running, and waits for them.
func (s *Service) Open(ctx context.Context, scope Scope) (_ Client, shut func()) {
	grant := scope.Floor.Grant.ID
	g := &gate{Scope: scope, conn: s.conn, opts: &s.opts, calls: map[string]*runningCall{}}
	g.ctx, g.cancel = context.WithCancel(ctx)
	own := scope.Floor.Grant
	own.Worker = s.opts.Worker

	s.mu.Lock()
	defer s.mu.Unlock()
	s.gates[grant] = g
	return Client{conn: s.conn, grant: func(context.Context) (threads.Grant, error) { return own, nil }}, func() {
		s.mu.Lock()
		delete(s.gates, grant)
		s.mu.Unlock()
		g.shut()
	}
}

func (s *Service) gate(grant string) (*gate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.gates[grant]; g != nil {
		return g, nil
	}
	return nil, threads.ErrRevoked
}

func (s *Service) list(ctx context.Context, r listRequest) ([]runners.ToolSpec, error) {
	g, err := s.gate(r.Grant)
	if err != nil {
		return nil, err
	}
	g.refreshTools(ctx)
	var specs []runners.ToolSpec
	for _, t := range g.offered() {
		specs = append(specs, t.Spec)
	}
	return specs, nil
}

func (s *Service) call(ctx context.Context, r callRequest) (callReply, error) {
	if strings.TrimSpace(r.Call.Key) == "" {
		return callReply{}, bus.ErrInvalid.With("a tool call needs a unique key")
	}
	g, err := s.gate(r.Grant)
	if err != nil {
		return callReply{}, err
	}
	call, err := g.join(r)
	if err != nil {
		return callReply{}, err
	}
	select {
	case <-call.done:
		return callReply{&call.result}, call.err
	case <-time.After(heartbeat):
		return callReply{}, nil
	case <-ctx.Done():
		return callReply{}, context.Cause(ctx)
	}
}
