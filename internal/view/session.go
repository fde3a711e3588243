package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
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
	Steps         []Step         `json:"steps,omitzero"`
}

// SessionOf describes a session, without its steps.
func SessionOf(s agents.Session) Session {
	thread := &s.Thread.State
	session := Session{
		ID: s.ID, Subject: thread.Subject, Agent: s.Member.Name, Runner: s.Member.Runner, Model: s.Member.Model, Thread: thread.ID,
		VendorSession: s.Vendor.ID, Turns: s.Member.Taken, Created: thread.Created.Truncate(time.Second), Updated: s.Updated.Truncate(time.Second),
	}
	if thread.Solo {
		session.Thread, session.Usage = "", new(thread.Usage())
	}
	return session
}

// WriteSessions writes a line for each session.
func WriteSessions(w io.Writer, sessions []agents.Session) error {
	rows := [][]string{{"ID", "AGENT", "TURNS", "UPDATED", "THREAD", "SUBJECT"}}
	for _, stored := range sessions {
		s := SessionOf(stored)
		rows = append(rows, []string{s.ID, describe(&stored.Thread.State, stored.Member.Agent), fmt.Sprint(s.Turns), Minute(s.Updated), s.Thread, s.Subject})
	}
	return WriteTable(w, rows)
}

// A Step is one line of `rota sessions export`: a message, or with the type "reply" the end of a turn.
type Step struct {
	Type    string    `json:"type"`
	Session string    `json:"session_id"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	runners.Message
}

// StepOf describes a step, with its text passed through redact.
func StepOf(session string, s agents.Step, redact func(string) string) Step {
	if s.Reply != nil {
		return Step{"reply", session, s.Seq, s.Time, runners.Message{Role: runners.RoleAssistant, Text: redact(s.Reply.Text)}}
	}
	m := *s.Message
	m.Text = redact(m.Text)
	for i := range m.Calls {
		m.Calls[i].Arguments = redact(m.Calls[i].Arguments)
	}
	if m.Result != nil {
		m.Result.Output = redact(m.Result.Output)
	}
	return Step{"message", session, s.Seq, s.Time, m}
}

// shownResult is how much of a tool's result a person is shown. The export has all of it.
const shownResult = 2000

// WriteSteps writes a session's transcript.
func WriteSteps(w io.Writer, s Session) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Session %s: %s\n", s.ID, terminal.Line(s.Subject, 200))
	fmt.Fprintln(&b, terminal.Line(fmt.Sprintf("%s (%s) %s", s.Agent, cmp.Or(s.Model, s.Runner), s.VendorSession), 400))
	said := ""
	for _, step := range s.Steps {
		if step.Type == "reply" && strings.TrimSpace(said) == step.Text {
			continue
		}
		fmt.Fprintf(&b, "\n%s %s · %s\n", rule, terminal.Line(string(step.Role), 40), step.Time.Local().Format(time.DateTime))
		if said = step.Text; said != "" {
			fmt.Fprintln(&b, terminal.Indent(said, "  "))
		}
		for _, call := range step.Calls {
			fmt.Fprintln(&b, "→ "+terminal.Line(call.Name+" "+call.Arguments, 400))
		}
		if c := step.Compaction; c != nil {
			fmt.Fprintf(&b, "  From here on, the model is shown notes in place of the first %s.\n", plural.Count(c.From, "message"))
		}
		if step.Result != nil {
			fmt.Fprintln(&b, terminal.Indent(clip.Middle(step.Result.Output, shownResult), "  "))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// A Result is the JSON form of how a prompt ended. On failure, Result is the message.
type Result struct {
	Type      string        `json:"type"`
	Result    string        `json:"result"`
	IsError   bool          `json:"is_error"`
	SessionID string        `json:"session_id"`
	Usage     threads.Usage `json:"usage"`
}
