package threads

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A Presence is a worker as the coordinator knows it. It answers pings until it is closed;
// after that the coordinator takes back whatever it still has.
type Presence struct {
	// ID is unique to this worker.
	ID      string
	client  *Client
	service *bus.Service
}

// Attend makes a new worker known.
func (c *Client) Attend(ctx context.Context) (*Presence, error) {
	id := names.NewID(16)
	service, err := c.conn.Serve(ctx, "rota-worker", bus.Handle(bus.WorkerPing(id),
		func(context.Context, struct{}) (Project, error) { return c.project, nil }))
	if err != nil {
		return nil, err
	}
	return &Presence{ID: id, client: c, service: service}, nil
}

// Close stops answering. It may be repeated.
func (p *Presence) Close() { p.service.Stop() }

// Leave gives back the worker's grants in a thread without spending an attempt.
// If the worker holds the thread, the thread is paused.
func (p *Presence) Leave(ctx context.Context, thread string) (Record, error) {
	return p.client.send(ctx, verbLeave, leaveCommand{Thread: thread, Worker: p.ID})
}

// Take makes a grant in the record from this worker's own, unless it is already.
// It returns [ErrRevoked] if another worker was quicker, or the grant has ended.
func (p *Presence) Take(ctx context.Context, from Record, grant string) (*Floor, error) {
	f := &Floor{Head: from, client: p.client, ticket: ticket{Grant: grant, Worker: p.ID}}
	if g := from.State.Grant(grant); g == nil || g.Worker != p.ID {
		var err error
		if f.Head, err = f.sendWithinLimits(ctx, verbClaim, claimCommand{f.ticket}); err != nil {
			return nil, err
		}
	}
	f.Grant = *f.Head.State.Grant(grant)
	f.Actor = f.Head.State.Actor(f.Grant)
	if f.Grant.Kind == GrantTurn {
		f.Member = *f.Head.State.Member(f.Grant.Member)
	}
	return f, nil
}

// A Floor is one attempt at a turn or a check, as the worker that runs it sees it. The name comes from "having
// the floor": the right to speak. Call [Floor.Admit] before each model call, and end with [Floor.Reply],
// [Floor.Checked] or [Floor.Fail]. The methods return [ErrRevoked] once the grant has ended.
type Floor struct {
	// Head is the thread as it was when the grant was taken.
	Head   Record
	Grant  Grant
	Member Member
	// Actor is the member's agent, or its fallback.
	Actor Agent
	// Price, if set, returns the cost of usage that comes without one, or nil.
	Price func(Usage) *float64
	// GuessPrice, if set, returns what counts against a limit where Price has no answer, or nil. It is never shown as a cost.
	GuessPrice func(Usage) *float64

	client *Client
	ticket ticket
	waits  atomic.Int32
	// metering keeps reports in the order of their steps.
	metering sync.Mutex
	step     int
	// room is set if the limits left room after the latest report.
	room bool
}

// Handle returns a name for whichever grant this worker has for the member when the name is used. It is the
// ROTA_GRANT of a process that outlasts the turn.
func (f *Floor) Handle() string { return f.Grant.handle() }

// CurrentGrant returns the grant that the client is under, or [ErrRevoked].
func (c *Client) CurrentGrant(ctx context.Context) (Grant, error) {
	head, err := readHead(ctx, c.conn, threadOf(c.under))
	if err != nil {
		return Grant{}, err
	}
	if g := head.State.grantOf(c.under); g != nil {
		return *g, nil
	}
	return Grant{}, ErrRevoked
}

// sendWithinLimits sends a command that the coordinator answers by withdrawing the grant if a limit forbids
// it. It returns [ErrRevoked] in that case.
func (f *Floor) sendWithinLimits(ctx context.Context, verb string, cmd command) (Record, error) {
	r, err := f.client.send(ctx, verb, cmd)
	if err == nil && r.State.Grant(f.ticket.Grant) == nil {
		err = ErrRevoked.With("%s", cmp.Or(r.State.Detail, "a limit leaves no room for now"))
	}
	return r, err
}

// Check asks the store whether the grant still stands.
func (f *Floor) Check(ctx context.Context) error {
	head, err := decode(f.client.conn.Last(ctx, f.Head.topic()))
	if err == nil && head.State.Grant(f.Grant.ID) == nil {
		return ErrRevoked
	}
	return err
}

// Suspend stops the turn's deadline and the thread's clock while wait runs. It is for waiting on a
// person or the checkout. Calls must not overlap.
func (f *Floor) Suspend(ctx context.Context, wait func() error) error {
	return f.SuspendFor(ctx, "", wait)
}

// SuspendFor is [Floor.Suspend] that also tells readers of the thread what the turn waits for. While that is a
// person, another of a plan's tasks may work, and SuspendFor then returns only once this one has a place again.
func (f *Floor) SuspendFor(ctx context.Context, what Obstacle, wait func() error) error {
	return f.AwaitPerson(ctx, what, func() (*Exchange, error) { return nil, wait() })
}

// AwaitPerson is [Floor.SuspendFor] that also stores what was asked and answered, unless ask returns nil for that.
func (f *Floor) AwaitPerson(ctx context.Context, what Obstacle, ask func() (*Exchange, error)) error {
	if _, err := f.client.send(ctx, verbSuspend, suspendCommand{ticket: f.ticket, Step: int(f.waits.Add(1)), Waiting: true, For: what}); err != nil {
		return err
	}
	exchange, waitErr := ask()
	if exchange != nil {
		exchange = &Exchange{For: what, Asked: f.client.redact(exchange.Asked), Answer: f.client.redact(exchange.Answer), Declined: exchange.Declined}
	}
	graceCtx, cancel := grace.After(ctx)
	defer cancel()
	head, err := f.client.send(graceCtx, verbSuspend, suspendCommand{ticket: f.ticket, Step: int(f.waits.Add(1)), Exchange: exchange})
	if err != nil || waitErr != nil {
		return errors.Join(waitErr, err)
	}
	return f.awaitPlace(ctx, head)
}

func (f *Floor) awaitPlace(ctx context.Context, head Record) error {
	if g := head.State.Grant(f.Grant.ID); g == nil || g.WaitingFor != ObstaclePlace {
		return nil
	}
	for r, err := range f.client.Follow(ctx, head) {
		switch g := r.State.Grant(f.Grant.ID); {
		case err != nil:
			return err
		case g == nil:
			return ErrRevoked
		case g.WaitingFor != ObstaclePlace:
			return nil
		}
	}
	return context.Cause(ctx)
}

// Reply commits the turn.
func (f *Floor) Reply(ctx context.Context, reply Reply) error {
	reply.Text = f.client.redact(reply.Text)
	return f.client.tell(ctx, verbReply, replyCommand{ticket: f.ticket, Reply: reply})
}

// Checked commits the result of a check.
func (f *Floor) Checked(ctx context.Context, result CheckResult) error {
	result.Command = f.client.redact(result.Command)
	result.Output = f.client.redact(result.Output)
	if result.Earlier != nil {
		result.Earlier = new(*result.Earlier)
		result.Earlier.Output = f.client.redact(result.Earlier.Output)
	}
	return f.client.tell(ctx, verbChecked, checkedCommand{ticket: f.ticket, Result: result})
}

// Fail ends the attempt without a turn.
func (f *Floor) Fail(ctx context.Context, kind, message string, remedy Remedy, breaches ...Breach) error {
	return f.FailWith(ctx, FailedAttempt{Kind: kind, Message: message, Remedy: remedy, Breaches: breaches})
}

// FailWith is [Floor.Fail] for a failure that has times too.
func (f *Floor) FailWith(ctx context.Context, failed FailedAttempt) error {
	failed.Message = clip.Ellipsis(f.client.redact(failed.Message), maxDetailSize)
	return f.client.tell(ctx, verbFail, failCommand{ticket: f.ticket, FailedAttempt: failed})
}
