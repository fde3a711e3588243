package headless

import (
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
			r.mu.Lock()
			if r.running.Err() == nil && !r.hasEnded() {
				look()
			}
			r.mu.Unlock()
		}
	})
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

// Ready says that the CLI has started what it needs, such as MCP servers, and can have run no tool
// in this turn. Those processes may stay warm with it.
func (r *Report) Ready() {
	if !r.called {
		r.own = r.tracker.Processes()
	}
}

// leftRunning reports whether there is a process that one of the turn's tools may have started.
func (r *Report) leftRunning() bool {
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
