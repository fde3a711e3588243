package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/names"
	"github.com/rota-agents/rota/internal/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

type watchCommand struct {
	*cli
	as           *string
	asJSON       *bool
	since        uint64
	once         bool
	extra, kinds []string
}

func (c *cli) watchCommand() *cobra.Command {
	w := &watchCommand{cli: c}
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print a line for each new thread and turn",
		Long: `Print a line for each new thread and turn of this project, starting now. With a name, start
where that name stopped, and leave out its own turns.`,
		Example: "  rota watch --as alice --json",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var since *uint64
			if cmd.Flags().Changed("since") {
				since = &w.since
			}
			return unlessStopped(cmd.Context(), w.watch(cmd.Context(), since))
		},
	}
	w.as, w.asJSON = addAsFlag(cmd), addJSONFlag(cmd)
	cmd.Flags().Uint64Var(&w.since, "since", 0, "start after the event with this `seq`; 0 is the beginning")
	cmd.Flags().BoolVar(&w.once, "once", false, "exit after the first event")
	cmd.Flags().StringSliceVar(&w.extra, "kinds", nil, "add these `kinds` of event: pass, failure, status")
	return cmd
}

func (w *watchCommand) watch(ctx context.Context, since *uint64) error {
	w.kinds = []string{view.KindNewThread, view.KindNewTurn, view.KindNewSession}
	known := slices.Concat(w.kinds, []string{view.KindPass, view.KindFailure, view.KindStatus})
	for _, kind := range w.extra {
		if kind = strings.ToLower(strings.TrimSpace(kind)); !slices.Contains(known, kind) {
			return app.Usagef("--kinds: %.40q is not a kind of event; %s", kind, names.Hint(kind, known))
		}
		w.kinds = append(w.kinds, kind)
	}
	name, err := w.speaker(*w.as, "")
	if err != nil {
		return err
	}
	a, err := w.connect(ctx)
	if err != nil {
		return err
	}
	watch, err := a.Threads.Watch(ctx, name, since)
	if err != nil {
		return err
	}
	w.screen.Notef("Watching %s for new threads and turns.", a.Config.Name)
	self := threads.Speaker{Project: a.Threads.Project().ID, Name: name}
	return watch.Each(ctx, func(r threads.Record) (threads.Delivery, error) { return w.print(r, self) })
}

func (w *watchCommand) print(r threads.Record, self threads.Speaker) (delivery threads.Delivery, err error) {
	for _, e := range w.formatter().Events(r) {
		switch {
		case err != nil, e.Author == self, !slices.Contains(w.kinds, e.Kind):
			continue
		case *w.asJSON:
			err = w.printJSON(e)
		default:
			_, err = fmt.Fprintf(w.stdout, "[%s] %s — from %s\n", e.Kind, terminal.Line(e.Path, 4096), terminal.Line(e.From, 200))
		}
		if delivery = threads.Delivered; w.once {
			delivery = threads.DeliveredLast
		}
	}
	return delivery, err
}
