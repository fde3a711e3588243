// Package events turns the records on the bus into what a project's watchers are told.
package events

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// The kinds of event, beside those of Keeper and of plans.
const (
	NewThread  = "new-thread"
	NewTurn    = "new-turn"
	NewSession = "new-session"
	Pass       = "pass"
	Failure    = "failure"
	Status     = "status"
)

// Usual lists the kinds that every watcher and the inbox get.
func Usual() []string { return []string{NewThread, NewTurn, NewSession} }

// Optional lists the kinds that a watcher must ask for.
func Optional() []string {
	return []string{
		Pass, Failure, Status, keeper.KindSaved, keeper.KindUpdated, keeper.KindMoved, keeper.KindDeleted,
		PlanStarted, PlanPaused, PlanResumed, PlanEnded, TaskAdded, TaskStarted, TaskLanded, TaskFailed, TaskSkipped,
	}
}

// Families lists the names that stand for all kinds which start with them and a colon.
func Families() []string { return []string{"keeper", "plan"} }

// A Notice is an event without its text, as the inbox holds it.
// Scripts rely on it: fields may be added, never changed.
type Notice struct {
	Kind        string    `json:"kind"`
	Path        string    `json:"path"`
	From        string    `json:"from"`
	AuthorAgent string    `json:"authorAgent,omitempty"`
	Time        time.Time `json:"ts"`
	Hash        string    `json:"hash"`
	Seq         uint64    `json:"seq"`
	Thread      string    `json:"thread,omitempty"`
	N           int       `json:"n,omitempty"`
	Continues   int       `json:"continues,omitempty"`
	Tag         string    `json:"tag,omitempty"`
	OldTag      string    `json:"oldTag,omitempty"`
	Plan        string    `json:"plan,omitempty"`
	Task        string    `json:"task,omitempty"`
	Commit      string    `json:"commit,omitempty"`
}

// An Event is one line of `rota watch`.
type Event struct {
	Notice
	Text string `json:"text"`

	// Author is who caused the event, if anyone did.
	Author threads.Speaker `json:"-"`
	// State is set for an event of a thread, and File for a session note.
	State *threads.State `json:"-"`
	File  string         `json:"-"`
}

// Summary is the event as a log shows it.
func (e Event) Summary() string {
	return fmt.Sprintf("%s %s [%s] %s %.400s", e.Time.Local().Format(time.TimeOnly), cmp.Or(e.PlanLabel(), e.Thread, e.Tag, e.File), e.Kind, e.AuthorAgent, e.Text)
}

// Hash is the SHA-256 of a text, in hex.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// A Source finds one project's events. It leaves their paths to the mirror.
type Source struct {
	Conn    *bus.Conn
	Threads *threads.Client
	Notes   *keeper.Store
}

// In lists the project's events in an entry of [bus.Events].
func (s Source) In(entry bus.Entry) ([]Event, error) {
	own := s.Threads.Project()
	switch r, listed, err := s.Threads.RecordIn(entry); {
	case listed || err != nil:
		return ofRecord(r), err
	case r.State.Plan && r.State.Project(own.ID) != nil:
		return ofPlanRoot(r, own), nil
	}
	planClient := plans.Client{Conn: s.Conn, Threads: s.Threads}
	if r, ok, err := planClient.RecordIn(entry); err != nil {
		return nil, err
	} else if ok {
		return ofPlan(r, own), nil
	}
	if bus.SessionNotes(own.ID).Holds(entry) {
		var note SessionNote
		err := entry.Decode(&note)
		notice := Notice{Kind: NewSession, From: own.Name, AuthorAgent: note.By, Time: note.Time, Hash: note.Hash, Seq: entry.Seq}
		return []Event{{Notice: notice, Author: threads.Speaker{Project: own.ID, Name: note.By}, File: note.File}}, err
	}
	change, ok, err := s.Notes.ChangeIn(entry)
	if !ok || change.Kind() == "" {
		return nil, err
	}
	return []Event{{Text: change.Note.Content, Author: threads.Speaker{Project: own.ID, Name: change.By.Name}, Notice: Notice{
		Kind: change.Kind(), From: own.Name, AuthorAgent: change.By.Name, Time: change.Time, Hash: Hash(change.Note.Content),
		Seq: entry.Seq, Tag: change.Note.Tag, OldTag: change.Other,
	}}}, nil
}

func ofRecord(r threads.Record) (events []Event) {
	// A pointer into the record would keep the turn's text in memory for as long as the event lives.
	s := new(r.State)
	add := func(kind string, who threads.Speaker, text string) {
		events = append(events, Event{Text: text, Author: who, State: s, Notice: Notice{
			Kind: kind, From: cmp.Or(s.ProjectName(who), s.Projects[0].Name), AuthorAgent: who.Name,
			Time: r.Time.Truncate(time.Millisecond), Hash: Hash(text), Seq: r.Seq, Thread: s.ID, N: s.Turns,
		}})
	}
	switch {
	case r.Turn != nil && r.Turn.N == 1:
		add(NewThread, r.Turn.Author, r.Turn.Text)
	case r.Turn != nil:
		add(NewTurn, r.Turn.Author, r.Turn.Text)
		events[0].Continues = r.Turn.Continues
	case r.Pass != nil:
		add(Pass, *r.Pass, "")
	case r.Failure != nil:
		add(Failure, r.Failure.Member, r.Failure.Message)
	}
	if r.Was != "" {
		add(Status, threads.Speaker{}, s.Standing())
	}
	return events
}

// A SessionNote announces a file. The text stays in the workspace.
type SessionNote struct {
	File string    `json:"file"`
	Hash string    `json:"hash"`
	By   string    `json:"by,omitempty"`
	Time time.Time `json:"time"`
}

// Announce raises a session note's event, unless one of that name has been raised before.
func (s Source) Announce(ctx context.Context, note SessionNote) error {
	note.Time = time.Now().UTC().Truncate(time.Millisecond)
	if _, err := s.Conn.Append(ctx, bus.SessionNote(s.Threads.Project().ID, note.File), 0, note); !errors.Is(err, bus.ErrConflict) {
		return err
	}
	return nil
}
