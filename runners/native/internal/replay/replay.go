// Package replay turns a journal into messages that a model API will take, whichever model wrote
// them. The result depends on the journal alone, so the start of a request stays the same from
// one call to the next.
package replay

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/runners"
)

const longestName = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// Messages returns a copy of history in which call ids match legalID, tool names are legal,
// arguments are JSON objects, results are not blank, and neither the user nor the assistant
// speaks twice in a row.
func Messages(history []runners.Message, legalID *regexp.Regexp) []runners.Message {
	var out []runners.Message
	for _, m := range history {
		m = repair(m, legalID)
		if m.Text == "" && len(m.Calls) == 0 && m.Result == nil {
			continue
		}
		if n := len(out) - 1; n >= 0 && out[n].Role == m.Role && out[n].Result == nil && len(out[n].Calls) == 0 {
			if m.Text != "" {
				m.Text = "\n\n" + m.Text
			}
			m.Text = out[n].Text + m.Text
			out = out[:n]
		}
		out = append(out, m)
	}
	return out
}

func repair(m runners.Message, legalID *regexp.Regexp) runners.Message {
	if IsBlank(m.Text) {
		m.Text = ""
	}
	m.Calls = slices.Clone(m.Calls)
	for i, call := range m.Calls {
		m.Calls[i] = runners.ToolCall{ID: id(call.ID, legalID), Name: name(call.Name), Arguments: object(call.Arguments)}
	}
	if m.Result != nil {
		m.Result = new(*m.Result)
		m.Result.ID = id(m.Result.ID, legalID)
		if IsBlank(m.Result.Output) {
			m.Result.Output = "(no output)"
		}
	}
	return m
}

func id(given string, legal *regexp.Regexp) string {
	if legal.MatchString(given) {
		return given
	}
	sum := sha256.Sum256([]byte(given))
	return "call_" + hex.EncodeToString(sum[:12])
}

// name mends the name of a tool that a model made up.
func name(given string) string {
	if given == "" {
		return "unnamed"
	}
	legal := notInName.ReplaceAllString(given, "_")
	return legal[:min(len(legal), longestName)]
}

// object wraps arguments that are not a JSON object, so that the model still sees its mistake.
func object(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	quoted, _ := json.Marshal(arguments) // a string always marshals
	return `{"invalid_json":` + string(quoted) + `}`
}

// Schema returns the schema of a tool's arguments, which the APIs demand even if there are none.
func Schema(tool runners.ToolSpec) json.RawMessage {
	if len(tool.Schema) == 0 || string(tool.Schema) == "null" {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Schema
}

// IsBlank reports whether an API would take text for empty.
func IsBlank(text string) bool { return strings.TrimSpace(text) == "" }

// Keep returns data in the form that [Kept] reads. data must be able to marshal.
func Keep(driver string, data any) *runners.Opaque {
	encoded, err := json.Marshal(data)
	if err != nil {
		return nil
	}
	return &runners.Opaque{Driver: driver, Data: encoded}
}

// ForgetNotice tells the user why [Forget] was needed.
const ForgetNotice = "the model no longer accepts its earlier reasoning, so it is left out"

// Forget returns a copy of history without anything that drivers kept.
func Forget(history []runners.Message) []runners.Message {
	history = slices.Clone(history)
	for i := range history {
		history[i].Opaque = nil
	}
	return history
}

// Output returns a result for a protocol that has no flag for errors.
func Output(result *runners.ToolResult) string {
	if result.IsError {
		return "Error: " + result.Output
	}
	return result.Output
}

// Kept returns what driver kept with m. Anything that it cannot have written counts as nothing.
func Kept[T any](driver string, m runners.Message) T {
	var data, nothing T
	if m.Opaque == nil || m.Opaque.Driver != driver || json.Unmarshal(m.Opaque.Data, &data) != nil {
		return nothing
	}
	return data
}
