// Package view shows threads to people and to scripts.
package view

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/rota-agents/rota/threads"
)

// A Thread is the JSON form of a thread. Scripts rely on it: fields may be added, never changed.
type Thread struct {
	// Type is "result" on the last line of a stream.
	Type    string         `json:"type,omitempty"`
	ID      string         `json:"id"`
	Subject string         `json:"subject"`
	Path    string         `json:"path"`
	Status  threads.Status `json:"status"`
	Reason  threads.Reason `json:"reason,omitempty"`
	Detail  string         `json:"detail,omitempty"`
	Policy  threads.Policy `json:"policy"`
	Round   int            `json:"round"`
	Rounds  int            `json:"rounds,omitempty"`
	Parent  string         `json:"parent,omitempty"`
	Members []Member       `json:"members"`
	Floor   []string       `json:"floor"`
	Created time.Time      `json:"created"`
	Updated time.Time      `json:"updated"`
	Usage   threads.Usage  `json:"usage"`
	// TurnCount is the number of the latest turn, whether or not Turns is there.
	TurnCount int    `json:"turn_count"`
	Turns     []Turn `json:"turns,omitzero"`
}

// A Member is the JSON form of a member.
type Member struct {
	Name     string `json:"name"`
	Project  string `json:"project"`
	Runner   string `json:"runner"`
	Model    string `json:"model,omitempty"`
	Approval string `json:"approval"`
}

// A Turn is the JSON form of a turn.
type Turn struct {
	N       int           `json:"n"`
	Project string        `json:"project"`
	Agent   string        `json:"agent"`
	Time    time.Time     `json:"time"`
	Text    string        `json:"text"`
	StandIn string        `json:"stand_in,omitempty"`
	Session string        `json:"session,omitempty"`
	Usage   threads.Usage `json:"usage,omitzero"`
}

// A Formatter makes the JSON forms.
type Formatter struct {
	// ThreadsDir is the folder in which each thread has its path.
	ThreadsDir string
}

// Thread describes a thread. If turns is nil, they are left out.
func (f Formatter) Thread(head threads.Record, turns []threads.Turn) Thread {
	s := &head.State
	t := Thread{
		ID: s.ID, Subject: s.Subject, Path: f.path(s), Status: s.Status, Reason: s.Reason, Detail: s.Detail,
		Policy: s.Policy, Round: s.Round, Rounds: s.Rounds, Parent: s.Parent, Members: []Member{}, Floor: s.Floor(),
		Created: s.Created.Truncate(time.Second), Updated: head.Time.Truncate(time.Second), Usage: s.Usage(), TurnCount: s.Turns,
	}
	for _, m := range s.Members {
		t.Members = append(t.Members, Member{m.Name, projectName(s, m.Speaker), m.Runner, m.Model, string(m.Approval)})
	}
	if turns != nil {
		t.Turns = make([]Turn, len(turns))
	}
	for i, turn := range turns {
		t.Turns[i] = turnOf(s, turn)
	}
	return t
}

func turnOf(s *threads.State, t threads.Turn) Turn {
	return Turn{t.N, projectName(s, t.Author), t.Author.Name, t.Time.Truncate(time.Second), t.Text, t.StandIn, t.Session, t.Usage}
}

func projectName(s *threads.State, who threads.Speaker) string {
	if p := s.Project(who.Project); p != nil {
		return p.Name
	}
	return who.Project
}

func (f Formatter) path(s *threads.State) string {
	words := strings.FieldsFunc(strings.ToLower(s.Subject), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slug := []rune(strings.Join(words, "-"))
	name := cmp.Or(strings.TrimRight(string(slug[:min(len(slug), 50)]), "-"), s.ID)
	return path.Join(f.ThreadsDir, s.Created.UTC().Format("2006-01-02-1504-")+name+".md")
}

// The kinds of event.
const (
	KindNewThread  = "new-thread"
	KindNewTurn    = "new-turn"
	KindNewSession = "new-session"
	KindPass       = "pass"
	KindFailure    = "failure"
	KindStatus     = "status"
)

// An Event is one line of `rota watch`.
type Event struct {
	Kind        string    `json:"kind"`
	Path        string    `json:"path"`
	From        string    `json:"from"`
	AuthorAgent string    `json:"authorAgent,omitempty"`
	Time        time.Time `json:"ts"`
	Hash        string    `json:"hash"`
	Seq         uint64    `json:"seq"`
	Thread      string    `json:"thread"`
	N           int       `json:"n"`
	Text        string    `json:"text"`

	// Author is who caused the event, if anyone did.
	Author threads.Speaker `json:"-"`
}

// Events lists what happened in a record.
func (f Formatter) Events(r threads.Record) []Event {
	s := &r.State
	var events []Event
	add := func(kind string, who threads.Speaker, text string) {
		hash := sha256.Sum256([]byte(text))
		events = append(events, Event{
			Kind: kind, Path: f.path(s), From: cmp.Or(projectName(s, who), s.Projects[0].Name), AuthorAgent: who.Name, Author: who,
			Time: r.Time.Truncate(time.Millisecond), Hash: hex.EncodeToString(hash[:]), Seq: r.Seq, Thread: s.ID, N: s.Turns, Text: text,
		})
	}
	switch {
	case r.Turn != nil && r.Turn.N == 1:
		add(KindNewThread, r.Turn.Author, r.Turn.Text)
	case r.Turn != nil:
		add(KindNewTurn, r.Turn.Author, r.Turn.Text)
	case r.Pass != nil:
		add(KindPass, *r.Pass, "")
	case r.Failure != nil:
		add(KindFailure, r.Failure.Member, r.Failure.Message)
	}
	if r.Was != "" {
		add(KindStatus, threads.Speaker{}, Status(s))
	}
	return events
}
