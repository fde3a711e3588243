package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func (c *cli) threadCommand() *cobra.Command {
	cmd := commandGroup("thread", "Start, read and steer threads",
		c.threadNewCommand(), c.threadListCommand(), c.threadShowCommand(), c.threadDiffCommand(), c.threadExportCommand(), c.threadResolveCommand(),
		c.steerCommand("pause THREAD", "Cancel the turn under way, and start no other until resumed", 1, (*ops.Threads).Pause),
		c.steerCommand("stop THREAD", "Cancel the turn under way and close the thread", 1, (*ops.Threads).Stop),
		c.threadResumeCommand("resume", "Open a paused or stopped thread again", false),
		c.threadResumeCommand("reopen", "Open a thread again, even a resolved one", true),
		c.threadForkCommand(), c.threadMergeCommand(), c.threadDiscardCommand(),
	)
	cmd.Long = cmd.Short + ". THREAD is an id, the start of one, or the thread's file."
	cmd.Example = "  rota thread list\n  rota thread show k3f9"
	return cmd
}

// findThread connects, and returns the head of the thread that an argument names.
func (c *cli) findThread(ctx context.Context, prefix string) (threads.Record, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return threads.Record{}, err
	}
	return conn.Threads.Find(ctx, prefix)
}

func (c *cli) threadNewCommand() *cobra.Command {
	var flags team.ThreadFlags
	cmd := &cobra.Command{
		Use:   "new TEXT",
		Short: "Start a thread and print its id",
		Long: `Start a thread and print its id. Without -a, anyone may post to it at any time.
This runs no agent: their turns are taken by rota up, or by rota run --resume THREAD.`,
		Example: `  rota thread new --subject "Totals in cents" "Totals become integers."
  rota thread new -a alice=external -a bob=external --subject "Pairing" "Alice goes first."`,
		Args: takes(1, 1),
	}
	addThreadFlags(cmd, &flags)
	cmd.Flags().StringVar(&flags.Subject, "subject", "", "one `line` that says what it is about (default: the start of TEXT)")
	cmd.Flags().StringSliceVar(&flags.Recipients, "to", nil, "the `projects` that it reaches, or all")
	as := addAsFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.newThread(cmd.Context(), *as, flags, args[0], *asJSON)
	}
	return cmd
}

// errNoThreadText keeps a script from taking a note's confirmation for a thread's id.
var errNoThreadText = bus.ErrInvalid.With("the text is only a command for Keeper, so it starts no thread: use `rota keeper`, or pipe the text in to send it as it is")

func (c *cli) newThread(ctx context.Context, asFlag string, flags team.ThreadFlags, text string, asJSON bool) error {
	as, err := c.poster(asFlag)
	if err != nil {
		return err
	}
	t, err := c.textTask(ctx, text, as)
	if err != nil {
		return err
	}
	if t.message.ForKeeper() {
		return errNoThreadText
	}
	conn, err := c.connect(ctx)
	if err != nil {
		return err
	}
	result, err := conn.Threads.New(ctx, ops.NewRequest{As: as, Message: t.outgoing(), Flags: flags})
	if err != nil {
		return err
	}
	toAll := slices.ContainsFunc(flags.Recipients, func(to string) bool { return strings.EqualFold(to, "all") })
	if toAll && len(result.Head.State.Projects) == 1 {
		c.screen.Warn("no project is linked, so the thread stays in this one: `rota link PATH` links one")
	}
	return c.announceThread(ctx, result, asJSON)
}

func (c *cli) announceThread(ctx context.Context, result ops.Result, asJSON bool) error {
	c.reportChange(result)
	c.mentionServing(result.Head)
	if asJSON {
		return c.printJSON(c.formatter(ctx).Thread(result.Head, nil))
	}
	return c.println(result.Head.State.ID)
}

// mentionServing explains why an open thread may seem to do nothing.
func (c *cli) mentionServing(head threads.Record) {
	s := &head.State
	resume := c.commandLine("run", "--resume", s.ID)
	switch {
	case s.Status != threads.Open || s.Holder.Worker != "":
	case slices.ContainsFunc(s.Members, func(m threads.Member) bool { return m.Runner != threads.External }):
		c.screen.Notef("Its agents take their turns while `rota up` serves them, or with: %s", resume)
	case len(s.Checks) > 0:
		c.screen.Notef("Its check runs while `rota up` does, or with: %s", resume)
	}
}

func (c *cli) threadListCommand() *cobra.Command {
	return c.readCommand("list", "List this project's threads, the latest first", "rota thread list --json", 0, 0, func(ctx context.Context, _ []string, asJSON bool) error {
		heads, err := c.conn.Threads.List(ctx)
		switch {
		case err != nil:
			return err
		case asJSON:
			list := make([]view.Thread, len(heads))
			formatter := c.formatter(ctx)
			for i, head := range heads {
				list[i] = formatter.Thread(head, nil)
			}
			return c.printJSON(list)
		case len(heads) == 0:
			c.screen.Notef("%s has no threads. `rota run TASK` starts one.", c.app.Config.Name)
			return nil
		}
		return render.WriteList(c.stdout, heads, c.formatter(ctx))
	})
}

func (c *cli) threadShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show THREAD", Short: "Print a thread", Example: "  rota thread show k3f9 --last 2", Args: takes(1, 1)}
	var last int
	addCount(cmd, &last, "last", "print only this many of the latest turns")
	withDiffs := cmd.Flags().Bool("diff", false, "print each turn's patch too")
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		head, err := c.findThread(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		after := 0
		if last > 0 {
			after = max(0, head.State.Turns-last)
		}
		turns, err := c.conn.Threads.EachTurn(cmd.Context(), head, after)
		if err != nil {
			return err
		}
		details, err := c.conn.Threads.Details(cmd.Context(), head, nil)
		if err != nil {
			return err
		}
		if details.Account, err = c.conn.Threads.Account(cmd.Context(), head, after); err != nil {
			return err
		}
		if *withDiffs {
			turns = c.withPatches(cmd.Context(), turns, details.Patches)
		}
		if *asJSON {
			return c.printThreadJSON(cmd.Context(), turns, details)
		}
		return c.printThread(cmd.Context(), turns, details)
	}
	return cmd
}

// withPatches yields turns, and has each one's patch in patches for as long as the caller has that turn.
func (c *cli) withPatches(ctx context.Context, turns iter.Seq2[threads.Turn, error], patches map[int]string) iter.Seq2[threads.Turn, error] {
	return func(yield func(threads.Turn, error) bool) {
		for turn, err := range turns {
			if err == nil {
				patches[turn.N], err = c.conn.Threads.Patch(ctx, turn)
			}
			if !yield(turn, err) || err != nil {
				return
			}
			delete(patches, turn.N)
		}
	}
}

// printThread holds one turn at a time.
func (c *cli) printThread(ctx context.Context, turns iter.Seq2[threads.Turn, error], details view.Details) error {
	thread := &details.Head.State
	activity := view.ActivityOf(details.Head, c.conn.Threads.Signs(ctx, thread), time.Now())
	if err := render.WriteThread(c.stdout, details, activity, c.continueLine(ops.RunID(thread), thread.Task != nil)); err != nil {
		return err
	}
	events := view.EventsOf(thread, details.Account)
	for turn, err := range turns {
		if err == nil {
			events, err = render.WriteEvents(c.stdout, events, turn.N)
		}
		if err == nil {
			err = render.WriteTurn(c.stdout, &details.Head.State, details.Account, turn)
		}
		if patch := details.Patches[turn.N]; patch != "" && err == nil {
			err = c.println(patch)
		}
		if err != nil {
			return err
		}
	}
	_, err := render.WriteEvents(c.stdout, events, thread.Turns+1)
	return err
}

func (c *cli) threadResolveCommand() *cobra.Command {
	return c.steerCommand("resolve THREAD [RESOLUTION]", "Close a thread as done", 2,
		func(t *ops.Threads, ctx context.Context, r ops.SteerRequest) (ops.Result, error) {
			result, err := t.Resolve(ctx, r)
			switch {
			case err != nil || result.Head.State.Status != threads.Open:
			case result.Head.State.Gated():
				c.screen.Notef("The thread will be resolved only if its check passes and its verdicts approve.")
			default:
				c.screen.Notef("The thread will be resolved when this turn is committed.")
			}
			return result, err
		})
}

func (c *cli) threadResumeCommand(verb, short string, reopen bool) *cobra.Command {
	var add threads.Limits
	cmd := c.steerCommand(verb+" THREAD", short, 1, func(t *ops.Threads, ctx context.Context, r ops.SteerRequest) (ops.Result, error) {
		result, err := t.Resume(ctx, ops.ResumeRequest{Thread: r.Thread, As: r.As, Add: add, Reopen: reopen})
		c.mentionServing(result.Head)
		return result, err
	})
	cmd.Long = short + ". Limits are added to those that it has.\nAn agent that is resting after failures is tried at once, also in a thread that is open."
	addLimitFlags(cmd, &add)
	return cmd
}

// steerCommand makes a command that changes a thread's status, and prints the new one.
func (c *cli) steerCommand(use, short string, mostArgs int, steer func(*ops.Threads, context.Context, ops.SteerRequest) (ops.Result, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: takes(1, mostArgs)}
	cmd.Example = "  rota thread " + cmd.Name() + " k3f9"
	asFlag := addAsFlag(cmd)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		as, err := c.poster(*asFlag)
		if err != nil {
			return err
		}
		text, err := c.text(ctx, append(args, "")[1])
		if err != nil {
			return err
		}
		conn, err := c.connect(ctx)
		if err != nil {
			return err
		}
		result, err := steer(conn.Threads, ctx, ops.SteerRequest{Thread: args[0], As: as, Text: text})
		if err != nil {
			return err
		}
		c.reportChange(result)
		if *asJSON {
			return c.printJSON(c.formatter(ctx).Thread(result.Head, nil))
		}
		_, err = fmt.Fprintf(c.stdout, "Thread %s is %s.\n", result.Head.State.ID, result.Head.State.Standing())
		return err
	}
	return cmd
}
