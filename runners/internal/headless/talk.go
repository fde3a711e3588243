package headless

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
)

// Send writes message as a line of JSON to the standard input of a [Dialogue]'s CLI. It does not block.
func (r *Report) Send(message any) {
	line, err := json.Marshal(message)
	if err != nil {
		r.Abort(runners.FailInvalid, fmt.Sprintf("a message to it cannot be written: %v", err))
		return
	}
	r.stdin.send(append(line, '\n'))
}

// Permit asks the turn's gate, and returns at once. The CLI may be silent for any time meanwhile.
// Answer is called later, without overlapping the parser's calls, unless the turn has ended by
// then. An error from the gate ends it.
func (r *Report) Permit(p runners.Permission, answer func(runners.Decision)) {
	if r.closed {
		return
	}
	r.billable = true
	r.waiting++
	r.asking.Go(func() {
		decision, err := r.turn.Gate.Permit(r.running, p)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.running.Err() != nil {
			return
		}
		r.waiting--
		r.check(err)
		if err == nil {
			answer(decision)
		}
		r.watchdog.Feed()
		r.watch()
	})
}

// Every calls look at intervals until the turn ends, without overlapping the parser's calls.
func (r *Report) Every(interval time.Duration, look func()) {
	r.asking.Go(func() {
		for pause.For(r.running, interval) == nil {
			r.Do(look)
		}
	})
}

// Beside runs work in the background, with a context that ends with the turn. Its error ends the turn.
// It may use the report and the parser only within [Report.Do].
func (r *Report) Beside(work func(ctx context.Context) error) {
	r.asking.Go(func() {
		if err := work(r.running); err != nil {
			r.Do(func() { r.check(err) })
		}
	})
}

// Do calls step without overlapping the parser's calls, unless the turn has ended. It is for the work of [Report.Beside].
func (r *Report) Do(step func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running.Err() == nil && !r.hasEnded() {
		step()
		r.watch()
	}
}

// Steering passes take each message that the user sends from now on, without overlapping the parser's calls.
// The parser calls Delivered within one of its own calls.
func (r *Report) Steering(take func(runners.Steer)) {
	r.Beside(func(ctx context.Context) error {
		for {
			select {
			case <-ctx.Done():
				return nil
			case steer, open := <-r.turn.Steering:
				if !open {
					return nil
				}
				r.Do(func() { take(r.journalled(steer)) })
			}
		}
	})
}

// journalled returns a message that joins the transcript when it is delivered. The host learns of that
// only once the model has spoken again, since its earlier words would otherwise be taken for its answer.
func (r *Report) journalled(steer runners.Steer) runners.Steer {
	return runners.Steer{ID: steer.ID, Text: steer.Text, Delivered: func() {
		r.journal(runners.Message{Role: runners.RoleUser, Text: steer.Text, Steer: steer.ID})
		r.unanswered = append(r.unanswered, steer)
	}}
}

// Expect stops the CLI with a failure unless met is called within limit, whatever it prints meanwhile.
func (r *Report) Expect(limit time.Duration, kind runners.FailureKind, cause string) (met func()) {
	r.waiting++
	r.watch()
	r.expected = child.Watch(limit, func(error) { r.stop(newFailure(kind, cause)) })
	return func() {
		r.waiting--
		r.expected.Pause()
	}
}

// Alive notes a sign of life that does not show on standard output.
func (r *Report) Alive() { r.watchdog.Feed() }

// Ready says that the CLI has started what it needs, such as MCP servers, and can have run no tool
// in this turn. Those processes may stay warm with it.
func (r *Report) Ready() {
	if !r.called {
		r.own = r.tracker.Processes()
	}
}

// Retire has the CLI ended with this turn, because work of the turn is still going on inside it.
func (r *Report) Retire() { r.retired = true }

// leftRunning reports whether there is such work, or a process that one of the turn's tools may have started.
func (r *Report) leftRunning() bool {
	if r.retired {
		return true
	}
	return r.called && slices.ContainsFunc(r.tracker.Processes(), func(m proc.Identity) bool { return !slices.Contains(r.own, m) })
}

// watch has the watchdog count unless the CLI has a reason to be silent.
func (r *Report) watch() {
	if len(r.open) == 0 && r.waiting == 0 && !r.closed {
		r.watchdog.Resume()
	} else {
		r.watchdog.Pause()
	}
}

func (r *Report) close() {
	r.closed = true
	r.watchdog.Pause()
	if r.expected != nil {
		r.expected.Pause()
	}
	r.stop(errClosed)
}
