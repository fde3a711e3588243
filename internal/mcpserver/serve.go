// Package mcpserver is `rota mcp`: threads, notes and the team's tools for an MCP client.
package mcpserver

import (
	"context"
	"io"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/live"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/teamtools"
	"github.com/rota-agents/rota/threads"
)

// Services are what the server answers with.
type Services struct {
	Settings *settings.Project
	Conn     *bus.Conn
	Client   *threads.Client
	Links    *linking.Service
	Ops      ops.Set
	Live     live.Project
}

// Options says whom the server speaks for.
type Options struct {
	// Name is the agent's. NameFor gives that of another session which shares the server, from its ROTA_AGENT.
	Name    string
	NameFor func(variable string) (string, error)
	// Harness is the CLI that is the client, or "".
	Harness string
	In      io.ReadCloser
	Out     io.WriteCloser
}

// Serve is `rota mcp`. Inside a turn it offers the tools of that turn's gate. Otherwise it speaks for a live agent.
func (s Services) Serve(ctx context.Context, opts Options) error {
	server := s.liveServer(opts.Name)
	tasks := []group.Task{s.whileConnected}
	switch {
	case s.Settings.Grant != "":
		server = Server{Tools: tools.NewRemoteClient(s.Conn, s.Client)}
	case opts.Harness == live.Codex:
		server.ForThread = func(thread string) (Server, error) {
			session, ok := s.Live.CodexSessions().Find(s.Settings.Root, thread)
			if !ok {
				return server, nil
			}
			name, err := opts.NameFor(session.Name)
			return s.liveServer(name), err
		}
		tasks = append(tasks, func(ctx context.Context) error {
			s.Live.CodexSessions().Host(ctx, s.Settings.Root, func(ctx context.Context, session live.CodexSession) {
				if err := s.hostCodex(ctx, session, opts.NameFor); err != nil && ctx.Err() == nil {
					s.Settings.Warnf("a session will not be woken: %v", err)
				}
			})
			return nil
		})
	default:
		stop, err := s.attend(ctx, opts.Name, opts.Harness)
		if err != nil {
			return err
		}
		defer stop()
	}
	return group.Run(ctx, func(ctx context.Context) error { return server.Serve(ctx, opts.In, opts.Out) }, tasks)
}

func (s Services) liveServer(name string) Server {
	speaker := teamtools.Speaker{
		Name: name, Threads: s.Ops.Threads, Notes: s.Ops.Notes, Claims: s.Ops.Claims, Contexts: s.Links.Contexts,
		Await: s.Live.Agent(name).Await,
	}
	return Server{
		Tools:     tools.NewDirect(speaker.Tools(), s.Client, s.Ops.Approvals.Queue, name),
		Resources: &Resources{Name: name, Threads: s.Ops.Threads, Notes: s.Ops.Notes},
	}
}

// attend shows that an agent is there, until stop is called.
func (s Services) attend(ctx context.Context, name, harness string) (stop func(), err error) {
	agent := s.Live.Agent(name)
	// Reading its inbox makes its name known, also before its first hook.
	if _, err := agent.Letters(ctx); err != nil {
		return nil, err
	}
	return s.Ops.Status.Attend(ctx, name, harness, agent.Busy)
}

func (s Services) hostCodex(ctx context.Context, session live.CodexSession, nameFor func(string) (string, error)) error {
	name, err := nameFor(session.Name)
	if err != nil {
		return err
	}
	stop, err := s.attend(ctx, name, live.Codex)
	if err != nil {
		return err
	}
	defer stop()
	return s.Live.KeepAwake(ctx, name, s.Live.CodexSessions().Waker(session))
}

func (s Services) whileConnected(ctx context.Context) error {
	select {
	case <-s.Conn.Done():
		return s.Conn.Err()
	case <-ctx.Done():
		return nil
	}
}
