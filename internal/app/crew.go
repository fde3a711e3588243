package app

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/oklog/run"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/tools"
	"github.com/rota-agents/rota/internal/tools/mcpclient"
	"github.com/rota-agents/rota/threads"
)

// CrewOptions says how a crew's agents work.
type CrewOptions struct {
	// Attended is true if a person can be asked. Otherwise whatever needs one is denied at once.
	Attended bool
	// Watched, if set, makes a crew attended for as long as it reports true.
	Watched func() bool
	// MaxTurns and MaxToolCalls, if set, replace the agents' own.
	MaxTurns, MaxToolCalls int
	// MCPConfigs are files or JSON texts that name more MCP servers. NoMCP leaves out all servers.
	MCPConfigs []string
	NoMCP      bool
	// Verbose, if set, gets the diagnostic log too.
	Verbose io.Writer
}

// A Crew is a worker with its team and tools.
type Crew struct {
	worker *agents.Worker
	roster *roster
}

// NewCrew checks that the team can run, and only then connects, if that is still to be done.
func (a *App) NewCrew(ctx context.Context, team Team, opts CrewOptions) (*Crew, error) {
	roster, err := a.newRoster(team, opts)
	var servers []mcpclient.Server
	if err == nil && (roster.widestReach() == allTools || len(opts.MCPConfigs) > 0) {
		servers, err = a.mcpServers(opts)
	}
	if err == nil {
		err = a.Connect(ctx)
	}
	if err != nil {
		return nil, err
	}
	worker, err := agents.NewWorker(ctx, a.Conn, a.Threads)
	if err != nil {
		return nil, err
	}
	crew := &Crew{worker, roster}
	if roster.servers = servers; roster.widestReach() > noService {
		if err := crew.openTools(ctx, opts); err != nil {
			crew.Close()
			return nil, err
		}
	}
	return crew, nil
}

func (c *Crew) openTools(ctx context.Context, opts CrewOptions) (err error) {
	r := c.roster
	if r.home.bench, err = r.app.openBench(ctx, r.servers); err != nil {
		return err
	}
	r.warnOfUselessPatterns()
	options := tools.Options{Worker: c.ID(), Redactor: r.app.Redactor()}
	if opts.Attended {
		options.Desk = new(r.app.Desk())
	} else if opts.Watched != nil {
		options.Desk, options.Present = new(r.app.Desk()), opts.Watched
	}
	service, err := tools.Start(ctx, r.app.Conn, options)
	if err == nil {
		r.service = service
	}
	return err
}

// ID names the crew's worker.
func (c *Crew) ID() string { return c.worker.ID() }

// Close releases what the crew holds.
func (c *Crew) Close() {
	c.roster.pool.Close()
	if c.roster.service != nil {
		c.roster.service.Stop()
	}
	if c.roster.home.bench != nil {
		c.roster.home.bench.close()
	}
	c.worker.Close()
}

// A Part runs beside the worker until its context ends, and then returns nil or that
// context's cause. If it fails, the worker stops too.
type Part func(context.Context) error

// Hold serves one thread as [agents.Worker.Hold] does.
func (c *Crew) Hold(ctx context.Context, from threads.Record, parts ...Part) (last threads.Record, err error) {
	defer c.roster.app.Lend()()
	err = together(ctx, func(ctx context.Context) (err error) {
		last, err = c.worker.Hold(ctx, c.roster, from)
		return err
	}, parts)
	return last, err
}

// Serve serves all threads that no run holds, until ctx ends.
func (c *Crew) Serve(ctx context.Context, parts ...Part) error {
	return together(ctx, func(ctx context.Context) error { return c.worker.Serve(ctx, c.roster) }, parts)
}

// together runs work and parts as one group. The end of ctx reaches only work, so that the parts
// outlive its clean-up.
func together(ctx context.Context, work Part, parts []Part) error {
	var group run.Group
	var workErr error
	workCtx, stopWork := context.WithCancel(ctx)
	defer stopWork()
	group.Add(func() error { workErr = work(workCtx); return nil }, func(error) { stopWork() })

	partsCtx, stopParts := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopParts(nil)
	errs := make([]error, len(parts))
	for i, part := range parts {
		group.Add(func() error {
			if err := part(partsCtx); err != nil && !errors.Is(err, errWorkOver) {
				errs[i] = err
			} else {
				<-partsCtx.Done()
			}
			return nil
		}, func(error) { stopParts(errWorkOver) })
	}
	_ = group.Run()
	// A lost connection fails the worker and the parts alike, and is reported once.
	errs = slices.DeleteFunc(errs, func(err error) bool { return errors.Is(workErr, err) })
	return errors.Join(append(slices.Compact(errs), workErr)...)
}

var errWorkOver = errors.New("the work is over")
