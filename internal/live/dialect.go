package live

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
)

// The harnesses that have hooks.
const (
	Claude = "claude"
	Codex  = "codex"
	Gemini = "gemini"
)

// A Moment is a kind of event, whatever a harness calls it.
type Moment int

// The moments at which rota has something to do.
const (
	Other Moment = iota
	Start
	Prompt
	TurnEnd
	BeforeEdit
)

// A Dialect is one harness's hook protocol.
type Dialect struct {
	// Events has the name of each moment.
	Events map[Moment]string
	// EditTools matches the names of the tools that change files.
	EditTools string
	// continueDecision is the value of a hook's decision that keeps a turn from ending.
	continueDecision string
	// mostContinued, if set, is how often in a row that is obeyed.
	mostContinued int
}

var usualEvents = map[Moment]string{Start: "SessionStart", Prompt: "UserPromptSubmit", TurnEnd: "Stop", BeforeEdit: "PreToolUse"}

// Dialects is by harness.
var Dialects = map[string]Dialect{
	Claude: {Events: usualEvents, EditTools: "Edit|Write|MultiEdit|NotebookEdit", continueDecision: "block", mostContinued: 7},
	Codex:  {Events: usualEvents, EditTools: "apply_patch", continueDecision: "block", mostContinued: 0},
	Gemini: {
		Events:           map[Moment]string{Start: "SessionStart", Prompt: "BeforeAgent", TurnEnd: "AfterAgent", BeforeEdit: "BeforeTool"},
		EditTools:        "write_file|replace",
		continueDecision: "deny",
		mostContinued:    0,
	},
}

// An Event is a hook's input.
type Event struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Dir     string `json:"cwd"`
	Source  string `json:"source"`
	// Reentry is set at the end of a turn that a hook has prolonged.
	Reentry bool   `json:"stop_hook_active"`
	Tool    string `json:"tool_name"`
	Input   struct {
		File     string          `json:"file_path"`
		Notebook string          `json:"notebook_path"`
		Command  json.RawMessage `json:"command"`
	} `json:"tool_input"`
}

// Moment returns the kind of a hook's event.
func (d Dialect) Moment(e Event) Moment {
	for moment, name := range d.Events {
		if name == e.Name && (moment != BeforeEdit || slices.Contains(strings.Split(d.EditTools, "|"), e.Tool)) {
			return moment
		}
	}
	return Other
}

// Files returns the paths that an edit would write or remove.
func (e Event) Files() (files []string) {
	var patch string
	_ = json.Unmarshal(e.Input.Command, &patch)
	named := []string{e.Input.File, e.Input.Notebook}
	for line := range strings.Lines(patch) {
		for _, mark := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if file, ok := strings.CutPrefix(strings.TrimSpace(line), mark); ok {
				named = append(named, strings.TrimSpace(file))
			}
		}
	}
	for _, file := range named {
		if filepath.IsAbs(file) {
			files = append(files, file)
		} else if file != "" {
			files = append(files, filepath.Join(e.Dir, file))
		}
	}
	return files
}

// A reply has only the keys that are set, since Codex refuses any that it does not expect.
type reply struct {
	Decision string   `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// say gives the model a text: as context, as the reason to go on, or as the reason why an edit is refused.
func (d Dialect) say(out io.Writer, e Event, text string) error {
	text = terminal.Clean(text)
	r := reply{Specific: specific{Event: e.Name, Context: text}}
	switch moment := d.Moment(e); {
	case moment == TurnEnd:
		r = reply{Decision: d.continueDecision, Reason: text}
	case moment == BeforeEdit && e.Name == usualEvents[BeforeEdit]:
		r.Specific = specific{Event: e.Name, Decision: "deny", Reason: text}
	case moment == BeforeEdit:
		r = reply{Decision: "deny", Reason: text}
	}
	return terminal.WriteJSON(out, r)
}
