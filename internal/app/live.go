package app

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/clip"
	"github.com/rota-agents/rota/internal/handoff"
	"github.com/rota-agents/rota/internal/harness"
	"github.com/rota-agents/rota/internal/tools"
)

func (a *App) liveDir() string { return filepath.Join(string(a.Home), "live") }

// CodexSessions is where the sessions of interactive Codex are told apart.
func (a *App) CodexSessions() harness.CodexSessions { return harness.CodexSessions(a.liveDir()) }

// Live returns the agent that an interactive CLI speaks as.
func (a *App) Live(name string) harness.Agent {
	return harness.Agent{
		Inbox: harness.Inbox{Conn: a.Conn, Threads: a.Threads, Name: name}, Dir: a.liveDir(),
		Render: agents.Transcript, Checks: agents.CheckReport,
	}
}

// Hook answers a harness's events.
func (a *App) Hook(name string, dialect harness.Dialect) harness.Hook {
	return harness.Hook{Agent: a.Live(name), Dialect: dialect, Claims: a.Claims(), Standing: func(ctx context.Context, session string) (string, error) {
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

// ServeMCP is `rota mcp`. Inside a turn it offers the tools of that turn's gate. Otherwise it
// speaks for a live agent, and keeps its session awake if that can be done.
func (a *App) ServeMCP(ctx context.Context, name, cli string, session *harness.Session, in io.ReadCloser, out io.WriteCloser) error {
	server := harness.Server{Tools: tools.Reach(a.Conn, a.Threads)}
	parts := []Part{a.whileConnected}
	if a.Grant == "" {
		live := a.Live(name)
		server = harness.Server{
			Tools:     tools.NewDirect(a.teamTools(a.Threads, a.Claims(), name, nil), a.Threads, a.Desk(), name),
			Resources: &harness.Resources{Agent: live, Notes: a.Notes},
		}
		// This makes its name known, also before its first hook.
		if _, err := live.Letters(ctx); err != nil {
			return err
		}
		leave, err := a.Attend(ctx, name, cli, func() (open, busy bool) { return session == nil || session.Open(), live.Busy() })
		if err != nil {
			return err
		}
		defer leave()
		if session != nil {
			parts = append(parts, func(ctx context.Context) error {
				if err := a.KeepAwake(ctx, name, *session); err != nil && ctx.Err() == nil {
					a.Warn("this session will not be woken: " + err.Error())
				}
				return nil
			})
		}
	}
	return together(ctx, func(ctx context.Context) error { return server.Serve(ctx, in, out) }, parts)
}

// KeepAwake wakes a session for its news, until it has quit or ctx or the connection ends.
func (a *App) KeepAwake(ctx context.Context, name string, session harness.Session) error {
	return a.Live(name).KeepAwake(ctx, session, harness.UsualSchedule, func(err error) { a.Warn("a wake failed: " + err.Error()) })
}

func (a *App) whileConnected(ctx context.Context) error {
	select {
	case <-a.Conn.Done():
		return a.Conn.Err()
	case <-ctx.Done():
		return nil
	}
}
