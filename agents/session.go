package agents

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A sessionEntry is one stored step of a session, with all that a worker needs to carry on from it.
type sessionEntry struct {
	Time    time.Time        `json:"time"`
	Message *runners.Message `json:"message,omitempty"`
	// Reply is stored before it is submitted, so that a crash in between does not repeat the turn.
	Reply *threads.Reply `json:"reply,omitempty"`
	// Told has what the runner was given, and does not store itself.
	Told *told       `json:"told,omitempty"`
	Head sessionHead `json:"head"`
}

type sessionHead struct {
	Thread string `json:"thread"`
	Agent  string `json:"agent"`
	Runner string `json:"runner"`
	// Nth says which of the member's turns the entry belongs to, counting from zero.
	Nth int `json:"nth"`
	// Delivered is the last turn of the thread that the runner's memory holds.
	Delivered int `json:"delivered"`
	// Heard, if later than Delivered, is the last turn up to which the memory holds all that the user wrote.
	Heard  int             `json:"heard,omitempty"`
	Vendor runners.Session `json:"vendor,omitzero"`
	// Context is the fingerprint of the [Agent.Context] with which the member last replied.
	Context string `json:"context,omitempty"`
	// System is the fingerprint of the system prompt that was stored last.
	System string `json:"system,omitempty"`
	// Recorded is the last turn of the thread that the stored prompts of a runner without memory hold.
	Recorded int `json:"recorded,omitempty"`
	// Since is the sequence of the last entry by an earlier runner, whose messages the present runner cannot
	// use.
	Since uint64 `json:"since,omitempty"`
}

// A session is the runners.Journal of one member of one thread. Its appends are fenced, so a
// replaced worker and its successor cannot interleave.
type session struct {
	conn     *bus.Conn
	topic    bus.Topic
	id       string
	floor    *threads.Floor
	memory   runners.Memory
	steering *steering
	notify   func(string)
	// voidSignals, if set, drops what the agent has signalled so far.
	voidSignals func()

	// prompted is the last turn up to which the prompts of this attempt have held all that the user wrote.
	prompted int
	// awaited are the messages in the latest prompt whose arrival is to be announced, and announced has those done.
	awaited   []int
	announced sync.Map

	seq  uint64
	head sessionHead
	// found is the entry that was the latest when the attempt began, if there was one.
	found *sessionEntry
	// telling, if set, waits until what the runner was told is stored.
	telling func() error
	// touched is set once this attempt has stored anything else.
	touched bool
}

// sessionID names the transcript of a member, or of its fallback.
func sessionID(thread *threads.State, member threads.Speaker, standIn bool) string {
	if thread.Solo && !standIn {
		return thread.ID
	}
	sum := sha256.Sum256(fmt.Append(nil, thread.ID, "/", member.Project, "/", member.Name, "/", standIn))
	return hex.EncodeToString(sum[:8])
}

func newSession(conn *bus.Conn, floor *threads.Floor) *session {
	member := floor.Member
	thread := &floor.Head.State
	s := &session{conn: conn, floor: floor, id: sessionID(thread, member.Speaker, floor.Grant.StandIn)}
	s.topic = bus.Session(member.Project, s.id)
	s.head = sessionHead{Thread: thread.ID, Agent: floor.Actor.Name, Runner: floor.Actor.Runner, Nth: member.Taken}
	return s
}

// A sessionEnd is where a session stood after its latest reply.
type sessionEnd struct {
	seq   uint64
	head  sessionHead
	grant string
}

// skipCheckWithin is how soon after its own reply a worker may use a grant without asking the store whether it
// still stands. After longer, the process may have been suspended, and have missed that the thread was
// stopped.
const skipCheckWithin = time.Second

// openSession returns the member's session. It skips reading the store if this worker holds the thread and ran
// the member's last turn, since nobody else can have written to the session then.
func (d *dispatcher) openSession(ctx context.Context, floor *threads.Floor) (*session, error) {
	sess := newSession(d.conn, floor)
	kept, _ := d.sessionEnds.LoadAndDelete(sess.id)
	if end, ok := kept.(sessionEnd); ok && end.grant == floor.Member.Answered {
		if floor.Member.Latest == end.head.Delivered+1 {
			// The next turn is the member's own reply, which it need not be shown.
			end.head.Delivered++
		}
		sess.continueFrom(end.seq, &sessionEntry{Head: end.head})
		if time.Since(*d.replied.Load()) < skipCheckWithin {
			return sess, nil
		}
		return sess, floor.Check(ctx)
	}
	var found *sessionEntry
	entry, err := d.conn.Last(ctx, sess.topic)
	if err == nil {
		err = entry.Decode(&found)
	}
	if err != nil && !errors.Is(err, bus.ErrNotFound) {
		return nil, err
	}
	if found != nil {
		sess.continueFrom(entry.Seq, found)
	}
	// A worker that was frozen until now must not take up the session of the one that replaced it.
	return sess, floor.Check(ctx)
}

func (s *session) continueFrom(seq uint64, found *sessionEntry) {
	s.seq = seq
	if found.Head.Runner != s.head.Runner {
		s.head.Since = seq
		return
	}
	stored := found.Head
	s.found = found
	s.head.Delivered = stored.Delivered
	s.head.Heard = stored.Heard
	s.head.Vendor = stored.Vendor
	s.head.Context = stored.Context
	s.head.Since = stored.Since
	s.head.System = stored.System
	s.head.Recorded = stored.Recorded
}

// interrupted reports whether an earlier attempt at this very turn left something behind.
func (s *session) interrupted() bool {
	return s.found != nil && s.found.Head.Nth == s.head.Nth && (s.found.Told == nil || !s.found.Told.Opens)
}

func (s *session) uncommittedReply() (threads.Reply, bool) {
	if !s.interrupted() || s.found.Reply == nil {
		return threads.Reply{}, false
	}
	reply := *s.found.Reply
	if s.floor.Grant.Interrupted > max(reply.Saw, reply.Heard) {
		// The user's interruption came just before the reply's commit, and is meant to be answered.
		return threads.Reply{}, false
	}
	// In a session, a stored reply is of use only if it answers the latest prompt.
	return reply, !s.floor.Head.State.Solo || reply.Saw == s.floor.Grant.Sees
}

// remembers reports whether the runner still has what it was told before.
func (s *session) remembers() bool {
	return s.memory == runners.JournalMemory || (s.memory == runners.VendorMemory && s.head.Vendor.ID != "")
}

// knownTurns is the last turn that the runner need not be shown again.
func (s *session) knownTurns() int {
	if !s.remembers() {
		s.head.Delivered = 0
		s.head.Heard = 0
	}
	return s.head.Delivered
}

func (s *session) storeReply(ctx context.Context, reply threads.Reply) (threads.Reply, error) {
	reply.Saw = s.floor.Grant.Sees
	reply.Session = s.id
	s.noteHeard(s.heard())
	if s.head.Heard > reply.Saw {
		reply.Heard = s.head.Heard
		reply.Steered = s.steering.inARow(reply.Saw, reply.Heard)
	}
	s.head.Delivered = reply.Saw + reply.Steered
	return reply, s.store(ctx, sessionEntry{Reply: &reply})
}

// noteHeard has the next entry say that the runner's memory holds the user's messages up to turn n.
func (s *session) noteHeard(n int) {
	if n > s.floor.Grant.Sees {
		s.head.Heard = max(s.head.Heard, n)
	}
}

func (s *session) store(ctx context.Context, entry sessionEntry) (err error) {
	if err := s.awaitTold(); err != nil {
		return err
	}
	s.touched = true
	entry.Head = s.head
	s.seq, err = s.appendAfter(ctx, s.seq, entry)
	return err
}

// appendAfter returns the session's latest sequence, which is still after if it fails.
func (s *session) appendAfter(ctx context.Context, after uint64, entry sessionEntry) (uint64, error) {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	entry.Time = time.Now().UTC()
	seq, err := s.conn.Append(ctx, s.topic, after, entry)
	if errors.Is(err, bus.ErrConflict) {
		return after, bus.ErrConflict.With("another process wrote to session %s during this turn", s.id)
	}
	if err != nil {
		return after, err
	}
	return seq, nil
}

func (s *session) Append(ctx context.Context, message runners.Message) error {
	// A solo prompt that was cancelled must not come again with the next one.
	if message.Role == runners.RoleUser && (s.memory == runners.JournalMemory || s.floor.Head.State.Solo) {
		// The message and the note that it was delivered are one entry, so a crash neither loses nor repeats it.
		s.head.Delivered = s.floor.Grant.Sees
		s.noteHeard(max(s.prompted, message.Steer))
	}
	err := s.store(ctx, sessionEntry{Message: &message})
	switch {
	case err != nil:
	case message.IsPrompt():
		s.promptArrived()
	case message.Steer > 0:
		s.steerArrived(message.Steer)
	}
	return err
}

func (s *session) SaveSession(ctx context.Context, vendor runners.Session) error {
	s.head.Vendor = vendor
	return s.store(ctx, sessionEntry{})
}

func (s *session) History(ctx context.Context) ([]runners.Message, error) {
	var history []runners.Message
	for step, err := range readEntries(ctx, s.conn, s.topic, s.head.Since) {
		if err != nil {
			return nil, err
		}
		if step.Message != nil {
			history = append(history, *step.Message)
		}
	}
	return history, nil
}
