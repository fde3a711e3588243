package tools

import (
	"context"
	"errors"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/runners"
)

// A journalEntry is the audit record of a call with effects. One without a result is stored
// before the call acts, and one with its result after.
type journalEntry struct {
	Time  time.Time `json:"time"`
	Grant string    `json:"grant"`
	Tool  string    `json:"tool"`
	// Approval says what allowed the call, and is empty if nothing did.
	Approval string              `json:"approval,omitempty"`
	Result   *runners.ToolResult `json:"result,omitempty"`
}

// A journal makes one call happen at most once, whichever process is asked to run it.
type journal struct {
	conn  *bus.Conn
	topic bus.Topic
	entry journalEntry
	seq   uint64
}

func (j *journal) earlier(ctx context.Context) (entry *journalEntry, err error) {
	_, err = j.conn.Load(ctx, j.topic, &entry)
	return entry, err
}

func (j *journal) begin(ctx context.Context) (err error) {
	j.entry.Time = time.Now().UTC()
	if j.seq, err = j.conn.Append(ctx, j.topic, j.seq, j.entry); errors.Is(err, bus.ErrConflict) {
		return bus.ErrConflict.With("another process has taken this tool call")
	}
	return err
}

// finish outlasts ctx, so that a resumed turn learns how far a cancelled call got.
func (j *journal) finish(ctx context.Context, result runners.ToolResult) error {
	ctx, cancel := grace.After(ctx)
	defer cancel()
	j.entry.Result = &result
	return j.begin(ctx)
}

// stamps keeps a session's record of the files that it has read, across restarts.
type stamps struct {
	conn    *bus.Conn
	session string
}

func (s stamps) Stamp(ctx context.Context, path string) (stamp string, err error) {
	_, err = s.conn.Load(ctx, bus.SessionFact(s.session, "stamp:"+path), &stamp)
	return stamp, err
}

func (s stamps) SetStamp(ctx context.Context, path, stamp string) error {
	return s.conn.Put(ctx, bus.SessionFact(s.session, "stamp:"+path), stamp)
}
