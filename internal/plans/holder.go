package plans

import (
	"context"

	"github.com/rota-agents/rota/threads"
)

// A Holder sends the reports of the worker that runs a plan. Each method returns
// [threads.ErrHeld] once another worker has taken the plan over.
type Holder struct {
	client Client
	ticket ticket
}

// Take makes the worker that holds a plan's root thread the holder of the plan.
func (c Client) Take(ctx context.Context, root threads.Record, seen Sighting) (Holder, error) {
	h := Holder{client: c, ticket: ticket{address: c.address(root.State.ID), Worker: root.State.Holder.Worker}}
	err := c.send(ctx, verbTake, takeCommand{ticket: h.ticket, Since: root.Seq, Sighting: seen})
	return h, err
}

// Seen reports what is on a branch that someone has moved from the commit was.
func (h Holder) Seen(ctx context.Context, was string, seen Sighting) error {
	return h.client.send(ctx, verbSeen, seenCommand{ticket: h.ticket, Was: was, Sighting: seen})
}

// Ended reports how the thread of a running task has ended.
func (h Holder) Ended(ctx context.Context, task Progress, end End) error {
	end.Detail = h.client.Threads.Redact(end.Detail)
	return h.client.send(ctx, verbEnded, endedCommand{ticket: h.ticket, Task: task.ID, Starts: task.Starts, End: end})
}

// Park reports what a running task's thread waits for, as of one of its records.
func (h Holder) Park(ctx context.Context, task Progress, asOf uint64, parking Parking) error {
	return h.client.send(ctx, verbPark, parkCommand{ticket: h.ticket, Task: task.ID, Starts: task.Starts, AsOf: asOf, Parking: parking})
}

// Begin asks for the batch that follows this many.
func (h Holder) Begin(ctx context.Context, after int) error {
	return h.client.send(ctx, verbBegin, beginCommand{ticket: h.ticket, After: after})
}

func (h Holder) step(b Batch) stepTicket {
	return stepTicket{ticket: h.ticket, Batch: b.N, Step: b.Step}
}

// Built stores a batch's candidates. That is the intent to move the branch.
func (h Holder) Built(ctx context.Context, b Batch, built Built) error {
	return h.client.send(ctx, verbBuilt, builtCommand{stepTicket: h.step(b), Built: built})
}

// Checked reports the run of the check that a batch's step asked for.
func (h Holder) Checked(ctx context.Context, b Batch, passed bool, output string) error {
	return h.client.send(ctx, verbChecked, checkedCommand{stepTicket: h.step(b), Passed: passed, Output: h.client.Threads.Redact(output)})
}

// Moved reports whether the branch has moved to a batch's last candidate.
func (h Holder) Moved(ctx context.Context, b Batch, moved bool) error {
	return h.client.send(ctx, verbMoved, movedCommand{stepTicket: h.step(b), Moved: moved})
}

// Halt reports why no task can land.
func (h Holder) Halt(ctx context.Context, why threads.Ending) error {
	why.Detail = h.client.Threads.Redact(why.Detail)
	return h.client.send(ctx, verbHalt, haltCommand{ticket: h.ticket, Ending: why})
}
