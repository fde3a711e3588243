package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/cli/inputline"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/worker"
	"github.com/rota-agents/rota/threads"
)

// addWorkerFlags adds the flags of every command that runs agents.
func (c *cli) addWorkerFlags(cmd *cobra.Command, f *worker.Options) {
	cmd.Flags().BoolVar(&f.CanPrompt, "wait-approval", false, "without a terminal, wait for rota approve, deny or answer instead of denying")
	cmd.Flags().Func("allow", "do not ask about calls that fit this `pattern`, such as 'go test *' (repeatable)", func(pattern string) error {
		if strings.TrimSpace(pattern) == "" {
			return errors.New("the pattern is empty: write it like 'go test *'")
		}
		f.Allow = append(f.Allow, pattern)
		return nil
	})
	addCount(cmd, &f.MaxTurns, "max-turns", "the most model calls in one turn (default for a native agent: 100)")
	addCount(cmd, &f.MaxToolCalls, "max-tool-calls", "the most tool calls in one turn of a native agent")
	cmd.Flags().BoolFunc("verbose", "show the diagnostic log on stderr", func(on string) error {
		if on == "true" {
			f.Verbose = c.screen
		}
		return nil
	})
	addMCPFlags(cmd, f)
}

func addMCPFlags(cmd *cobra.Command, f *worker.Options) {
	cmd.Flags().StringArrayVar(&f.MCPConfigs, "mcp-config", nil, "add the MCP servers in this `file` or JSON text")
	cmd.Flags().BoolVar(&f.NoMCP, "no-mcp", false, "start no MCP server")
}

// An attendedWorker is a worker with the terminal, if there is one, that answers its requests.
type attendedWorker struct {
	*worker.Worker
	approver group.Task
}

// newWorker checks that the team can run, and only then connects.
func (c *cli) newWorker(ctx context.Context, members team.Team, options worker.Options) (*attendedWorker, error) {
	if err := onlyForPeople("allow calls with --allow"); err != nil && len(options.Allow) > 0 {
		return nil, err
	}
	w := &attendedWorker{approver: func(context.Context) error { return nil }}
	var line *inputline.Line
	if c.app.Grant == "" {
		line = c.lineForQuestions()
	}
	options.CanPrompt = options.CanPrompt || line != nil
	var err error
	if w.Worker, err = c.app.NewWorker(ctx, members, options); err == nil {
		_, err = c.connect(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	if options.CanPrompt {
		w.approver = render.Approver{Queue: c.conn.Approvals.Queue, Worker: w.ID(), Screen: c.screen, Line: line}.Run
	}
	return w, nil
}

func (w *attendedWorker) Close() {
	if w.Worker != nil {
		w.Worker.Close()
	}
}

// hold serves a thread to its end, puts its requests to the user, and tells the audience all that happens.
func (c *cli) hold(ctx context.Context, w *attendedWorker, head threads.Record, audience view.Audience, tasks ...group.Task) (threads.Record, error) {
	last, err := c.narrate(ctx, w.Worker, head, audience, append(tasks, w.approver)...)
	if err == nil && ctx.Err() == nil && gaveUpOnHolder(last) {
		err = c.errOutOfContact(last.State.ID)
	}
	return last, err
}

// narrate serves a thread to its end, and tells the audience all that happens.
func (c *cli) narrate(ctx context.Context, w *worker.Worker, head threads.Record, audience view.Audience, tasks ...group.Task) (threads.Record, error) {
	narrator, err := c.conn.Threads.Narrator(audience, head)
	if err != nil {
		return head, err
	}
	defer narrator.Close()
	narrate := func(ctx context.Context) error { return narrator.Narrate(ctx, math.MaxUint64) }
	last, err := w.Hold(ctx, head, append(tasks, narrate)...)
	if err != nil {
		return last, err
	}
	ctx, cancel := grace.After(ctx)
	defer cancel()
	return last, narrator.Narrate(ctx, last.Seq)
}

func (c *cli) errOutOfContact(id string) error {
	return bus.ErrUnavailable.With("this process was out of contact with %s for too long, so the coordinator paused %s: "+
		"check the network and the bus's servers, unless the process was suspended", c.app.BusName(), id)
}

// gaveUpOnHolder reports whether the coordinator paused a thread because it got no answer from the holder.
// It is for a holder that has not left the thread itself, which is stored with the same reason.
func gaveUpOnHolder(last threads.Record) bool {
	s := &last.State
	pausedWithRoot := s.ID != s.Root && last.Budget.Halt == threads.Paused
	return s.Reason == threads.ReasonInterrupted && !pausedWithRoot
}
