package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A toolCall is all that the agent has said of one call so far.
type toolCall struct {
	ID string `json:"toolCallId"`
	// Name is the first title where the agent gives no name. Later titles describe the arguments.
	Name      string             `json:"name"`
	Title     string             `json:"title"`
	Kind      sdk.ToolKind       `json:"kind"`
	Status    sdk.ToolCallStatus `json:"status"`
	Input     json.RawMessage    `json:"rawInput"`
	Output    json.RawMessage    `json:"rawOutput"`
	Content   []callContent      `json:"content"`
	Locations []location         `json:"locations"`
	Meta      json.RawMessage    `json:"_meta"`

	// tracked is the Input of the latest update. A request for permission may have less.
	tracked  json.RawMessage
	finished bool
}

type location struct {
	Path string `json:"path"`
}

// callContent is a block of text, the output of a terminal, or a change to the file at Path.
type callContent struct {
	Content  block  `json:"content"`
	Path     string `json:"path"`
	OldText  string `json:"oldText"`
	NewText  string `json:"newText"`
	Terminal string `json:"terminalId"`
}

// merge takes the fields that news has. Agents leave out or empty those that have not changed.
func (t *toolCall) merge(update toolCall) {
	t.Name = cmp.Or(update.Name, t.Name, update.Title)
	t.Title = cmp.Or(update.Title, t.Title)
	t.Kind = cmp.Or(update.Kind, t.Kind)
	t.Status = cmp.Or(update.Status, t.Status)
	t.Input = newer(update.Input, t.Input)
	t.Output = newer(update.Output, t.Output)
	t.Meta = newer(update.Meta, t.Meta)
	if len(update.Content) > 0 {
		t.Content = update.Content
	}
	if len(update.Locations) > 0 {
		t.Locations = update.Locations
	}
}

func newer(update, old json.RawMessage) json.RawMessage {
	if slices.Contains([]string{"", "null", "{}"}, string(update)) {
		return old
	}
	return update
}

func (t *toolCall) text() string {
	var texts []string
	for _, c := range t.Content {
		if c.Content.Text != "" {
			texts = append(texts, c.Content.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// find returns the latest call with this id, or nil.
func (c *client) find(id string) *toolCall {
	for _, call := range slices.Backward(c.calls) {
		if call.ID == id {
			return call
		}
	}
	return nil
}

// open starts a call, which ends the message before it.
func (c *client) open(id string) *toolCall {
	c.keepSession()
	c.endMessage()
	c.report.Billable()
	c.watched.excused = false
	c.calls = append(c.calls, &toolCall{ID: id})
	return c.calls[len(c.calls)-1]
}

func (c *client) learn(call *toolCall, update toolCall) {
	call.merge(update)
	if c.dialect.describe != nil {
		c.dialect.describe(call)
	}
}

// track follows a call. It is shown once it starts, because until then its arguments may be partial.
func (c *client) track(raw json.RawMessage, isNew bool) {
	var update toolCall
	headless.Decode(raw, &update)
	call := c.find(update.ID)
	if call == nil || (call.finished && isNew) { // Some providers reuse ids.
		call = c.open(update.ID)
	}
	if call.finished {
		return
	}
	// A request for permission may have come first, under a title of its own.
	if isNew {
		call.Name = ""
	}
	call.tracked = newer(update.Input, call.tracked)
	c.learn(call, update)
	switch call.Status {
	case sdk.ToolCallStatusInProgress:
		c.announce(call)
	case sdk.ToolCallStatusCompleted, sdk.ToolCallStatusFailed:
		c.finish(call, cmp.Or(update.text(), c.terminalText(update), string(call.Output), call.text()), call.Status == sdk.ToolCallStatusFailed)
		c.estimateNextCall()
	}
}

func (c *client) announce(call *toolCall) {
	c.report.Call(runners.ToolCall{ID: call.ID, Name: cmp.Or(call.Name, string(call.Kind), "tool"), Arguments: string(call.Input)})
}

func (c *client) finish(call *toolCall, output string, failed bool) {
	if call.finished {
		return
	}
	c.announce(call)
	c.conversed += len(call.Input) + len(output)
	c.report.Result(runners.ToolResult{ID: call.ID, Output: output, IsError: failed})
	*call = toolCall{ID: call.ID, finished: true}
}

// closeCalls gives a result to each call that the agent has left without one.
func (c *client) closeCalls() {
	for _, call := range c.calls {
		c.finish(call, "The turn ended without a result for this call.", true)
	}
}
