package worker

import (
	"context"
	"os"
	"slices"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/files"
	"github.com/rota-agents/rota/internal/tools/git"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/tools/shell"
	"github.com/rota-agents/rota/internal/tools/teamtools"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

// A workdir is a folder in which turns are taken: the project's own, or an agent's work tree.
type workdir struct {
	dir         string
	sandbox     *sandbox.Policy
	checkpoints *checkouts.Checkpoints
	// tools is nil if no agent has any.
	tools *toolset
	// tree is nil for the project's own folder.
	tree *checkouts.OpenTree
}

// workdirOf returns where a member works. A work tree's tools last for the one turn.
func (w *Worker) workdirOf(ctx context.Context, a agents.Assignment, withTools bool) (_ *workdir, closeWorkdir func(), err error) {
	tree, err := w.Checkouts.EnterTree(ctx, a, a.Floor.Member.Speaker)
	if err != nil || tree == nil {
		return w.home, func() {}, err
	}
	opened := &workdir{dir: tree.Place.Dir, sandbox: tree.Sandbox, checkpoints: w.Checkouts.Checkpoints(tree.Place.Dir), tree: tree}
	if !withTools {
		return opened, func() {}, nil
	}
	if opened.tools, err = w.openToolset(ctx, tree); err != nil {
		return nil, nil, err
	}
	return opened, opened.tools.close, nil
}

// A toolset is the tools that work on one folder, with the MCP servers among them.
type toolset struct {
	tools.Toolset
	servers *mcpclient.Set
}

// openToolset returns the tools for a work tree, or for the project's folder if tree is nil.
func (w *Worker) openToolset(ctx context.Context, tree *checkouts.OpenTree) (*toolset, error) {
	project := w.settings
	dir := project.Root
	policy := project.Sandbox()
	var serverEnv map[string]string
	if tree != nil {
		dir = tree.Place.Dir
		policy = tree.Sandbox
		serverEnv = tree.Env(commandsOf(w.servers)...)
	}
	ws, err := firewall.Open(firewall.Options{
		Root: dir, Hidden: project.KeyPaths(),
		Env: project.WithoutKeys(os.Environ()), UserIgnoreFile: settings.UserIgnoreFile(),
	})
	if err != nil {
		return nil, err
	}
	set := &toolset{}
	set.Workspace = ws
	set.Shell = shell.Tool(shell.Options{Root: dir, Sandbox: policy, Protected: ws.Protection, Workspace: ws})
	set.Tools = slices.Concat(files.Tools(ws), git.Tools(ws, git.Options{Redact: project.Redact, Sandbox: policy}), []tool.Tool{set.Shell})
	taken := append(tools.Names(slices.Concat(set.Tools, teamtools.Speaker{}.Tools(), teamtools.Planner{}.Tools())), tools.ReservedNames()...)
	set.servers = mcpclient.Connect(ctx, mcpclient.Options{
		Servers: w.servers, Dir: dir, Env: project.KeylessEnvironment(dir, serverEnv),
		Taken: taken, Protected: ws.Protection, Warn: project.Warn,
	})
	set.Servers = set.servers
	return set, nil
}

func commandsOf(servers []mcpclient.Server) [][]string {
	var commands [][]string
	for _, server := range servers {
		commands = append(commands, append([]string{server.Command}, server.Args...))
	}
	return commands
}

func (t *toolset) close() {
	t.servers.Close()
	_ = t.Workspace.Close()
}

// MCPServers joins Claude Code's servers, the configured ones and the flags', each beating the one before.
func MCPServers(project *settings.Project, opts Options) ([]mcpclient.Server, error) {
	if opts.NoMCP {
		return nil, nil
	}
	servers, warnings := mcpclient.Discover(project.Root, project.Config.Trusted, os.Environ())
	for name, s := range project.Config.MCPServers {
		servers = append(servers, mcpclient.Server{
			Name: name, Source: "mcp_servers", Type: s.Type, Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers,
		})
	}
	for _, fileOrJSON := range opts.MCPConfigs {
		more, err := mcpclient.Parse(fileOrJSON)
		if err != nil {
			return nil, bus.ErrInvalid.With("%v", err)
		}
		servers = append(servers, more...)
	}
	servers, unset := mcpclient.Expand(mcpclient.Merge(servers), os.Environ())
	for _, warning := range append(warnings, unset...) {
		project.Warn(warning)
	}
	return servers, nil
}
