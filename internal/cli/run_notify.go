package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/notify"
	"github.com/rota-agents/rota/internal/runs"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

const (
	// notifyPatience is how long a failing command is tried again. foregroundPatience is that at
	// the end of a run that somebody waits for.
	notifyPatience     = 2 * time.Minute
	foregroundPatience = 5 * time.Second
	// lastLookTime bounds reading how the run has ended, since the bus may be what has failed.
	lastLookTime = 3 * time.Second
)

type notifications struct {
	// notifier is nil if the run has no command.
	notifier *notify.Notifier
	// stopRequests is set while the worker's requests are followed.
	stopRequests func()
	// hadNothingToDo is set for a plan whose end has been told before.
	hadNothingToDo bool
}

// prepareNotifier checks the command. Whoever detaches relies on it, so for them a fault is an error.
func (r *runCommand) prepareNotifier(ctx context.Context) error {
	a, err := r.open()
	if err != nil || r.notifier != nil || inTurn() {
		return err
	}
	command := cmp.Or(r.stored.Notify, &runs.Command{Line: a.Config.Notify, Dir: a.Root})
	if command.Line == "" {
		return nil
	}
	options := notify.Options{Line: command.Line, Dir: command.Dir, Root: a.Root, Redact: r.redact, Warn: r.screen.Warn, GaveUp: r.notifyFailed}
	// An agent may have rewritten a script before the run was paused, so only the user's word makes it trusted anew.
	isNamedAnew := r.isGiven("notify") || slices.Contains(r.forget, "notify")
	if earlier := r.stored.NotifyScripts; earlier != nil && earlier.Line == command.Line && !isNamedAnew {
		options.Trusted = earlier.Files
	}
	r.notifier = notify.New(options)
	r.stored.NotifyScripts = &runs.Scripts{Line: command.Line, Files: r.notifier.Trusted}
	r.afterReport = r.notifier.Wait
	err = r.notifier.Check(ctx)
	switch {
	case err == nil || ctx.Err() != nil:
		return context.Cause(ctx)
	case r.detach:
		return bus.ErrInvalid.With("the notify command cannot work, as %v\nCorrect it, or give --notify '' to run without one", err)
	}
	r.screen.Warn("the notify command cannot work, as " + err.Error())
	return nil
}

func (r *runCommand) notifyFailed(why string) {
	r.screen.Warn("the notify command has failed, so " + why)
	if tenure := r.tenure.Load(); tenure != nil {
		_ = tenure.NotifyFailed(why)
	}
}

// notifyRequests sends an event for each request of this worker's. One that has been answered is not tried again.
func (r *runCommand) notifyRequests(ctx context.Context) {
	if r.notifier == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	r.stopRequests = func() {
		cancel()
		following.Wait()
	}
	following.Go(func() {
		sent := map[string]context.CancelFunc{}
		for request, err := range r.conn.Approvals.Queue.Follow(ctx) {
			if err != nil {
				// The run follows the same requests, so it ends too, and reports the error.
				return
			}
			withdraw, isSent := sent[request.ID]
			switch {
			case request.Worker != r.worker:
			case request.Answer != nil && isSent:
				withdraw()
			case request.Answer == nil && !isSent:
				sent[request.ID] = r.notifyRequest(ctx, request)
			}
		}
	})
}

func (r *runCommand) notifyRequest(ctx context.Context, request asks.Request) (withdraw context.CancelFunc) {
	event := r.served.Asks(request)
	// An approval is to be read whole before it is given, and the summary may cut it short.
	event.Next = r.commandLine("approvals")
	if request.Kind == asks.Question {
		event.Next = r.commandLine("answer", request.ID) + " TEXT"
	}
	ctx, withdraw = context.WithCancel(ctx)
	r.notifier.Send(ctx, event, notifyPatience)
	return withdraw
}

func (r *runCommand) stopNotifyingRequests() {
	if r.stopRequests != nil {
		r.stopRequests()
		r.stopRequests = nil
	}
}

// notifyEnd sends the run's last event, unless the user has seen its end: after Ctrl-C, or before it was detached.
func (r *runCommand) notifyEnd(ctx context.Context, code exit, failure string) {
	isSeen := r.interrupts.byKey.Load() && !r.detach
	if r.notifier == nil || isSeen || r.hadNothingToDo || r.detach != r.isHandedOver {
		return
	}
	event, err := r.endEvent(ctx)
	if err != nil {
		event = r.served.CutOff(cmp.Or(failure, err.Error()))
		event.Next = r.continueLine(r.served.ID, r.served.IsPlan)
	}
	event.ExitCode = new(int(code))
	patience := foregroundPatience
	if r.detach {
		patience = notifyPatience
	}
	sendCtx, cancel := grace.After(ctx)
	r.notifier.Send(sendCtx, event, patience)
	r.afterReport = func() {
		defer cancel()
		r.notifier.Wait()
	}
}

func (r *runCommand) endEvent(ctx context.Context) (notify.Event, error) {
	if r.conn == nil {
		return notify.Event{}, bus.ErrUnavailable
	}
	ctx, cancel := awake.WithTimeout(context.WithoutCancel(ctx), lastLookTime, bus.ErrUnavailable)
	defer cancel()
	id := r.served.ID
	if r.served.IsPlan {
		plan, err := r.conn.Plans.Show(ctx, id)
		event := r.served.PlanEnded(plan)
		event.Next = r.commandLine("plan", "show", id)
		if plan.Status == view.PlanPaused {
			event.Next = r.continueLine(id, true)
		}
		return event, err
	}
	head, err := r.conn.Threads.Head(ctx, id)
	if err != nil {
		return notify.Event{}, err
	}
	head = r.conn.Runs.AsIs(ctx, head)
	event := r.served.ThreadEnded(&head.State)
	event.Next = r.commandLine("thread", "show", id)
	if outcomeOf(&head.State) != nil && head.State.Status != threads.Resolved && head.State.Reason != threads.ReasonCancelled {
		event.Next = strings.Join(append([]string{r.resumeLine(id)}, view.ResumeFlags(head)...), " ")
	}
	return event, nil
}
