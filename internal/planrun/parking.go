package planrun

import (
	"context"

	"github.com/rota-agents/rota/internal/base/group"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/threads"
)

// hold serves the task's thread to its end, and meanwhile tells the plan whenever it waits.
func (a attempt) hold(ctx context.Context, from threads.Record) (last threads.Record, _ error) {
	serve := func(ctx context.Context) (err error) {
		last, err = a.Hold(ctx, from)
		return err
	}
	report := func(ctx context.Context) error { return a.reportWaits(ctx, from) }
	err := group.Run(ctx, serve, []group.Task{report})
	return last, err
}

func (a attempt) reportWaits(ctx context.Context, from threads.Record) error {
	var reported plans.Parking
	report := func(r threads.Record) error {
		parking := plans.ParkingOf(&r.State)
		if parking == reported || r.State.Status != threads.Open {
			return nil
		}
		reported = parking
		return a.holder.Park(ctx, a.task.Progress, r.Seq, parking)
	}
	if err := report(from); err != nil {
		return err
	}
	for r, err := range a.threads.Follow(ctx, from) {
		if err == nil {
			err = report(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
