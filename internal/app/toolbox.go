package app

import (
	"context"
	"os"
	"slices"

	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/files"
	"github.com/rota-agents/rota/internal/tools/git"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/tools/shell"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

// A bench is the tools that work on one folder, with the MCP servers among them.
type bench struct {
	tools.Bench
	servers *mcpclient.Set
}

func (a *App) openBench(ctx context.Context, servers []mcpclient.Server) (*bench, error) {
	rules := firewall.Options{Root: a.Root, Hidden: append(a.busSecretFiles(), string(a.Home)), Env: a.withoutKeys(os.Environ()), UserIgnoreFile: userIgnoreFile()}
	ws, err := firewall.Open(rules)
	if err != nil {
		return nil, err
	}
	policy := a.sandbox()
	b := &bench{Bench: tools.Bench{Workspace: ws, Shell: shell.Tool(shell.Options{Root: a.Root, Sandbox: policy, Protected: ws.Protection})}}
	b.Tools = slices.Concat(files.Tools(ws), git.Tools(ws, git.Options{Redact: a.Redact, Sandbox: policy}), []tool.Tool{b.Shell})
	taken := tools.Names(slices.Concat(b.Tools, a.teamTools(nil, a.Claims(), "", nil)))
	b.servers = a.connectMCP(ctx, ws.Protection, servers, taken, a.Warn)
	b.Tools = append(b.Tools, b.servers.Tools()...)
	return b, nil
}

func (b *bench) close() {
	b.servers.Close()
	_ = b.Workspace.Close()
}

// sandbox is nil if the settings turn it off.
func (a *App) sandbox() *sandbox.Policy {
	if !a.Config.Sandbox.Enabled {
		return nil
	}
	return sandbox.New(sandbox.Options{Root: a.Root, Home: string(a.Home), Writable: a.Config.Sandbox.Writable, Env: os.Environ()})
}

// mcpServers joins Claude Code's servers, the configured ones and the flags', each beating the one before.
func (a *App) mcpServers(opts CrewOptions) ([]mcpclient.Server, error) {
	if opts.NoMCP {
		return nil, nil
	}
	servers, warnings := mcpclient.Discover(a.Root, a.Config.Trusted, os.Environ())
	for name, s := range a.Config.MCPServers {
		servers = append(servers, mcpclient.Server{
			Name: name, Source: "mcp_servers", Type: s.Type, Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers,
		})
	}
	for _, fileOrJSON := range opts.MCPConfigs {
		more, err := mcpclient.Parse(fileOrJSON)
		if err != nil {
			return nil, usageError{err}
		}
		servers = append(servers, more...)
	}
	servers, unset := mcpclient.Expand(mcpclient.Merge(servers), os.Environ())
	for _, warning := range append(warnings, unset...) {
		a.Warn(warning)
	}
	return servers, nil
}

func (a *App) connectMCP(ctx context.Context, protected func(string) string, servers []mcpclient.Server, taken []string, warn func(string)) *mcpclient.Set {
	return mcpclient.Connect(ctx, mcpclient.Options{
		Servers: servers, Dir: a.Root, Env: a.withoutKeys(a.environment(nil)), Taken: taken, Protected: protected, Warn: warn,
	})
}
