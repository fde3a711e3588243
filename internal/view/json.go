// Package view shows threads to people and to scripts.
package view

import (
	"time"

	"github.com/rota-agents/rota/threads"
)

// A Thread is the JSON form of a thread. Scripts rely on it: fields may be added, never changed.
type Thread struct {
	// Type is "result" on the last line of a stream.
	Type     string         `json:"type,omitempty"`
	ID       string         `json:"id"`
	Subject  string         `json:"subject"`
	Path     string         `json:"path"`
	Status   threads.Status `json:"status"`
	Reason   threads.Reason `json:"reason,omitempty"`
	Detail   string         `json:"detail,omitempty"`
	Policy   threads.Policy `json:"policy"`
	Round    int            `json:"round"`
	Rounds   int            `json:"rounds,omitempty"`
	Parent   string         `json:"parent,omitempty"`
	Projects []string       `json:"projects"`
	Members  []Member       `json:"members"`
	Floor    []string       `json:"floor"`
	Created  time.Time      `json:"created"`
	Updated  time.Time      `json:"updated"`
	Usage    threads.Usage  `json:"usage"`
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
	N         int           `json:"n"`
	Project   string        `json:"project"`
	Agent     string        `json:"agent"`
	Time      time.Time     `json:"time"`
	Text      string        `json:"text"`
	Context   string        `json:"context,omitempty"`
	Continues int           `json:"continues,omitempty"`
	StandIn   string        `json:"stand_in,omitempty"`
	Session   string        `json:"session,omitempty"`
	Usage     threads.Usage `json:"usage,omitzero"`
}

// A Formatter makes the JSON forms.
type Formatter struct {
	// Path returns where a thread's Markdown file is.
	Path func(*threads.State) string
}

// Thread describes a thread. If turns is nil, they are left out.
func (f Formatter) Thread(head threads.Record, turns []threads.Turn) Thread {
	s := &head.State
	t := Thread{
		ID: s.ID, Subject: s.Subject, Path: f.Path(s), Status: s.Status, Reason: s.Reason, Detail: s.Detail,
		Policy: s.Policy, Round: s.Round, Rounds: s.Rounds, Parent: s.Parent, Members: []Member{}, Floor: s.Floor(),
		Created: s.Created.Truncate(time.Second), Updated: head.Time.Truncate(time.Second), Usage: s.Usage(), TurnCount: s.Turns,
	}
	for _, p := range s.Projects {
		t.Projects = append(t.Projects, p.Name)
	}
	for _, m := range s.Members {
		t.Members = append(t.Members, Member{m.Name, s.ProjectName(m.Speaker), m.Runner, m.Model, string(m.Approval)})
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
	return Turn{t.N, s.ProjectName(t.Author), t.Author.Name, t.Time.Truncate(time.Second), t.Text, t.Context, t.Continues, t.StandIn, t.Session, t.Usage}
}
