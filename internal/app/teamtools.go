package app

import (
	"context"
	"os"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/team"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

func (a *App) teamTools(client *threads.Client, name, thread string) []tool.Tool {
	speaker := team.Speaker{
		Client: client, Name: name, Thread: thread, Render: agents.Transcript,
		Plan: func(ctx context.Context, spec threads.Spec, specs, to []string) (threads.Spec, error) {
			recruits, err := a.Team(ctx, TeamFlags{Agents: specs})
			if err == nil {
				spec.To, err = a.Recipients(ctx, to)
			}
			return a.Spec(spec, recruits), err
		},
	}
	notebook := team.Notebook{Notes: a.Notes, Author: name, Changed: a.WriteNotes}
	return slices.Concat(speaker.Tools(), notebook.Tools(), []tool.Tool{team.ProjectContext(a.Contexts)})
}

// ToolsOf returns the tools that `rota mcp` offers: inside a turn, those of that turn's gate.
func (a *App) ToolsOf(name string) runners.Tools {
	if a.Grant != "" {
		return tools.Reach(a.Conn, a.Threads)
	}
	return tools.Direct{Tools: a.teamTools(a.Threads, name, ""), Client: a.Threads, Desk: a.Desk(), Agent: name}
}

// WhileConnected runs work until ctx or the connection ends.
func (a *App) WhileConnected(ctx context.Context, work Part) error {
	return together(ctx, work, []Part{func(ctx context.Context) error {
		select {
		case <-a.Conn.Done():
			return a.Conn.Err()
		case <-ctx.Done():
			return nil
		}
	}})
}

// mcpServer is how a vendor CLI starts `rota mcp` for a session, or nil if no other process can reach the bus.
func (a *App) mcpServer(lastingEnv, toolNames []string) *runners.MCPServer {
	self, err := os.Executable()
	if err != nil || a.Private {
		return nil
	}
	server := &runners.MCPServer{Command: []string{self, "mcp", "--root", a.Root}, Env: append(a.busVariables(), lastingEnv...), Tools: toolNames}
	if a.configFile != "" {
		server.Command = append(server.Command, "--config", a.configFile)
	}
	// These decide which settings it reads, and some CLIs pass on nothing else.
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "ROTA_TRUST"} {
		if value, set := os.LookupEnv(name); set {
			server.Env = append(server.Env, name+"="+value)
		}
	}
	return server
}
