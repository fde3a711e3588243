package bus

import (
	"context"
	"fmt"
)

// A Finding is one thing that the store has lost. The user can accept the loss, and go on without it.
// As an error, a Finding matches [ErrDamaged].
type Finding struct {
	Kind FindingKind
	// Of is the thread's id, or the subject of the records, as the kind says.
	Of string
	// At is the number of the turn, or the sequence of the record.
	At uint64
	// Session is set for the kinds that compare a thread with a session.
	Session string
	// Text describes the loss to a person. It is no part of the key, so it may be reworded.
	Text string
}

// A FindingKind says what was lost. The values are part of stored keys, so they must not change.
type FindingKind string

const (
	// UnreadableRecord is the record At, under the subject Of, whose body is garbled or gone.
	UnreadableRecord FindingKind = "unreadable_record"
	// MissingRecord is the record At, which a later one under the subject Of names as the one before it.
	MissingRecord FindingKind = "missing_record"
	// LostRecords is the end of the thread Of, which had reached the record At, or of the plan Of, which now ends there.
	LostRecords FindingKind = "lost_records"
	// LostEvents is the end of all events, of which a watcher had reached the record At.
	LostEvents FindingKind = "lost_events"
	// MissingTurn is the turn At of the thread Of.
	MissingTurn FindingKind = "missing_turn"
	// LostTurns is the end of the thread Of, whose turn At was shown to Session.
	LostTurns FindingKind = "lost_turns"
	// LostSteps is the end of Session, which had written the turn At of the thread Of.
	LostSteps FindingKind = "lost_steps"
)

func (f Finding) Error() string { return f.Text }

// Unwrap returns the finding as an [*Error] with the code of [ErrDamaged].
func (f Finding) Unwrap() error { return ErrDamaged.With("%s", f.Text) }

// Accept records for good that the user goes on without what was lost.
func (c *Conn) Accept(ctx context.Context, f Finding) error {
	return c.Put(ctx, Loss(f.key()), f.Text)
}

// Accepted reports whether the user has accepted the loss, with this release or an earlier one.
func (c *Conn) Accepted(ctx context.Context, f Finding) (bool, error) {
	for _, key := range []string{f.key(), f.oldKey()} {
		found, err := c.Load(ctx, Loss(key), new(string))
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (f Finding) key() string { return fmt.Sprintf("%s/%s/%d/%s", f.Kind, f.Of, f.At, f.Session) }

// oldKey is the sentence under which earlier releases stored an accepted loss. These sentences are
// stored data, and must stay as they are when a finding's Text is reworded.
func (f Finding) oldKey() string {
	switch f.Kind {
	case UnreadableRecord:
		return fmt.Sprintf("%s: record %d cannot be read", describe(f.Of), f.At)
	case MissingRecord:
		return fmt.Sprintf("%s has a gap: record %d is missing", describe(f.Of), f.At)
	case LostRecords:
		return fmt.Sprintf("thread %s has lost its latest records: it had reached record %d", f.Of, f.At)
	case LostEvents:
		return fmt.Sprintf("the latest events are lost: a watcher had reached record %d", f.At)
	case MissingTurn:
		return fmt.Sprintf("turn %d of thread %s is missing: the store is damaged", f.At, f.Of)
	case LostTurns:
		return fmt.Sprintf("thread %s has lost its latest turns: session %s was shown turn %d", f.Of, f.Session, f.At)
	case LostSteps:
		return fmt.Sprintf("session %s has lost its latest steps: it had written turn %d of thread %s", f.Session, f.At, f.Of)
	}
	return f.key()
}
