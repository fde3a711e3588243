package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// A request is what Claude Code asks of its host.
type request struct {
	Subtype string          `json:"subtype"`
	Tool    string          `json:"tool_name"`
	Input   json.RawMessage `json:"input"`
}

type response struct {
	Subtype   string   `json:"subtype"`
	RequestID string   `json:"request_id"`
	Verdict   *verdict `json:"response,omitempty"`
	Error     string   `json:"error,omitempty"`
}

type verdict struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
}

// An outgoing is a line of Claude Code's input.
type outgoing struct {
	Type     string    `json:"type"`
	Message  *prompt   `json:"message,omitempty"`
	Response *response `json:"response,omitempty"`
}

type prompt struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func (p *parser) control(r *headless.Report, id string, q request) {
	respond := func(answer response) {
		answer.RequestID = id
		r.Send(outgoing{Type: "control_response", Response: &answer})
	}
	decide := func(d runners.Decision) {
		v := verdict{Behavior: "allow", Input: q.Input}
		if !d.Allow {
			v = verdict{Behavior: "deny", Message: cmp.Or(d.Reason, "This was not approved.")}
			p.refused[q.Tool] = v.Message
		}
		respond(response{Subtype: "success", Verdict: &v})
	}
	switch name, ours := strings.CutPrefix(q.Tool, teamTools+"__"); {
	case q.Subtype != "can_use_tool":
		respond(response{Subtype: "error", Error: "not supported: " + q.Subtype})
	case ours && p.team != nil && slices.Contains(p.team.Tools, name):
		decide(runners.Decision{Allow: true})
	default:
		r.Permit(q.permission(), decide)
	}
}

func (q request) permission() runners.Permission {
	// A struct would also take a key in another letter case, which the tool does not.
	var input object
	_ = json.Unmarshal(q.Input, &input) // Without its arguments, a call counts as any other.
	p := runners.Permission{Tool: q.Tool, Access: runners.AccessOther, Preview: string(q.Input)}
	path := input.text("file_path")
	switch q.Tool {
	case "Bash":
		return runners.Permission{Tool: q.Tool, Access: runners.AccessShell, Command: input.text("command")}
	case "Read":
		p.Access = runners.AccessRead
	case "Grep", "Glob":
		p.Access = runners.AccessRead
		path = input.text("path")
	case "Write":
		p.Access = runners.AccessEdit
		p.Preview = marked("+", input.text("content"))
	case "Edit":
		p.Access = runners.AccessEdit
		p.Preview = marked("-", input.text("old_string")) + marked("+", input.text("new_string"))
	case "NotebookEdit":
		p.Access = runners.AccessEdit
		path = input.text("notebook_path")
	default:
		return p
	}
	// The gate would take a path that Claude Code expands or trims for one in the workspace.
	if path == "" || path[0] == '~' || path != strings.TrimSpace(path) {
		p.Access = runners.AccessOther
		p.Preview = string(q.Input)
	} else {
		p.Paths = []string{path}
	}
	return p
}

// marked writes text as one side of a diff.
func marked(mark, text string) string {
	if text == "" {
		return ""
	}
	return mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark) + "\n"
}
