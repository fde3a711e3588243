package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/encode"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// The names under which Codex's own tools are shown.
const (
	shellTool = "shell"
	patchTool = "apply_patch"
)

// An item is a step of a turn. Its type decides which fields are set.
type item struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Status   string   `json:"status"`
	Text     string   `json:"text"`
	Summary  []string `json:"summary"`
	ClientID string   `json:"clientId"`

	toolInput
	Output   string `json:"aggregatedOutput"`
	ExitCode int    `json:"exitCode"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Error     problem         `json:"error"`
	Result    struct {
		Content []input `json:"content"`
	} `json:"result"`

	// Subagent is the thread of one that has been started, with Model.
	Subagent string `json:"agentThreadId"`
	Model    string `json:"model"`
}

// A toolInput is what one of Codex's own tools was asked to do.
type toolInput struct {
	Command string          `json:"command,omitempty"`
	Patch   string          `json:"patch,omitempty"`
	Changes json.RawMessage `json:"changes,omitempty"`
	Path    string          `json:"path,omitempty"`
	Query   string          `json:"query,omitempty"`
	Prompt  string          `json:"prompt,omitempty"`
}

func (in toolInput) call(id, name string) runners.ToolCall {
	arguments, _ := encode.JSON(in) // It holds only strings and parsed JSON.
	return runners.ToolCall{ID: id, Name: name, Arguments: string(arguments)}
}

// call returns the tool call that the item is, if it is one.
func (it *item) call() (runners.ToolCall, bool) {
	var name string
	switch it.Type {
	case "mcpToolCall":
		return runners.ToolCall{ID: it.ID, Name: "mcp__" + it.Server + "__" + it.Tool, Arguments: string(it.Arguments)}, true
	case "commandExecution":
		name = shellTool
	case "fileChange":
		name = patchTool
	case "imageView":
		name = "view_image"
	case "webSearch":
		name = "web_search"
	case "collabAgentToolCall":
		name = it.Tool
	default:
		return runners.ToolCall{}, false
	}
	return it.toolInput.call(it.ID, name), true
}

func (it *item) result() runners.ToolResult {
	var parts []string
	for _, part := range it.Result.Content {
		parts = append(parts, part.Text)
	}
	return runners.ToolResult{
		ID: it.ID, Output: cmp.Or(it.Error.Message, it.Output, strings.Join(parts, "\n")),
		IsError: it.ExitCode != 0 || it.Status == "failed" || it.Status == "declined",
	}
}

// toolCalls is what a turn knows of its tool calls, by their ids.
type toolCalls struct {
	// hooked is true once the hook has seen a call.
	hooked bool
	// allowed has the commands that the gate has let through.
	allowed map[string]runners.Permission
	// unreported lists the calls that the hook has let through, and of which Codex has said nothing yet.
	// The first overdue of them are from before the latest model call.
	unreported []string
	overdue    int
	// held has the thread of each call that may be waiting for a person.
	held map[string]string
}

func newToolCalls() toolCalls {
	return toolCalls{allowed: map[string]runners.Permission{}, held: map[string]string{}}
}

func (p *parser) callStarted(r *headless.Report, thread string, it *item) {
	if it.Subagent != "" && it.Model != "" {
		p.thread(it.Subagent).model = it.Model
	}
	call, ok := it.call()
	if !ok {
		return
	}
	p.reported(call.ID)
	r.Call(call)
	if it.Server == runners.MCPName {
		p.hold(r, thread, call.ID)
	}
}

func (p *parser) callCompleted(r *headless.Report, it *item) {
	call, ok := it.call()
	if !ok {
		return
	}
	p.reported(call.ID)
	p.release(r, call.ID)
	r.Call(call) // Some calls are announced only when they are over.
	r.Result(it.result())
	if it.ExitCode != 0 && strings.HasPrefix(it.Output, "bwrap:") && !isMountRace(it.Output) {
		r.Notice("codex could not run a command: " + sandboxAdvice)
	}
}

func (c *toolCalls) reported(id string) {
	i := slices.Index(c.unreported, id)
	if i < 0 {
		return
	}
	c.unreported = slices.Delete(c.unreported, i, i+1)
	if i < c.overdue {
		c.overdue--
	}
}

// callsAreDue notes that Codex is done with the tools of a model call.
func (c *toolCalls) callsAreDue() { c.overdue = len(c.unreported) }

// closeOverdue ends the calls that Codex has answered without an event. It waits for the model's next
// answer, since a call that a person was slow to approve begins only as that model call does.
func (c *toolCalls) closeOverdue(r *headless.Report) {
	for _, id := range c.unreported[:c.overdue] {
		r.Result(runners.ToolResult{
			ID: id, IsError: true,
			Output: "Codex told only the model why this failed. Its sandbox, or a rule or hook in its settings, may have refused it.",
		})
	}
	c.unreported = c.unreported[c.overdue:]
	c.overdue = 0
}

// hold stops Codex's clocks while a call may be waiting for a person. Otherwise it would hand the model's script
// back after some seconds, and the model would be paid for asking again and again whether that has finished.
func (p *parser) hold(r *headless.Report, thread, id string) {
	if _, held := p.held[id]; !held {
		p.held[id] = thread
		p.request(r, "thread/increment_elicitation", turnParams{Thread: thread})
	}
}

func (p *parser) release(r *headless.Report, id string) {
	if thread, held := p.held[id]; held {
		delete(p.held, id)
		p.request(r, "thread/decrement_elicitation", turnParams{Thread: thread})
	}
}
