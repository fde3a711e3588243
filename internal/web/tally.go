package web

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/view"
)

// A tally remembers what needs the user besides requests. That list reads every thread, so no page but the Inbox
// waits for it. The open tabs take turns to keep it up to date.
type tally struct {
	mu    sync.Mutex
	count int
	keys  string
	// began is when the list was begun.
	began time.Time

	// listing is held by the tab that is making a list, and guards the rest.
	listing sync.Mutex
	// seq is the latest event that the tabs' last list has.
	seq       uint64
	notBefore time.Time
}

const (
	tallyPeriod = 300 * time.Millisecond
	// tallyLife is for what changes without an event, such as a branch that the user has merged.
	tallyLife = 5 * time.Second
	// tallyRest is how many times as long as a list took the next one waits, so that a large project costs no more.
	tallyRest = 10
)

func (t *tally) note(needs []view.Need, began time.Time) {
	var keys []string
	for _, n := range needs {
		if n.Request == nil {
			keys = append(keys, n.Key)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if began.After(t.began) {
		t.count = len(keys)
		t.keys = strings.Join(keys, " ")
		t.began = began
	}
}

func (t *tally) read() (count int, keys string, age time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count, t.keys, time.Since(t.began)
}

// updateTally makes a new list if one is due. If that fails, the count stands, and the Inbox says what is wrong.
func (c *console) updateTally(ctx context.Context) {
	t := &c.tally
	if !t.listing.TryLock() {
		return
	}
	defer t.listing.Unlock()
	began := time.Now()
	if began.Before(t.notBefore) {
		return
	}
	seq, err := c.Bus.End(ctx, bus.Events())
	if _, _, age := t.read(); err != nil || (seq == t.seq && age < tallyLife) {
		return
	}
	if _, err := c.listNeeds(ctx); err == nil {
		t.seq = seq
		t.notBefore = time.Now().Add(min(tallyRest*time.Since(began), 2*tallyLife))
	} else if ctx.Err() == nil {
		t.notBefore = time.Now().Add(tallyLife)
	}
}

// sendNeeds tells a tab whenever the needs differ from those that it was told of.
func (c *console) sendNeeds(ctx context.Context, out line, told string) error {
	for {
		c.updateTally(ctx)
		if _, keys, _ := c.tally.read(); keys != told {
			told = keys
			if err := out.send(frame{Type: "needs"}); err != nil {
				return err
			}
		}
		if err := pause.For(ctx, tallyPeriod); err != nil {
			return err
		}
	}
}
