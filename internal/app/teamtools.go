package app

import (
	"context"
	"os"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/tools/team"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// teamTools are those of an agent that is taking a turn in a thread, or in none if that is nil.
func (a *App) teamTools(client *threads.Client, board claims.Board, name string, in *threads.State) []tool.Tool {
	speaker := team.Speaker{
		Client: client, Name: name, Render: agents.Transcript, Changed: a.WriteThread, Diff: a.Diff,
		Waiting: func() func() { return a.lend(client.Inside()) },
		Plan: func(ctx context.Context, spec threads.Spec, specs, to []string) (threads.Spec, error) {
			_, spec, err := a.PlanThread(ctx, ThreadFlags{TeamFlags: TeamFlags{Agents: specs}, Spec: spec, Recipients: to, NoCheck: true})
			return spec, err
		},
	}
	if in != nil && !in.Solo {
		speaker.Thread = in.ID
	}
	if in == nil {
		speaker.Await = func(ctx context.Context, room int, write func(string) error) error {
			return a.Live(name).Await(ctx, room, write)
		}
	}
	notebook := team.Notebook{Notes: a.Notes, Author: name, Changed: a.WriteNotes}
	return slices.Concat(speaker.Tools(), notebook.Tools(), []tool.Tool{team.ClaimFiles(board, name, speaker.Thread), team.ProjectContext(a.Contexts)})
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
