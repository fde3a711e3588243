package threads

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/awake"
)

// A ledger joins the state machine to the store for one family.
//
// A key is indexed after its record is stored, and before the next record is. So only the latest
// record's key can be missing after a crash, and load puts that right.
type ledger struct {
	store store
	now   func() (time.Time, awake.Gaps)
	root  string
	// users counts the commands that use the ledger. The coordinator's mutex guards it.
	users int

	mu     sync.Mutex
	loaded bool
	family family
}

// submit decides a command and stores the record. The caller holds the mutex.
func (l *ledger) submit(ctx context.Context, cmd command) (outcome, error) {
	for {
		remembered := l.loaded
		if err := l.load(ctx); err != nil {
			return outcome{}, err
		}
		if earlier, err := l.findRepeat(ctx, cmd); !errors.Is(err, bus.ErrNotFound) {
			return outcome{Record: earlier.withoutText(), Repeat: true}, err
		}
		now, gaps := l.now()
		l.family.gaps = gaps
		record, err := l.family.decide(cmd, now.UTC())
		if err != nil && remembered {
			// A refusal appends nothing, so no conflict would show that the cached state is stale. Read the
			// store, and decide again.
			l.loaded = false
			continue
		}
		if errors.Is(err, errUnchanged) {
			return outcome{Record: l.family.heads[cmd.thread()], Repeat: true}, nil
		}
		if err != nil {
			return outcome{}, err
		}
		// A conflict means that another coordinator has written: read its work and decide again.
		if err := l.commit(ctx, &record); !errors.Is(err, bus.ErrConflict) {
			return outcome{Record: record.withoutText()}, err
		}
	}
}

func (l *ledger) commit(ctx context.Context, r *Record) error {
	l.loaded = false
	if _, known := l.family.heads[r.State.ID]; known {
		// The write may be stored without an answer, and then gives this thread work.
		l.family.stirred[r.State.ID] = true
	}
	seq, err := l.store.append(ctx, r, l.family.latest.Seq)
	if err != nil {
		return err
	}
	r.Seq = seq
	l.family.accept(*r)
	// The record is stored even if indexing its key fails. The next load then indexes it.
	l.loaded = r.Key.ID == "" || l.store.index(ctx, r) == nil
	return nil
}

func (l *ledger) load(ctx context.Context) error {
	if l.loaded {
		return nil
	}
	f, err := l.store.family(ctx, l.root, l.family)
	if latest := &f.latest; err == nil && latest.Key.ID != "" {
		if _, err = l.store.lookUp(ctx, latest.State.ID, latest.Key); errors.Is(err, bus.ErrNotFound) {
			err = l.store.index(ctx, latest)
		}
	}
	if err == nil {
		l.family = f
		l.loaded = true
	}
	return err
}

// findRepeat returns the record that an earlier copy of the command made, or bus.ErrNotFound.
func (l *ledger) findRepeat(ctx context.Context, cmd command) (Record, error) {
	keyed, ok := cmd.(interface{ key() commandKey })
	if !ok || keyed.key().ID == "" {
		return Record{}, bus.ErrNotFound
	}
	seq, err := l.store.lookUp(ctx, cmd.thread(), keyed.key())
	if err != nil {
		return Record{}, err
	}
	return l.store.record(ctx, seq)
}
