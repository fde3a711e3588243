package app

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/live"
	"github.com/rota-agents/rota/internal/mirror/handoff"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/runners"
)

func (a *App) liveDir() string { return filepath.Join(string(a.Home), "live") }

// CodexSessions is where the sessions of interactive Codex are told apart.
func (a *App) CodexSessions() live.CodexSessions { return live.CodexSessions(a.liveDir()) }

// Live returns the agent that an interactive CLI speaks as.
func (a *App) Live(name string) live.Agent {
	return live.Agent{
		Inbox: live.Inbox{Conn: a.Conn, Threads: a.Threads, Name: name}, Dir: a.liveDir(),
		Render: agents.Transcript, Checks: agents.CheckReport,
	}
}

// Hook answers a harness's events.
func (a *App) Hook(name string, dialect live.Dialect) live.Hook {
	return live.Hook{Agent: a.Live(name), Dialect: dialect, Claims: a.Claims(), Standing: func(ctx context.Context, session string) (string, error) {
		agent, _ := a.Config.Configured(name)
		notes, err := a.KeeperContext(ctx, agent.KeeperTags)
		note, found := a.noteBefore(time.Now())
		if err != nil || !found {
			return notes, err
		}
		mayAct, err := a.takeLeave(ctx, a.leaveFor(note), "live-"+session)
		// A cut through the frame around it would be worse.
		return paragraphs(notes, handoff.Present(note.Path, clip.Middle(note.Text, 6000-len(notes)), note.Written, mayAct)), err
	}}
}

// ServeMCP is `rota mcp`. Inside a turn it offers the tools of that turn's gate. Otherwise it speaks
// for a live agent, whose name nameFor gives from the session's ROTA_AGENT.
func (a *App) ServeMCP(ctx context.Context, cli string, nameFor func(variable string) (string, error), in io.ReadCloser, out io.WriteCloser) error {
	if a.Grant == "" && os.Getenv(names.GeminiWorker) != "" {
		// Gemini starts the connected server beside the turn's own, and has kept the grant from it.
		return live.Server{Tools: runners.NoTools{}}.Serve(ctx, in, out)
	}
	name, err := nameFor(os.Getenv("ROTA_AGENT"))
	if err == nil {
		err = a.Connect(ctx)
	}
	if err != nil {
		return err
	}
	server, parts := a.liveServer(name), []Part{a.whileConnected}
	switch {
	case a.Grant != "":
		server = live.Server{Tools: tools.Reach(a.Conn, a.Threads)}
	case cli == live.Codex:
		server.ForThread = func(thread string) (live.Server, error) {
			if session, ok := a.CodexSessions().Find(a.Root, thread); ok {
				own, err := nameFor(session.Name)
				return a.liveServer(own), err
			}
			return server, nil
		}
		parts = append(parts, func(ctx context.Context) error {
			a.CodexSessions().Host(ctx, a.Root, func(ctx context.Context, session live.CodexSession) {
				if err := a.hostCodex(ctx, session, nameFor); err != nil && ctx.Err() == nil {
					a.Warn("a session will not be woken: " + advice.CommandLine(err))
				}
			})
			return nil
		})
	default:
		leave, err := a.attendLive(ctx, name, cli)
		if err != nil {
			return err
		}
		defer leave()
	}
	return together(ctx, func(ctx context.Context) error { return server.Serve(ctx, in, out) }, parts)
}

func (a *App) liveServer(name string) live.Server {
	return live.Server{
		Tools:     tools.NewDirect(a.teamTools(a.Threads, a.Claims(), name, nil), a.Threads, a.Desk(), name),
		Resources: &live.Resources{Agent: a.Live(name), Notes: a.Notes},
	}
}

func (a *App) attendLive(ctx context.Context, name, cli string) (leave func(), err error) {
	live := a.Live(name)
	// This makes its name known, also before its first hook.
	if _, err := live.Letters(ctx); err != nil {
		return nil, err
	}
	return a.Attend(ctx, name, cli, live.Busy)
}

func (a *App) hostCodex(ctx context.Context, session live.CodexSession, nameFor func(string) (string, error)) error {
	name, err := nameFor(session.Name)
	if err != nil {
		return err
	}
	leave, err := a.attendLive(ctx, name, live.Codex)
	if err != nil {
		return err
	}
	defer leave()
	return a.KeepAwake(ctx, name, a.CodexSessions().Waker(session))
}

// KeepAwake wakes a session for its news, until it has quit or ctx or the connection ends.
func (a *App) KeepAwake(ctx context.Context, name string, session live.Session) error {
	return a.Live(name).KeepAwake(ctx, session, live.UsualSchedule, func(err error) { a.Warn("a wake failed: " + advice.CommandLine(err)) })
}

func (a *App) whileConnected(ctx context.Context) error {
	select {
	case <-a.Conn.Done():
		return a.Conn.Err()
	case <-ctx.Done():
		return nil
	}
}
