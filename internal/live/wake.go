package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// Nudge is all that a wake says. It can arrive as the user's own words, so it holds nobody else's.
const Nudge = "rota: there is news for you in a thread. If none is shown with this message, the thread_wait tool has it."

// A Session is a CLI that a person has open.
type Session struct {
	// Open reports whether the user still has the session open.
	Open func() bool
	// Wake sends the session the [Nudge].
	Wake func(context.Context) error
}

// A Schedule says when a wake that brought no delivery is repeated.
type Schedule struct {
	// Again is the pause before the second wake. Each further one is three times as long, up to Most wakes.
	Again time.Duration
	Most  int
	// Patience is how long a busy session is left to fetch its news when its turn ends.
	Patience time.Duration
}

// UsualSchedule wakes a session that does not react five times in about seven minutes.
var UsualSchedule = Schedule{Again: 10 * time.Second, Most: 5, Patience: 2 * time.Minute}

const (
	// recheck is how often a busy session's state is looked at while it has news, and lifeCheck whether it is still open.
	recheck   = 200 * time.Millisecond
	lifeCheck = 5 * time.Second
	wakerLock = ".waker"
)

// HasWaker reports whether some session of this name is open and can be woken.
func (a Agent) HasWaker() bool {
	lock := flock.New(a.file(wakerLock))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// KeepAwake wakes the session whenever it is idle and has urgent news, until it has quit. Of several
// sessions with one name, the first is woken. A wake delivers nothing: the session's hook does.
func (a Agent) KeepAwake(ctx context.Context, session Session, schedule Schedule, warn func(error)) error {
	lock, err := a.lock(ctx, wakerLock, time.Second)
	if err != nil {
		return err
	}
	defer lock.Close()
	changed, stop := a.follow(ctx)
	defer stop()
	w := waker{Agent: a, session: session, Schedule: schedule, warn: warn}
	for next := lifeCheck; ; {
		select {
		case err := <-changed:
			if err != nil {
				return err
			}
			w.stale = true
		case <-time.After(next):
		}
		if !session.Open() {
			return nil
		}
		if next, err = w.step(ctx); err != nil {
			return err
		}
	}
}

type waker struct {
	Agent
	Schedule
	session Session
	warn    func(error)

	// stale is set when a thread has changed, and waiting while there is urgent news.
	stale, waiting bool
	// seen is the time of the hook that last ran before the inbox was looked at.
	seen time.Time
	// wakes counts the wakes since the last delivery or change, and due is when the next may be sent.
	wakes int
	due   time.Time
	// news identifies the oldest message that is waiting for delivery.
	news string
}

// step returns how soon to take the next.
func (w *waker) step(ctx context.Context) (time.Duration, error) {
	now := w.activity()
	if w.stale || (w.waiting && (!now.At.Equal(w.seen) || w.isDue(now))) {
		if err := w.look(ctx, now); err != nil {
			return 0, err
		}
	}
	if !w.waiting {
		return lifeCheck, nil
	}
	// A hook that has run since the look may have delivered the news.
	if w.isDue(now) && w.activity().At.Equal(now.At) && w.session.Open() {
		pause := w.Again
		for range w.wakes {
			pause *= 3
		}
		w.wakes++
		w.due = time.Now().Add(pause)
		if err := w.session.Wake(ctx); err != nil && ctx.Err() == nil {
			w.warn(err)
		}
	}
	return recheck, nil
}

// isDue allows a busy session one wake, in case its turn was interrupted.
func (w *waker) isDue(now activity) bool {
	return w.wakes < w.Most && !time.Now().Before(w.due) && (!now.Busy || (w.wakes == 0 && time.Since(now.At) > w.Patience))
}

func (w *waker) look(ctx context.Context, now activity) error {
	lock, err := w.lock(ctx, ".delivery", 2*time.Millisecond)
	if err != nil {
		return err
	}
	defer lock.Close()
	letters, err := w.Letters(ctx)
	if err != nil {
		return err
	}
	places := []string{}
	for _, l := range letters {
		if l.Urgent {
			places = append(places, fmt.Sprint(l.Head.State.ID, "/", l.Seen, "/", l.Head.State.Granted))
		}
	}
	// Further turns do not hurry a wake that is on its way, but they start a series that has run out again.
	w.waiting = len(places) > 0
	if !slices.Contains(places, w.news) || (w.stale && w.wakes >= w.Most) {
		w.wakes = 0
		w.due = time.Time{}
		w.news = append(places, "")[0]
	}
	w.stale = false
	w.seen = now.At
	return nil
}
