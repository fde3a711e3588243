package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/mirror"
	"github.com/rota-agents/rota/internal/mirror/events"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

type watchCommand struct {
	*cli
	as           *string
	asJSON       *bool
	since        uint64
	once         bool
	exec         string
	files        mirror.RunOptions
	extra, kinds []string
	self         threads.Speaker
}

func (c *cli) watchCommand() *cobra.Command {
	w := &watchCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print a line for each new thread, turn and session note",
		Long: `Print a line for each new thread, turn and session note of this project, starting now. With a name,
start where that name stopped, and leave out its own turns. Meanwhile the files under .rota/ are kept in step.

--exec gets the event as JSON on stdin, and in ROTA_EVENT_KIND, _PATH, _FROM, _AGENT, _THREAD, _N and _SEQ,
and for a plan in _PLAN, _TASK and _COMMIT.
If it fails, a watch with a name or --once exits 1, and that name gets the event again next time.`,
		Example: "  rota watch --as alice --json\n  rota watch --exec 'notify-send \"$ROTA_EVENT_KIND\" \"$ROTA_EVENT_PATH\"'",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var since *uint64
			if cmd.Flags().Changed("since") {
				since = &w.since
			}
			return unlessStopped(cmd.Context(), w.watch(cmd.Context(), since))
		},
	}
	w.as = addAsFlag(cmd)
	w.asJSON = addJSONFlag(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&w.since, "since", 0, "start after the event with this `seq`; 0 is the beginning")
	flags.BoolVar(&w.once, "once", false, "exit after the first event")
	flags.StringVar(&w.exec, "exec", "", "run this shell `command` for each event")
	flags.StringSliceVar(&w.extra, "kinds", nil, "add these `kinds` of event: "+strings.Join(events.Optional(), ", ")+"; keeper and plan stand for all of theirs")
	flags.BoolVar(&w.files.Poll, "poll", false, "look at the files five times a second, for drives that report no changes")
	flags.BoolVar(&w.files.Force, "force", false, "take the files over from the process that watches them")
	return cmd
}

func (w *watchCommand) watch(ctx context.Context, since *uint64) error {
	w.kinds = events.Usual()
	known := slices.Concat(w.kinds, events.Optional(), events.Families())
	for _, kind := range w.extra {
		kind = strings.ToLower(strings.TrimSpace(kind))
		if !slices.Contains(known, kind) {
			return bus.ErrInvalid.With("--kinds: %.40q is not a kind of event; %s", kind, names.Hint(kind, known))
		}
		w.kinds = append(w.kinds, kind)
	}
	name, err := w.speaker(*w.as, "")
	if err != nil {
		return err
	}
	conn, err := w.connect(ctx)
	if err != nil {
		return err
	}
	w.self = threads.Speaker{Project: conn.Threads.Project().ID, Name: name}
	reader, err := conn.Bus.Reader(ctx, w.self.Project, name, since)
	if err != nil {
		return err
	}
	return conn.Watch(ctx, w.files, func(ctx context.Context) error {
		w.screen.Notef("Watching %s for new threads and turns.", w.app.Config.Name)
		return reader.Each(ctx, func(entry bus.Entry) (bus.Delivery, error) { return w.deliver(ctx, entry) })
	})
}

func (w *watchCommand) wants(e events.Event) bool {
	family, _, _ := strings.Cut(e.Kind, ":")
	return (w.self.Name == "" || e.Author != w.self) && (slices.Contains(w.kinds, e.Kind) || slices.Contains(w.kinds, family))
}

func (w *watchCommand) deliver(ctx context.Context, entry bus.Entry) (bus.Delivery, error) {
	found, err := w.conn.Mirror.Deliver(ctx, entry, w.wants)
	for i := 0; i < len(found) && err == nil; i++ {
		if err = w.print(found[i]); err == nil && w.exec != "" {
			err = w.run(ctx, found[i])
		}
	}
	switch {
	case len(found) == 0:
		return bus.Skipped, err
	case w.once:
		return bus.DeliveredLast, err
	}
	return bus.Delivered, err
}

func (w *watchCommand) print(e events.Event) error {
	if *w.asJSON {
		return w.printJSON(e)
	}
	_, err := fmt.Fprintf(w.stdout, "[%s] %s — from %s\n", e.Kind, terminal.Line(cmp.Or(e.Path, e.PlanLabel()), 4096), terminal.Line(e.From, 200))
	return err
}

// run puts nothing of the event into the command line, so no text can become a command.
func (w *watchCommand) run(ctx context.Context, e events.Event) error {
	var input bytes.Buffer
	if err := terminal.WriteJSON(&input, e); err != nil {
		return err
	}
	var out io.Writer = w.stdout
	if *w.asJSON {
		out = os.Stderr
	}
	err := proc.Run(ctx, proc.Command{
		Argv: []string{"/bin/sh", "-c", w.exec}, Stdin: &input, Stdout: out, Stderr: os.Stderr,
		Env: append(os.Environ(), "ROTA_EVENT_KIND="+e.Kind, "ROTA_EVENT_PATH="+e.Path, "ROTA_EVENT_FROM="+terminal.Line(e.From, 200),
			"ROTA_EVENT_AGENT="+e.AuthorAgent, "ROTA_EVENT_THREAD="+e.Thread, "ROTA_EVENT_N="+strconv.Itoa(e.N), "ROTA_EVENT_SEQ="+strconv.FormatUint(e.Seq, 10),
			"ROTA_EVENT_PLAN="+e.Plan, "ROTA_EVENT_TASK="+e.Task, "ROTA_EVENT_COMMIT="+e.Commit),
	})
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		// The watch was cancelled, so the command's error does not count. A named watcher gets this event again.
		return context.Cause(ctx)
	}
	err = fmt.Errorf("--exec failed for event %d: %w", e.Seq, err)
	if w.once || w.self.Name != "" {
		return err
	}
	w.screen.Warn(advice.CommandLine(err))
	return nil
}
