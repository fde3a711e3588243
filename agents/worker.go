package agents

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/threads"
)

// A Worker runs the turns of one project's agents.
type Worker struct {
	conn     *bus.Conn
	client   *threads.Client
	presence *threads.Presence
	service  *bus.Service
	// recordings has a *recording by the id of each grant that is running.
	recordings sync.Map
	cooldowns  cooldowns
}

// NewWorker makes a worker known to the coordinator. Close it when it has finished.
func NewWorker(ctx context.Context, conn *bus.Conn, client *threads.Client) (*Worker, error) {
	presence, err := client.Attend(ctx)
	if err != nil {
		return nil, err
	}
	w := &Worker{conn: conn, client: client, presence: presence}
	w.service, err = conn.Serve(ctx, "rota-progress", bus.Handle(bus.WorkerProgress(w.ID()), w.answerProgress))
	if err != nil {
		presence.Close()
		return nil, err
	}
	return w, nil
}

// ID identifies the worker. Put it in a [threads.Spec] or a [threads.Resumption] to make this worker the
// thread's holder.
func (w *Worker) ID() string { return w.presence.ID }

// Close makes the worker unknown again. It may be repeated.
func (w *Worker) Close() {
	w.service.Stop()
	w.presence.Close()
}

// Rest returns how much longer the worker leaves an agent's turns unclaimed, because its latest attempts have failed.
func (w *Worker) Rest(agent string) time.Duration { return w.cooldowns.remaining(agent) }

// EndRest lets the worker claim an agent's turns again at once.
func (w *Worker) EndRest(agent string) { w.cooldowns.end(agent) }

// Hold runs the turns of a thread whose holder is this worker, starting at the record that made it the holder.
// It returns the record with which the thread ended. If ctx ends first, it stops the agents and pauses the
// thread. Either way, no runner is running when it returns.
func (w *Worker) Hold(ctx context.Context, roster Roster, from threads.Record) (threads.Record, error) {
	d := w.newDispatcher(ctx, roster)
	last := from
	err := d.follow(func(yield func(threads.Record, error) bool) {
		if !yield(from, nil) || !w.holds(&from.State) {
			return
		}
		for r, err := range w.client.Follow(d.ctx, from) {
			if err == nil {
				last = r
			}
			if !yield(r, err) || !w.holds(&r.State) {
				return
			}
		}
	})
	if err == nil && last.State.Status == threads.Open {
		return last, threads.ErrHeld.With("another run has taken over thread %s", last.State.ID)
	}

	// The head is read again even after a normal end, for what cancelled runners have since spent.
	leaveCtx, cancel := grace.After(ctx)
	defer cancel()
	head, leaveErr := w.presence.Leave(leaveCtx, from.State.ID)
	switch {
	case leaveErr == nil && (err != nil || head.State.Status == last.State.Status):
		last = head
	case leaveErr != nil && err != nil && ctx.Err() != nil:
		return last, fmt.Errorf("pause thread %s: %w", from.State.ID, leaveErr)
	}
	if ctx.Err() != nil {
		return last, nil
	}
	return last, err
}

func (w *Worker) holds(s *threads.State) bool {
	return s.Status == threads.Open && s.Holder.Worker == w.ID()
}

// Serve takes the roster's turns in every thread of the project that no run holds. When ctx ends,
// it stops the agents, gives their turns back, and returns nil.
func (w *Worker) Serve(ctx context.Context, roster Roster) error {
	d := w.newDispatcher(ctx, roster)
	d.claims = true
	err := d.follow(w.client.FollowAll(d.ctx))

	leaveCtx, cancel := grace.After(ctx)
	defer cancel()
	for thread := range d.jobs {
		if _, leaveErr := w.presence.Leave(leaveCtx, thread); leaveErr != nil && ctx.Err() != nil {
			return fmt.Errorf("give back the turn in thread %s: %w", thread, leaveErr)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// A dispatcher follows records, and keeps one job running for each grant that the worker has or could claim.
// Each call of Hold or Serve has its own.
type dispatcher struct {
	*Worker
	roster Roster
	claims bool
	// sessionEnds has a sessionEnd by session id.
	sessionEnds sync.Map
	replied     atomic.Pointer[time.Time]

	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	// jobs is by thread, then by grant. Only the goroutine in follow touches it.
	jobs map[string]map[string]*job
}

type job struct {
	cancel   context.CancelCauseFunc
	done     chan struct{}
	steering *steering
}

func (w *Worker) newDispatcher(ctx context.Context, roster Roster) *dispatcher {
	d := &dispatcher{Worker: w, roster: roster, jobs: map[string]map[string]*job{}}
	d.ctx, d.end = context.WithCancelCause(ctx)
	return d
}

var errWorkerStopping = errors.New("the worker is stopping")

func (d *dispatcher) follow(records iter.Seq2[threads.Record, error]) error {
	defer d.running.Wait()
	defer d.end(errWorkerStopping)
	for r, err := range records {
		if err != nil {
			return err
		}
		d.reconcile(r)
	}
	return nil
}

func (d *dispatcher) wants(state *threads.State, g *threads.Grant) bool {
	switch {
	case g == nil || (g.Kind != threads.GrantTurn && g.Kind != threads.GrantCheck) || g.Member.Project != d.client.Project().ID:
		return false
	case g.Worker != "":
		return g.Worker == d.ID()
	case g.Kind == threads.GrantCheck:
		_, checks := d.roster.(Checker)
		return d.claims && checks
	}
	actor := state.Actor(*g)
	return d.claims && actor.Runner != threads.External && d.roster.Serves(actor)
}

func (d *dispatcher) reconcile(r threads.Record) {
	state := &r.State
	jobs := map[string]*job{}
	var stopping []*job
	for grant, j := range d.jobs[state.ID] {
		if d.wants(state, state.Grant(grant)) {
			jobs[grant] = j
			j.steering.add(r.Turn)
			if rec := d.recordingOf(grant); rec != nil {
				rec.noteWaits(state.Grant(grant).Waits)
			}
			continue
		}
		j.cancel(threads.ErrRevoked)
		select {
		case <-j.done:
		default:
			jobs[grant] = j
			stopping = append(stopping, j)
		}
	}
	for _, g := range state.Grants {
		if jobs[g.ID] == nil && d.wants(state, &g) {
			jobs[g.ID] = d.start(r, g, stopping)
		}
	}
	d.jobs[state.ID] = jobs
	if len(jobs) == 0 {
		delete(d.jobs, state.ID)
	}
}

// start runs a grant once the jobs that it replaces have stopped, and their processes with them.
func (d *dispatcher) start(r threads.Record, g threads.Grant, after []*job) *job {
	ctx, cancel := context.WithCancelCause(d.ctx)
	j := &job{cancel: cancel, done: make(chan struct{}), steering: &steering{}}
	d.running.Go(func() {
		defer close(j.done)
		for _, earlier := range after {
			<-earlier.done
		}
		if err := d.runGrant(ctx, r, g, j.steering); err != nil && ctx.Err() == nil && !errors.Is(err, threads.ErrRevoked) {
			d.end(err)
		}
	})
	return j
}
