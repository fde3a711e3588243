package agents

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// Sessions reads and deletes the transcripts of one project's agents.
type Sessions struct {
	Conn   *bus.Conn
	Client *threads.Client
}

// A Session is the transcript of one member of a thread. That of a solo thread has the thread's id.
type Session struct {
	ID     string
	Thread threads.Record
	Member threads.Member
	// Updated and Vendor are those of its latest step.
	Updated time.Time
	Vendor  runners.Session
}

// A Step is a message of a session, or the reply that ended one of its turns.
type Step struct {
	Seq     uint64
	Time    time.Time
	Message *runners.Message
	Reply   *threads.Reply
}

// List returns the sessions, that of the thread with the latest turn first.
func (ss Sessions) List(ctx context.Context) ([]Session, error) {
	heads, err := ss.Client.ListAll(ctx)
	if err != nil {
		return nil, err
	}
	var all []Session
	for _, head := range heads {
		of, err := ss.of(ctx, head)
		if err != nil {
			return nil, err
		}
		all = append(all, of...)
	}
	return all, nil
}

func (ss Sessions) of(ctx context.Context, head threads.Record) (sessions []Session, err error) {
	for _, m := range head.State.Members {
		for _, standIn := range []bool{false, true} {
			if standIn && m.Fallback == nil {
				continue
			}
			id := sessionID(&head.State, m.Speaker, standIn)
			last := sessionEntry{Time: head.State.Created}
			found, err := ss.Conn.Load(ctx, ss.topic(id), &last)
			if err != nil {
				return nil, err
			}
			actor := m
			if found || id == head.State.ID {
				actor.Agent = head.State.Actor(threads.Grant{Member: m.Speaker, StandIn: standIn})
				sessions = append(sessions, Session{ID: id, Thread: head, Member: actor, Updated: last.Time, Vendor: last.Head.Vendor})
			}
		}
	}
	return sessions, nil
}

func (ss Sessions) topic(id string) bus.Topic { return bus.Session(ss.Client.Project().ID, id) }

// Find returns the session with this id, or with an id that starts so.
func (ss Sessions) Find(ctx context.Context, prefix string) (Session, error) {
	prefix = strings.ToLower(strings.TrimSpace(prefix))
	var all []Session
	head, exact, err := ss.Client.Solo(ctx, prefix)
	if exact {
		all, err = ss.of(ctx, head)
	} else if err == nil {
		all, err = ss.List(ctx)
	}
	if err != nil {
		return Session{}, err
	}
	ids := make([]string, len(all))
	for i, s := range all {
		ids[i] = s.ID
	}
	id, err := names.ByPrefix("session", prefix, ids)
	if err != nil {
		return Session{}, bus.ErrNotFound.With("%v", err)
	}
	return all[slices.Index(ids, id)], nil
}

// Steps yields all that is stored of a session, in order. An error is its last item. The system prompt is a message
// with the role "system", wherever it has changed. It may have the same Seq as the prompt that follows it.
func (ss Sessions) Steps(ctx context.Context, id string) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		for entry, err := range readEntries(ctx, ss.Conn, ss.topic(id), 0) {
			if err != nil {
				yield(Step{}, err)
				return
			}
			for _, step := range entry.steps() {
				if !yield(step, nil) {
					return
				}
			}
		}
	}
}

// A storedEntry is an entry with its place.
type storedEntry struct {
	sessionEntry
	seq uint64
}

func (e storedEntry) steps() (steps []Step) {
	for _, message := range e.Told.messages() {
		steps = append(steps, Step{Seq: e.seq, Time: e.Time, Message: &message})
	}
	if e.Message != nil || e.Reply != nil {
		steps = append(steps, Step{Seq: e.seq, Time: e.Time, Message: e.Message, Reply: e.Reply})
	}
	return steps
}

func readEntries(ctx context.Context, conn *bus.Conn, topic bus.Topic, after uint64) iter.Seq2[storedEntry, error] {
	return func(yield func(storedEntry, error) bool) {
		for stored, err := range conn.Scan(ctx, topic, after) {
			entry, err := decodeEntry(stored, err)
			if !yield(storedEntry{sessionEntry: entry, seq: stored.Seq}, err) || err != nil {
				return
			}
		}
	}
}

// Delete removes a session for good, and with a solo one its thread. Any other thread keeps its
// turns, and its member would start afresh from them.
func (ss Sessions) Delete(ctx context.Context, s Session, as string) error {
	doomed := []Session{s}
	if state := &s.Thread.State; s.ID == state.ID {
		var err error
		if doomed, err = ss.of(ctx, s.Thread); err != nil {
			return err
		}
		// The thread is erased first, because that fails if the session is in use.
		if err := ss.Client.Erase(ctx, s.ID, as); err != nil {
			return err
		}
	} else if state.Status == threads.Open {
		return threads.ErrHeld.With("session %s belongs to the open thread %s: pause or stop that first", s.ID, state.ID)
	}
	// The transcript with the thread's id is deleted last, so that if it remains, the deletion is known to be
	// incomplete.
	for _, s := range slices.Backward(doomed) {
		for _, topic := range []bus.Topic{bus.ToolCalls(s.ID), bus.SessionFacts(s.ID), ss.topic(s.ID)} {
			if err := ss.Conn.Purge(ctx, topic, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
