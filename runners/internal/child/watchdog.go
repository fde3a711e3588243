package child

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrIdle is why a silent program is stopped.
var ErrIdle = errors.New("no sign of life")

// Silence explains [ErrIdle]. Said is the program's last words.
func Silence(patience time.Duration, said string) string {
	return Plain(fmt.Sprintf("%v for %v (raise `idle_timeout` if it needs longer)\n%s", ErrIdle, patience, said))
}

// A Watchdog stops a program that has been silent for too long. It counts in short steps, so that
// a stop of this process, during which the program is stopped too, costs at most one of them.
// It is safe for concurrent use.
type Watchdog struct {
	patience time.Duration
	stop     func(error)

	mu         sync.Mutex
	left, step time.Duration
	since      time.Time
	timer      *time.Timer // nil while paused
}

// Watch starts counting, unless patience is zero. Pause the watchdog when the program is gone.
func Watch(patience time.Duration, stop func(error)) *Watchdog {
	w := &Watchdog{patience: patience, stop: stop, left: patience}
	w.Resume()
	return w
}

// Feed notes a sign of life.
func (w *Watchdog) Feed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.left = w.patience
	w.since = time.Now()
}

// Write takes any output for a sign of life.
func (w *Watchdog) Write(p []byte) (int, error) {
	w.Feed()
	return len(p), nil
}

// Pause stops the count.
func (w *Watchdog) Pause() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.endStep()
	}
}

// Resume goes on counting.
func (w *Watchdog) Resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil && w.patience > 0 {
		w.beginStep()
	}
}

func (w *Watchdog) beginStep() {
	w.since = time.Now()
	w.step = min(w.left, max(w.patience/20, time.Millisecond))
	var timer *time.Timer
	timer = time.AfterFunc(w.step, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.timer != timer {
			return
		}
		w.endStep()
		if w.left > 0 {
			w.beginStep()
		} else {
			w.stop(ErrIdle)
		}
	})
	w.timer = timer
}

func (w *Watchdog) endStep() {
	w.left -= min(time.Since(w.since), w.step)
	w.timer = nil
}
