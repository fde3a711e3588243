// Package live lets interactive CLIs take part in threads, through their hooks and by waking them.
package live

import (
	"context"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A Project is where interactive sessions take part in threads.
type Project struct {
	Conn    *bus.Conn
	Threads *threads.Client
	// Dir keeps what the processes of one session share.
	Dir  string
	Warn func(string)
}

// CodexSessions is where the sessions of interactive Codex are told apart.
func (p Project) CodexSessions() CodexSessions { return CodexSessions(p.Dir) }

// Agent returns the agent that an interactive CLI speaks as.
func (p Project) Agent(name string) Agent {
	return Agent{
		Inbox: Inbox{Conn: p.Conn, Threads: p.Threads, Name: name}, Dir: p.Dir,
		Render: agents.Transcript, Checks: agents.CheckReport,
	}
}

// KeepAwake wakes a session for its news, until it has quit or ctx or the connection ends.
func (p Project) KeepAwake(ctx context.Context, name string, session Session) error {
	return p.Agent(name).KeepAwake(ctx, session, UsualSchedule, func(err error) { p.Warn("a wake failed: " + advice.CommandLine(err)) })
}
