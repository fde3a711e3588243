package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/web"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) openConsole(listen string, console ops.Console) (*web.Server, error) {
	console.Threads = c.conn.Threads
	console.Plans = c.conn.Plans
	return web.Listen(web.Options{
		Listen: listen, Notes: c.conn.Notes, Project: &web.Project{App: c.app, Connection: c.conn, Console: console},
		Model: func(_ context.Context, agent, tag string) (keeper.Model, error) {
			writer, err := c.writerNamed(agent, console.Served)
			return c.conn.WriteUps.Writing(writer, tag).Model, err
		},
	})
}

// writerNamed returns the agent that is served or configured under a name, or else the default one.
func (c *cli) writerNamed(name string, served team.Team) (*team.Writer, error) {
	if i := slices.Index(served.Names(), strings.ToLower(name)); i >= 0 {
		return c.app.Planner.WriterLike(served[i].Agent)
	}
	if _, configured := c.app.Config.Configured(name); !configured {
		name = ""
	}
	return c.app.Planner.Writer(team.AgentFlags{Agent: name}, nil)
}

// A holding serves a thread from a record until it is no longer open.
type holding func(from threads.Record) (last threads.Record, err error)

// inConsole serves the console around hold, and holds the thread again whenever it is resumed there.
func (r *runCommand) inConsole(ctx context.Context, w *attendedWorker, hold holding) holding {
	return func(from threads.Record) (last threads.Record, err error) {
		id := from.State.ID
		wanted, stop, err := r.serveConsole(ctx, ops.Console{Held: id, Worker: w.ID(), Launcher: launcher{cli: r.cli}})
		if err != nil {
			return from, err
		}
		defer func() { err = errors.Join(err, stop()) }()
		for {
			if last, err = hold(from); err != nil || ctx.Err() != nil || !wanted() {
				return last, err
			}
			r.screen.Notef("The thread is %s. The console stays until you close it, or press Ctrl-C.", last.State.Standing())
			if from, err = r.awaitResumption(ctx, w, id, wanted); err != nil || from.State.Holder.Worker != w.ID() || from.State.Status != threads.Open {
				return from, err
			}
		}
	}
}

// serveConsole serves a run's console until stop is called. wanted reports whether anyone is looking, or is about to.
func (r *runCommand) serveConsole(ctx context.Context, console ops.Console) (wanted func() bool, stop func() error, _ error) {
	server, err := r.openConsole("", console)
	if err != nil {
		return nil, nil, err
	}
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving) }()

	r.screen.Notef("Console: %s", server.URL())
	var awaited time.Time
	if r.screen.IsTerminal() && server.Open(ctx, browserTime) {
		awaited = time.Now().Add(browserTime)
	}
	wanted = func() bool { return server.Watched() || (!server.Visited() && time.Now().Before(awaited)) }
	return wanted, func() error {
		cancel()
		return <-served
	}, nil
}

// browserTime is how long a run waits for the browser that it has launched to come in, and then to show the page.
const browserTime = 20 * time.Second

// awaitResumption returns the thread's head once the run has it again, or nobody is looking.
func (r *runCommand) awaitResumption(ctx context.Context, w *attendedWorker, id string, wanted func() bool) (threads.Record, error) {
	reading, cancel := grace.After(ctx)
	defer cancel()
	for {
		over := ctx.Err() != nil || !wanted()
		head, err := r.conn.Threads.Head(reading, id)
		if over || err != nil || (head.State.Status == threads.Open && head.State.Holder.Worker == w.ID()) {
			return head, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
