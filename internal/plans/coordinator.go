package plans

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/threads"
)

// The verbs of the coordinator's endpoints.
const (
	verbCreate  = "plan_create"
	verbAdd     = "plan_add"
	verbRetry   = "plan_retry"
	verbSkip    = "plan_skip"
	verbAmend   = "plan_amend"
	verbTake    = "plan_take"
	verbSeen    = "plan_seen"
	verbEnded   = "plan_ended"
	verbPark    = "plan_park"
	verbBegin   = "plan_begin"
	verbBuilt   = "plan_built"
	verbChecked = "plan_checked"
	verbMoved   = "plan_moved"
	verbHalt    = "plan_halt"
)

// Coordinate is [threads.Coordinate] with the commands of plans too.
func Coordinate(ctx context.Context, conn *bus.Conn, opts threads.CoordinatorOptions) error {
	opts.MoreRoutes = func() []bus.Route {
		co := &coordinator{conn: conn, ledgers: map[address]*ledger{}}
		return []bus.Route{
			route[createCommand](co, verbCreate), steeringRoute[addCommand](co, verbAdd), steeringRoute[retryCommand](co, verbRetry),
			steeringRoute[skipCommand](co, verbSkip), route[amendCommand](co, verbAmend), route[takeCommand](co, verbTake),
			route[seenCommand](co, verbSeen), route[endedCommand](co, verbEnded), route[beginCommand](co, verbBegin),
			route[builtCommand](co, verbBuilt), route[checkedCommand](co, verbChecked), route[movedCommand](co, verbMoved),
			route[haltCommand](co, verbHalt), route[parkCommand](co, verbPark),
		}
	}
	return threads.Coordinate(ctx, conn, opts)
}

type coordinator struct {
	conn *bus.Conn

	mu      sync.Mutex
	ledgers map[address]*ledger
}

// mostLedgers is how many plans the coordinator keeps in memory. It reads any other again.
const mostLedgers = 16

// A receipt answers a command that was not refused.
type receipt struct {
	// Seq is that of the plan's latest record, which shows the command's effect.
	Seq uint64 `json:"seq"`
}

func route[C command](co *coordinator, verb string) bus.Route {
	return bus.Handle(bus.Command(verb), func(ctx context.Context, cmd C) (receipt, error) {
		return co.ledgerOf(cmd.target()).submit(ctx, cmd)
	})
}

// ledgerOf may drop a ledger that is in use. Two for one plan are safe, as two coordinators are.
func (co *coordinator) ledgerOf(plan address) *ledger {
	co.mu.Lock()
	defer co.mu.Unlock()
	if co.ledgers[plan] == nil {
		for other := range co.ledgers {
			if len(co.ledgers) >= mostLedgers {
				delete(co.ledgers, other)
			}
		}
		co.ledgers[plan] = &ledger{conn: co.conn, topic: bus.Plan(plan.Project, plan.Plan)}
	}
	return co.ledgers[plan]
}

// A ledger joins the state machine to the store for one plan.
type ledger struct {
	conn  *bus.Conn
	topic bus.Topic

	mu sync.Mutex
	// state is nil until it is read, and after a write that may not have been stored.
	state *State
}

func (l *ledger) submit(ctx context.Context, cmd command) (receipt, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		remembered := l.state != nil
		if !remembered {
			state := &State{}
			if err := state.catchUp(ctx, l.conn, l.topic, nil); err != nil {
				return receipt{}, err
			}
			l.state = state
		}
		record, err := l.state.decide(cmd, time.Now().UTC())
		if err != nil && remembered && l.isStale(ctx) {
			// A refusal appends nothing, so no conflict would show that another coordinator has written.
			l.state = nil
			continue
		}
		if errors.Is(err, errUnchanged) {
			return receipt{Seq: l.state.Seq}, nil
		}
		if err != nil {
			return receipt{}, err
		}
		seq, err := l.conn.Append(ctx, l.topic, l.state.Seq, record)
		if err == nil {
			l.state.Seq = seq
			return receipt{Seq: seq}, nil
		}
		l.state = nil
		if !errors.Is(err, bus.ErrConflict) {
			return receipt{}, err
		}
	}
}

func (l *ledger) isStale(ctx context.Context) bool {
	latest, err := l.conn.Last(ctx, l.topic)
	return err != nil || latest.Seq != l.state.Seq
}

// catchUp applies the records that have been stored since the state's latest. applied may be nil.
func (s *State) catchUp(ctx context.Context, conn *bus.Conn, topic bus.Topic, applied func(Record)) error {
	for entry, err := range conn.Scan(ctx, topic, s.Seq) {
		r, err := decode(entry, err)
		if err != nil {
			return err
		}
		if r.Prev != s.Seq {
			return errDamaged(r)
		}
		s.Apply(r)
		if applied != nil {
			applied(r)
		}
	}
	return nil
}

func errDamaged(after Record) error {
	return bus.ErrDamaged.With("a record of plan %s is missing before record %d, so the plan cannot go on: "+
		"run its source again, which does only what has not landed", after.Plan.ID, after.Seq)
}

func decode(entry bus.Entry, err error) (Record, error) {
	var r Record
	if err == nil {
		err = entry.Decode(&r)
	}
	r.Seq = entry.Seq
	return r, err
}
