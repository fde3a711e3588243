package cli

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/notify"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/view/advice"
	"github.com/rota-agents/rota/threads"
)

// A runLife is what a run has beside its work: its options, its record on this machine, and its notifications.
type runLife struct {
	detach     bool
	notifyLine string
	forget     []string
	// isGiven reports whether a flag is on the command line.
	isGiven func(flag string) bool
	// ofPlans is set for `rota plan run`.
	ofPlans bool

	// granted are the options that a launcher has given a new run, and stored those that are in effect.
	granted, stored runs.Options
	// served is the thread or the plan, once it is open, and worker is its holder.
	served notify.Run
	worker string
	// tenure is nil inside a turn.
	tenure atomic.Pointer[runs.Tenure]
	// abort pauses the run for a failure that came after its thread or plan was open.
	abort context.CancelCauseFunc

	notifications
	detachment
}

func (r *runCommand) addLifeFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.detach, "detach", false, "go on in the background once all is checked, and print the id")
	cmd.Flags().StringVar(&r.notifyLine, "notify", "", "run this shell `command` at the end, and whenever you are needed (default: notify in the settings)")
	r.addForgetFlag(cmd)
	r.isGiven = cmd.Flags().Changed
}

// A runWork starts or resumes a thread or a plan, and serves it to its end.
type runWork func(ctx context.Context, args []string) error

// live does all that comes before and after a run's work, in this process or in a detached one.
func (r *runCommand) live(ctx context.Context, args []string, work runWork) error {
	if err := r.checkLifeFlags(); err != nil {
		return err
	}
	if r.detach && r.handover == nil {
		return r.launch(ctx, args)
	}
	err := r.attempt(ctx, args, work)
	if r.isHandedOver {
		err = r.outlastOutages(ctx, err)
	}
	if r.served.ID == "" {
		return err
	}
	failure := r.failureIn(err)
	if tenure := r.tenure.Load(); tenure != nil {
		// Without this record the process counts as dead, and the status points to its log.
		_ = tenure.End(failure)
	}
	code := exitOf(ctx, err)
	if r.isHandedOver {
		r.screen.Notef("Ended at %s, with exit code %d.", time.Now().Format(time.DateTime), code)
	}
	// A run that has taken this one over will tell of the end.
	if !errors.Is(err, threads.ErrHeld) {
		r.notifyEnd(ctx, code, failure)
	}
	return err
}

// failureIn words what the thread or the plan cannot tell of a run's end. It is empty if there is no such thing.
func (r *runCommand) failureIn(err error) string {
	if _, isReported := errors.AsType[exit](err); isReported || err == nil {
		return ""
	}
	if errors.Is(err, hub.ErrStopped) {
		// The step that has noticed it is of no interest.
		return hub.ErrStopped.Error()
	}
	return r.redact(advice.CommandLine(err))
}

func (r *runCommand) checkLifeFlags() error {
	switch {
	case inTurn() && r.detach:
		return onlyForPeople("detach a run, which would outlive its turn")
	case inTurn() && (r.notifyLine != "" || len(r.forget) > 0):
		return onlyForPeople("set a notify command or drop a run's options")
	case len(r.forget) > 0 && !r.resume:
		return bus.ErrInvalid.With("--forget goes with --resume: a new run has nothing stored")
	case r.detach && r.web:
		return bus.ErrInvalid.With("--web does not go with --detach: to watch the run in the browser, start `rota up` beside it")
	}
	return nil
}

// attempt does the work once, with the run's options.
func (r *runCommand) attempt(ctx context.Context, args []string, work runWork) error {
	args, err := r.settleOptions(ctx, args)
	if err != nil {
		return err
	}
	if err := r.prepareNotifier(ctx); err != nil {
		return err
	}
	workCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort = abort
	defer r.stopNotifyingRequests()
	err = work(workCtx, args)
	if ctx.Err() == nil {
		return cmp.Or(context.Cause(workCtx), err)
	}
	return err
}

// opened is called once a worker holds the thread or the plan, and before any agent runs.
func (r *runCommand) opened(ctx context.Context, w *attendedWorker, root *threads.State) {
	r.runFailure.ID = root.ID
	r.served = notify.Run{ID: root.ID, Project: r.app.Config.Name, IsPlan: root.Plan}
	r.worker = w.ID()
	if inTurn() {
		return
	}
	// A resumption that is refused must not change the options, so they are stored only now.
	if r.resume {
		if err := r.keepOptions(root.ID); err != nil {
			r.abort(err)
		}
	}
	tenure, err := r.conn.Runs.Begin(root.ID, w.ID(), r.detach)
	if err != nil && r.detach {
		r.abort(err)
	}
	if former := r.tenure.Swap(tenure); former != nil {
		_ = former.End("")
	}
	r.notifyRequests(ctx)
	r.prepareHandover()
}
