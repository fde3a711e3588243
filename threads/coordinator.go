package threads

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
)

// CoordinatorOptions may be left empty.
type CoordinatorOptions struct {
	// Lease is how long a worker may be silent before it counts as lost. The default is 10 seconds.
	Lease time.Duration
	// Leading, if set, is called each time the coordinator starts to answer commands.
	Leading func()
	Logger  *slog.Logger
	// MoreRoutes, if set, gives further commands to answer each time the coordinator starts to lead. It is
	// exported for rota's own packages only.
	MoreRoutes func() []bus.Route

	// now replaces time.Now in tests.
	now func() time.Time
}

// Coordinate serves the commands of all threads on the bus until ctx or conn ends.
// While another coordinator leads, it stands by.
func Coordinate(ctx context.Context, conn *bus.Conn, opts CoordinatorOptions) error {
	opts.Lease = cmp.Or(opts.Lease, 10*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.now == nil {
		opts.now = time.Now
	}
	// The clock also runs while this coordinator stands by, since it may be the one that leads after a sleep.
	clock := awake.Start(opts.now)
	defer clock.Stop()
	return conn.Lead(ctx, "coordinator", func(ctx context.Context) error {
		co := &coordinator{
			conn: conn, opts: opts, clock: clock, deadlineSet: make(chan struct{}, 1),
			ledgers: map[string]*ledger{}, pending: map[string]pendingWork{}, lastPing: map[string]time.Time{},
		}
		return co.lead(ctx)
	})
}

// Coordinated reports whether a coordinator answers on the bus.
func Coordinated(ctx context.Context, conn *bus.Conn) bool {
	return conn.Answers(ctx, bus.Command(verbPing), takeoverWait)
}

type coordinator struct {
	conn  *bus.Conn
	opts  CoordinatorOptions
	clock *awake.Clock
	// written has the sequences of this coordinator's own records, until watchRecords has passed them.
	written sync.Map
	// deadlineSet wakes watchDeadlines, which sleeps while no thread has a deadline.
	deadlineSet chan struct{}

	mu sync.Mutex
	// ledgers has the families that are in use or have pending work, by root.
	ledgers map[string]*ledger
	// pending has the threads that can change without a command, by id.
	pending map[string]pendingWork
	// lastPing has the time at which each watched worker last answered.
	lastPing map[string]time.Time
}

// The verbs of the coordinator's endpoints.
const (
	verbPing     = "ping"
	verbCreate   = "create"
	verbPost     = "post"
	verbSeen     = "seen"
	verbResolve  = "resolve"
	verbPause    = "pause"
	verbStop     = "stop"
	verbResume   = "resume"
	verbPrompt   = "prompt"
	verbErase    = "erase"
	verbClaim    = "claim"
	verbReply    = "reply"
	verbChecked  = "checked"
	verbFail     = "fail"
	verbAdmit    = "admit"
	verbPartial  = "partial"
	verbSpend    = "spend"
	verbSuspend  = "suspend"
	verbLeave    = "leave"
	verbBase     = "base"
	verbVoid     = "void"
	verbDispose  = "dispose"
	verbShown    = "shown"
	verbEndPlan  = "end_plan"
	verbChecking = "checking"
)

func (co *coordinator) lead(ctx context.Context) error {
	routes := []bus.Route{
		route[createCommand](co, verbCreate), route[postCommand](co, verbPost), route[seenCommand](co, verbSeen),
		route[resolveCommand](co, verbResolve), route[pauseCommand](co, verbPause), route[stopCommand](co, verbStop),
		takeoverRoute[resumeCommand](co, verbResume), takeoverRoute[promptCommand](co, verbPrompt), takeoverRoute[eraseCommand](co, verbErase),
		route[claimCommand](co, verbClaim), route[replyCommand](co, verbReply), route[failCommand](co, verbFail),
		route[admitCommand](co, verbAdmit), route[spendCommand](co, verbSpend), route[suspendCommand](co, verbSuspend),
		route[checkedCommand](co, verbChecked), route[leaveCommand](co, verbLeave), route[pruneCommand](co, verbPrune),
		route[partialCommand](co, verbPartial), route[endPlanCommand](co, verbEndPlan), route[checkingCommand](co, verbChecking),
		route[deniedCommand](co, verbDenied),
		route[baseCommand](co, verbBase), route[voidCommand](co, verbVoid), route[disposeCommand](co, verbDispose), route[shownCommand](co, verbShown),
		bus.Handle(bus.Command(verbPing), func(context.Context, struct{}) (bool, error) { return true, nil }),
	}
	if co.opts.MoreRoutes != nil {
		routes = append(routes, co.opts.MoreRoutes()...)
	}
	service, err := co.conn.Serve(ctx, "rota-coordinator", routes...)
	if err != nil {
		return err
	}
	defer service.Stop()
	if co.opts.Leading != nil {
		co.opts.Leading()
	}

	watchCtx, stopWatchers := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stopWatchers()
	watchers.Go(func() { co.watchRecords(watchCtx) })
	watchers.Go(func() { co.watchDeadlines(watchCtx) })
	watchers.Go(func() { co.watchWorkers(watchCtx) })

	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-service.Done():
		return cmp.Or[error](co.conn.Err(), bus.ErrUnavailable)
	}
}

func route[C command](co *coordinator, verb string) bus.Route {
	return bus.Handle(bus.Command(verb), func(ctx context.Context, cmd C) (outcome, error) {
		return co.submit(ctx, cmd)
	})
}

// An outcome answers a command that was not refused.
type outcome struct {
	Record
	// Repeat is set when nothing was stored, because the command had already taken effect.
	Repeat bool `json:"repeat,omitempty"`
}

// takeoverWait is how long a holder has to answer before another run may take its thread.
const takeoverWait = 3 * time.Second

// takeoverRoute is route for a command that may replace a thread's holder. It pings the holder first and puts
// the result in the command, since the state machine does no I/O.
func takeoverRoute[C command, P interface {
	*C
	foundSilent(holder string, lastPing time.Time)
}](co *coordinator, verb string) bus.Route {
	return bus.Handle(bus.Command(verb), func(ctx context.Context, cmd C) (outcome, error) {
		head, err := readHead(ctx, co.conn, cmd.thread())
		if err != nil {
			return outcome{}, err
		}
		if holder := head.State.Holder.Worker; holder != "" && !co.conn.Answers(ctx, bus.WorkerPing(holder), takeoverWait) {
			P(&cmd).foundSilent(holder, co.lastPingOf(holder))
		}
		return co.submit(ctx, cmd)
	})
}

func (co *coordinator) submit(ctx context.Context, cmd command) (outcome, error) {
	root, err := co.rootOf(ctx, cmd)
	if err == nil {
		err = co.checkSource(ctx, cmd)
	}
	if err != nil {
		return outcome{}, err
	}
	l := co.acquire(root)
	defer co.release(l)
	out, err := l.submit(ctx, cmd)
	if err == nil && !out.Repeat {
		co.written.Store(out.Seq, true)
	}
	return out, err
}

func (co *coordinator) rootOf(ctx context.Context, cmd command) (string, error) {
	id := cmd.thread()
	if create, ok := cmd.(createCommand); ok {
		if create.Task != nil {
			return create.Task.Plan, nil
		}
		if create.Under == "" {
			return id, nil
		}
		id = threadOf(create.Under)
	}
	co.mu.Lock()
	known, ok := co.pending[id]
	co.mu.Unlock()
	if ok {
		return known.root, nil
	}
	head, err := readHead(ctx, co.conn, id)
	if id != cmd.thread() && errors.Is(err, bus.ErrNotFound) {
		return "", ErrRevoked.With("ROTA_GRANT names a turn of thread %.40q, which is not on this bus", id)
	}
	return head.State.Root, err
}

// acquire returns the family's ledger, locked.
func (co *coordinator) acquire(root string) *ledger {
	co.mu.Lock()
	l := co.ledgers[root]
	if l == nil {
		l = &ledger{store: busStore{co.conn}, now: co.clock.Read, root: root}
		co.ledgers[root] = l
	}
	l.users++
	co.mu.Unlock()
	l.mu.Lock()
	return l
}

// release unlocks a ledger. It notes the family's pending work for the watchers, and forgets a family that has
// none.
func (co *coordinator) release(l *ledger) {
	defer l.mu.Unlock()
	co.mu.Lock()
	defer co.mu.Unlock()
	active := false
	for id := range l.family.stirred {
		head := l.family.heads[id]
		c := pendingWorkOf(&head, l.family.latest.Budget)
		if !l.loaded {
			// A write may have been stored without an answer. A deadline that is due now has the store read
			// again.
			c.due = co.opts.now()
		}
		if c.empty() {
			delete(co.pending, id)
			if !head.State.floorIsTaken() {
				delete(l.family.stirred, id)
			}
			continue
		}
		co.pending[id] = c
		active = true
		if !c.due.IsZero() {
			co.wakeDeadlineWatcher()
		}
	}
	l.users--
	if l.users == 0 && !active {
		delete(co.ledgers, l.root)
	}
}
