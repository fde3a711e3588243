// Package worker takes turns in a project. Package agents drives the conversation with the model.
// This one prepares all that surrounds it, and cleans up: turn.go has those steps in order.
package worker

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/linking"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/internal/workspace/checkouts"
	"github.com/rota-agents/rota/internal/workspace/planted"
	"github.com/rota-agents/rota/threads"
)

// Options says how a worker's agents work.
type Options struct {
	// CanPrompt is true if a person can be asked. Otherwise whatever needs one is denied at once.
	CanPrompt bool
	// ConsoleOpen, if set, lets a person be asked for as long as it reports true.
	ConsoleOpen func() bool
	// Allow has patterns, or bare commands, for calls that no agent need ask about.
	Allow []string
	// MaxTurns and MaxToolCalls, if set, replace the agents' own.
	MaxTurns, MaxToolCalls int
	// MCPConfigs are files or JSON texts that name more MCP servers. NoMCP leaves out all servers.
	MCPConfigs []string
	NoMCP      bool
	// Verbose, if set, gets the diagnostic log too.
	Verbose io.Writer
}

// Services are what a worker takes turns with.
type Services struct {
	Conn      *bus.Conn
	Client    *threads.Client
	Checkouts *checkouts.Service
	Links     *linking.Service
	Ops       ops.Set
	// OpenNotes reaches the user's notes, also from a private session.
	OpenNotes func(context.Context) (*ops.Notes, error)
}

// A Plan is a team that can run. Nothing has been started for it.
type Plan struct {
	roster  *roster
	servers []mcpclient.Server
	options Options
}

// Check builds every runner and reads the list of MCP servers, so that all that is missing is known before anything starts.
func Check(models *team.Models, members team.Team, opts Options) (*Plan, error) {
	roster, err := newRoster(models, members, opts)
	if err != nil {
		return nil, err
	}
	plan := &Plan{roster: roster, options: opts}
	if roster.widestAccess() == allTools || len(opts.MCPConfigs) > 0 {
		plan.servers, err = MCPServers(models.Settings, opts)
	}
	return plan, err
}

// A Worker takes the turns of one team.
type Worker struct {
	Services
	*roster
	inner   *agents.Worker
	verbose io.Writer
	servers []mcpclient.Server
	// home is the project's own folder.
	home *workdir
	// gate is nil if no agent has tools.
	gate *tools.Service
	// unobservable has the ids of the threads without goals whose files cannot be snapshotted.
	unobservable sync.Map
	planted      settingsWatch

	relaying sync.Mutex
	// relay is nil until a turn has needed it.
	relay *bus.Relay
}

// Start makes the worker known on the bus, and opens its tools.
func (p *Plan) Start(ctx context.Context, services Services) (*Worker, error) {
	inner, err := agents.NewWorker(ctx, services.Conn, services.Client)
	if err != nil {
		return nil, err
	}
	w := &Worker{Services: services, roster: p.roster, inner: inner, verbose: p.options.Verbose, servers: p.servers}
	w.planted.changed = planted.Files{}
	w.home = &workdir{dir: w.settings.Root, sandbox: w.settings.Sandbox(), checkpoints: services.Checkouts.Checkpoints(w.settings.Root)}
	if w.widestAccess() == noGate {
		return w, nil
	}
	if err := w.openGate(ctx, p.options); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Worker) openGate(ctx context.Context, opts Options) (err error) {
	if w.home.tools, err = w.openToolset(ctx, nil); err != nil {
		return err
	}
	w.warnOfUselessPatterns(tools.Names(slices.Concat(w.home.tools.Tools, w.home.tools.servers.Tools())))
	options := tools.Options{Worker: w.ID(), Redactor: w.settings.Redactor(), Warn: w.settings.WarnOnce}
	// What the user has allowed does not pass to a run that an agent starts.
	if w.settings.Grant == "" {
		options.Allow = tools.Readings(opts.Allow)
		options.Always = &w.Ops.Approvals.Always
	}
	if opts.CanPrompt {
		options.Queue = &w.Ops.Approvals.Queue
	} else if opts.ConsoleOpen != nil {
		options.Queue = &w.Ops.Approvals.Queue
		options.Present = opts.ConsoleOpen
	}
	gate, err := tools.Start(ctx, w.Conn, options)
	if err != nil {
		return err
	}
	w.gate = gate
	return nil
}

// ID names the worker.
func (w *Worker) ID() string { return w.inner.ID() }

// Rest is [agents.Worker.Rest].
func (w *Worker) Rest(agent string) time.Duration { return w.inner.Rest(agent) }

// EndRest is [agents.Worker.EndRest].
func (w *Worker) EndRest(agent string) { w.inner.EndRest(agent) }

// Close releases the worker's processes and tools.
func (w *Worker) Close() {
	w.pool.Close()
	if w.relay != nil {
		w.relay.Close()
	}
	if w.gate != nil {
		w.gate.Stop()
	}
	if w.home.tools != nil {
		w.home.tools.close()
	}
	w.inner.Close()
}

// Hold serves one thread as [agents.Worker.Hold] does, with tasks running beside it.
func (w *Worker) Hold(ctx context.Context, from threads.Record, tasks ...group.Task) (last threads.Record, err error) {
	endLoan := w.Checkouts.Lend(w.Client.Inside())
	defer endLoan()
	err = group.Run(ctx, func(ctx context.Context) (err error) {
		last, err = w.inner.Hold(ctx, w, from)
		return err
	}, tasks)
	return last, err
}

// Serve serves all threads that no run holds, until ctx ends.
func (w *Worker) Serve(ctx context.Context, tasks ...group.Task) error {
	return group.Run(ctx, func(ctx context.Context) error { return w.inner.Serve(ctx, w) }, tasks)
}
