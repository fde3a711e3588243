package view

import (
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Session is the JSON form of a session.
type Session struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Agent   string `json:"agent"`
	Runner  string `json:"runner"`
	Model   string `json:"model,omitempty"`
	// Thread is set for a member of a thread, and Usage for any other session.
	Thread        string         `json:"thread,omitempty"`
	Usage         *threads.Usage `json:"usage,omitempty"`
	VendorSession string         `json:"vendor_session,omitempty"`
	Turns         int            `json:"turns"`
	Created       time.Time      `json:"created"`
	Updated       time.Time      `json:"updated"`
	// Failure is set if a failure of this agent's has ended the thread.
	Failure string `json:"failure,omitempty"`
	// Match is a line in which a search has found a word.
	Match string `json:"match,omitempty"`
	Steps []Step `json:"steps,omitzero"`
}

// SessionOf describes a session, without its steps.
func SessionOf(s agents.Session) Session {
	thread := &s.Thread.State
	session := Session{
		ID: s.ID, Subject: thread.Subject, Agent: s.Member.Name, Runner: s.Member.Runner, Model: s.Member.Model, Thread: thread.ID,
		VendorSession: s.Vendor.ID, Turns: s.Member.Taken, Created: thread.Created.Truncate(time.Second), Updated: s.Updated.Truncate(time.Second),
	}
	if problem, isOwn := strings.CutPrefix(thread.Detail, s.Member.Name+": "); isOwn && thread.FailureKind != "" {
		session.Failure = problem
	}
	if thread.Solo {
		session.Thread = ""
		session.Usage = new(thread.Usage())
	}
	return session
}

// A Step is one line of `rota sessions export`: a message, or with the type "reply" the end of a turn.
type Step struct {
	Type    string    `json:"type"`
	Session string    `json:"session_id"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	runners.Message
}

// Gist is what a prompt is about, without rota's words around that.
func (s Step) Gist() string { return agents.Gist(s.Text) }

// IsDenial reports whether the step is the result of a call that was refused.
func (s Step) IsDenial() bool { return s.Result != nil && DenialIn(*s.Result) != "" }

// Texts returns all that the step has for a person to read.
func (s Step) Texts() []string {
	texts := []string{s.Text}
	for _, call := range s.Calls {
		texts = append(texts, call.Name+" "+call.Arguments)
	}
	if s.Result != nil {
		texts = append(texts, s.Result.Output)
	}
	return texts
}

// StepOf describes a step, with its text passed through redact.
func StepOf(session string, s agents.Step, redact func(string) string) Step {
	if s.Reply != nil {
		return Step{
			Type:    "reply",
			Session: session,
			Seq:     s.Seq,
			Time:    s.Time,
			Message: runners.Message{Role: runners.RoleAssistant, Text: redact(s.Reply.Text)},
		}
	}
	m := *s.Message
	m.Text = redact(m.Text)
	for i := range m.Calls {
		m.Calls[i].Arguments = redact(m.Calls[i].Arguments)
	}
	if m.Result != nil {
		m.Result.Output = redact(m.Result.Output)
	}
	return Step{Type: "message", Session: session, Seq: s.Seq, Time: s.Time, Message: m}
}

// A Result is the JSON form of how a prompt ended. On failure, Result is the message.
type Result struct {
	Type      string        `json:"type"`
	Result    string        `json:"result"`
	IsError   bool          `json:"is_error"`
	SessionID string        `json:"session_id"`
	Usage     threads.Usage `json:"usage"`
	// ResetsAt is when the quota that ended the prompt comes back, if the provider said.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Denied has the tool calls that were refused in answering this prompt.
	Denied []Denial `json:"denied,omitempty"`
	// EarlierDenied counts those that came before the ones in Denied.
	EarlierDenied int `json:"earlier_denied,omitempty"`
}
