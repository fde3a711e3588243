package view

import (
	"encoding/json"
	"io"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Stream is the [Audience] of --output-format stream-json: one object a line.
// A solo thread has only the lines of progress.
type Stream struct{ Out io.Writer }

type streamLine struct {
	Type  string `json:"type"`
	Agent string `json:"agent"`

	Round   int             `json:"round,omitempty"`
	Attempt int             `json:"attempt,omitempty"`
	N       int             `json:"n,omitempty"`
	Token   string          `json:"token,omitempty"`
	Text    string          `json:"text,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Content *string         `json:"content,omitempty"`
	IsError *bool           `json:"is_error,omitempty"`
	Denied  string          `json:"denied,omitempty"`
}

// Granted writes a turn_start line.
func (w Stream) Granted(s *threads.State, g threads.Grant) error {
	if s.Solo || g.Kind == threads.GrantCheck {
		return nil
	}
	return terminal.WriteJSON(w.Out, streamLine{Type: "turn_start", Agent: s.Label(g.Member), Round: s.Round, Attempt: g.Attempt})
}

// Progress writes a token, reasoning, tool_use, tool_result or notice line.
func (w Stream) Progress(s *threads.State, g threads.Grant, e runners.Event) error {
	line := streamLine{Agent: s.Label(g.Member)}
	switch {
	case e.Kind == runners.EventText:
		line.Type = "token"
		line.Token = e.Text
	case e.Kind == runners.EventReasoning:
		line.Type = "reasoning"
		line.Token = e.Text
	case e.Call != nil:
		line.Type = "tool_use"
		line.ID = e.Call.ID
		line.Name = e.Call.Name
		line.Input = json.RawMessage(e.Call.Arguments)
		if !json.Valid(line.Input) {
			line.Input, _ = json.Marshal(e.Call.Arguments)
		}
	case e.Result != nil:
		line.Type = "tool_result"
		line.ID = e.Result.ID
		line.Content = &e.Result.Output
		line.IsError = &e.Result.IsError
		line.Denied = DenialIn(*e.Result)
	case e.Kind == runners.EventNotice:
		line.Type = "notice"
		line.Text = e.Text
	default:
		line.Type = string(e.Kind)
	}
	return terminal.WriteJSON(w.Out, line)
}

// Recorded writes a turn, check, pass or failure line, and a wait line for each wait that begins.
func (w Stream) Recorded(r threads.Record) error {
	if err := w.writeEvent(r); err != nil {
		return err
	}
	for _, wait := range r.NewWaits() {
		line := struct {
			Type string `json:"type"`
			Wait
		}{Type: "wait", Wait: WaitOf(&r.State, wait)}
		if err := terminal.WriteJSON(w.Out, line); err != nil {
			return err
		}
	}
	return nil
}

func (w Stream) writeEvent(r threads.Record) error {
	switch s := &r.State; {
	case s.Solo:
	case r.Turn != nil:
		return terminal.WriteJSON(w.Out, streamLine{Type: "turn", Agent: s.Label(r.Turn.Author), N: r.Turn.N, Text: r.Turn.Text})
	case r.Check != nil:
		return terminal.WriteJSON(w.Out, struct {
			Type string `json:"type"`
			Check
		}{Type: "check", Check: checkOf(s, *r.Check, StateWhenRecorded(s, *r.Check))})
	case r.Pass != nil:
		return terminal.WriteJSON(w.Out, streamLine{Type: "pass", Agent: s.Label(*r.Pass)})
	case r.Failure != nil:
		return terminal.WriteJSON(w.Out, streamLine{Type: "failure", Agent: s.Label(r.Failure.Member), Attempt: r.Failure.Attempt, Text: r.Failure.Message})
	}
	return nil
}

// Tick does nothing.
func (Stream) Tick(*threads.State) {}
