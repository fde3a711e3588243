package threads

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/bus"
)

// MaxTurnSize is the most bytes that a turn may have.
const MaxTurnSize = 16 << 20

// A Turn is one message of a thread. Turn 1 is the opening message.
type Turn struct {
	N      int       `json:"n"`
	Author Speaker   `json:"author"`
	Time   time.Time `json:"time"`
	Text   string    `json:"text"`
	// Context is material that agents get with the text, and that people are spared.
	Context string `json:"context,omitempty"`
	// Continues is the turn that this one is the rest of, if its text arrived late.
	Continues int `json:"continues,omitempty"`
	// Filed is set for a turn that was written into a Markdown file.
	Filed *Filed `json:"filed,omitempty"`
	// Session is the agent session that wrote the turn, and is empty for a post.
	Session string `json:"session,omitempty"`
	// StandIn names the fallback that wrote it in the author's place.
	StandIn string `json:"stand_in,omitempty"`
	// Nth is how many turns and passes its author had taken before this one.
	Nth int `json:"nth,omitempty"`
	// Usage and Duration are those of the attempt that became the turn. [Account.OfTurn] has the earlier ones too.
	Usage Usage `json:"usage,omitzero"`
	// Duration leaves out the time spent waiting for a person or the checkout.
	Duration time.Duration `json:"duration,omitempty"`
	Verdict  Verdict       `json:"verdict,omitempty"`
	// Reviewed has the snapshots that the verdict is about.
	Reviewed []Observation `json:"reviewed,omitempty"`
	// Missed is a message of the user's that came before this turn, but too late for its author to see.
	Missed int `json:"missed,omitempty"`
	// Files are the first of those that it changed, and MoreFiles counts the rest.
	Files     []string `json:"files,omitempty"`
	MoreFiles int      `json:"more_files,omitempty"`
}

// A Breach is a change to a path that another had claimed.
type Breach struct {
	Path   string  `json:"path"`
	Holder string  `json:"holder"`
	By     Speaker `json:"by"`
	// Turn is zero if the member passed, or its attempt failed.
	Turn int `json:"turn,omitempty"`
}

// Filed says how a turn appeared in the Markdown file that it was written into, so that it is recognized when
// the file is read again.
type Filed struct {
	// Heading identifies the turn's heading as it was written. Text without one has Under instead:
	// the turn at whose end it stood.
	Heading string `json:"heading,omitempty"`
	Under   int    `json:"under,omitempty"`
	// FrontMatter is that of the file, on the opening message.
	FrontMatter string `json:"front_matter,omitempty"`
	// Time, if set, is the turn's in place of the time of its record. It is for imported turns.
	Time time.Time `json:"time,omitzero"`
}

// Whole is the text with its context.
func (t Turn) Whole() string {
	if t.Context == "" {
		return t.Text
	}
	return t.Text + "\n\n" + t.Context
}

// A Failure is an attempt that ended without a turn.
type Failure struct {
	Member Speaker `json:"member"`
	// StandIn names the member's fallback, if the attempt was its.
	StandIn string `json:"stand_in,omitempty"`
	Attempt int    `json:"attempt"`
	// Kind is a runner's kind of failure, "timeout", or "lost" for a worker that went away.
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// A Record is the outcome of one command: what happened, and the state that followed.
// The latest record of a thread is its head.
type Record struct {
	// Seq is the record's place among all events on the bus.
	Seq  uint64    `json:"seq,omitempty"`
	Time time.Time `json:"time"`
	// Key identifies the client's command, so that it is applied once. Only the coordinator reads it.
	Key commandKey `json:"key,omitzero"`

	Turn     *Turn        `json:"turn,omitempty"`
	Pass     *Speaker     `json:"pass,omitempty"`
	Failure  *Failure     `json:"failure,omitempty"`
	Check    *CheckResult `json:"check,omitempty"`
	Breaches []Breach     `json:"breaches,omitempty"`
	Denied   *DeniedCall  `json:"denied,omitempty"`
	Exchange *Exchange    `json:"exchange,omitempty"`
	// Undone says what the user has undone, as in "the changes of turn 2".
	Undone string `json:"undone,omitempty"`
	// Was is the status before, if the record changed it.
	Was Status `json:"was,omitempty"`

	State  State  `json:"state"`
	Budget Budget `json:"budget"`
	// Outages belong to the whole family, as the budget does. They are exported for rota's own packages only.
	Outages []Outage `json:"outages,omitempty"`
	// PrevTurn is the Seq of the latest earlier record of this thread that holds a turn.
	PrevTurn uint64 `json:"prev_turn,omitempty"`
}

// lastTurn is the Seq of the record that holds the latest turn.
func (r *Record) lastTurn() uint64 {
	if r.Turn != nil {
		return r.Seq
	}
	return r.PrevTurn
}

func (r *Record) topic() bus.Topic { return bus.Thread(r.State.Root, r.State.ID) }

// withoutText is the record as it is cached and sent in replies.
func (r *Record) withoutText() Record {
	light := *r
	if r.Turn != nil {
		light.Turn = new(*r.Turn)
		light.Turn.Text = ""
		light.Turn.Context = ""
	}
	if r.Check != nil {
		light.Check = new(*r.Check)
		light.Check.Output = ""
		light.Check.Earlier = nil
	}
	return light
}

// decode turns the results of a read from the bus into a record. It passes the read's error on.
func decode(entry bus.Entry, err error) (Record, error) {
	var r Record
	if err == nil {
		err = entry.Decode(&r)
	}
	if err == nil && len(r.State.Projects) == 0 {
		err = fmt.Errorf("stored record %d is not a thread's", entry.Seq)
	}
	r.Seq = entry.Seq
	return r, err
}

// readHead returns the latest record of the thread with exactly this id.
func readHead(ctx context.Context, conn *bus.Conn, id string) (Record, error) {
	entry, err := conn.Last(ctx, bus.Thread(id, id))
	if errors.Is(err, bus.ErrNotFound) {
		entry, err = conn.Last(ctx, bus.ThreadOfAnyRoot(id))
	}
	if errors.Is(err, bus.ErrNotFound) {
		return Record{}, errNoThread(id)
	}
	return decode(entry, err)
}
