package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rota-agents/rota/runners"
)

// A Session is a conversation of gro's.
type Session struct {
	// ID is its folder's name, which is what gro resumes it by.
	ID, Provider, Model string
	Created, Updated    time.Time
	System              []string
	// Messages are fit for a model: a prompt comes first, and each call has an id of its own and a result.
	Messages []runners.Message
}

type groMessage struct {
	Role, Content, Name string
	CallID              string `json:"tool_call_id"`
	Calls               []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

// ReadSession reads a session's folder, with all text passed through redact.
func ReadSession(dir string, redact func(string) string) (Session, error) {
	var meta struct {
		Provider, Model      string
		CreatedAt, UpdatedAt date
	}
	if err := readJSON(filepath.Join(dir, groMeta), &meta); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Session{}, err
	}
	var messages []json.RawMessage
	path := filepath.Join(dir, groMessages)
	if err := readJSON(path, &messages); err != nil {
		return Session{}, err
	}
	full, err := filepath.Abs(dir)
	if err != nil {
		return Session{}, err
	}
	updated := cmp.Or(meta.UpdatedAt.Time, modified(path))
	t := transcript{redact: redact, taken: map[string]bool{"": true}, Session: Session{
		ID: filepath.Base(full), Provider: strings.ToLower(strings.TrimSpace(meta.Provider)), Model: strings.TrimSpace(meta.Model),
		Created: cmp.Or(meta.CreatedAt.Time, updated), Updated: updated,
	}}
	for i, raw := range messages {
		var m groMessage
		if err = decodeJSON(raw, &m); err == nil {
			err = t.add(m)
		}
		if err != nil {
			return Session{}, faultIn(path, fmt.Errorf("message %d: %w", i+1, err))
		}
	}
	t.closeCalls()
	if len(t.Messages) > 0 && t.Messages[0].Role != runners.RoleUser {
		t.Messages = slices.Insert(t.Messages, 0, runners.Message{Role: runners.RoleUser, Text: lostStart})
	}
	return t.Session, nil
}

// gro's summaries cut anywhere, and model APIs refuse the gaps that this leaves.
const (
	lostStart  = "[gro did not keep the start of this conversation.]"
	lostResult = "gro kept no result for this call, so it may or may not have run."
)

type transcript struct {
	Session
	redact func(string) string
	taken  map[string]bool
	open   []openCall
}

type openCall struct{ groID, id string }

func (t *transcript) add(m groMessage) error {
	text := t.redact(m.Content)
	said := strings.TrimSpace(text) != ""
	switch role := strings.ToLower(strings.TrimSpace(m.Role)); role {
	case "system":
		if said && !slices.Contains(t.System, text) {
			t.System = append(t.System, text)
		}
	case "user":
		if said {
			t.closeCalls()
			t.Messages = append(t.Messages, runners.Message{Role: runners.RoleUser, Text: text})
		}
	case "assistant":
		var calls []runners.ToolCall
		for _, call := range m.Calls {
			calls = append(calls, runners.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: t.redact(call.Function.Arguments)})
		}
		if said || calls != nil {
			t.addStep(text, calls)
		}
	case "tool":
		i := slices.IndexFunc(t.open, func(c openCall) bool { return c.groID == m.CallID })
		if i < 0 {
			t.addStep("", []runners.ToolCall{{ID: m.CallID, Name: cmp.Or(m.Name, "unknown")}})
			i = 0
		}
		t.answer(i, runners.ToolResult{Output: text})
	default:
		return fmt.Errorf("the role %.40q is not system, user, assistant or tool", role)
	}
	return nil
}

func (t *transcript) addStep(text string, calls []runners.ToolCall) {
	t.closeCalls()
	for i := range calls {
		call := &calls[i]
		groID := calls[i].ID
		for n := len(t.taken); t.taken[call.ID]; n++ {
			call.ID = "gro_" + strconv.Itoa(n)
		}
		t.taken[call.ID] = true
		t.open = append(t.open, openCall{groID: groID, id: call.ID})
		call.Arguments = cmp.Or(call.Arguments, "{}")
	}
	t.Messages = append(t.Messages, runners.Message{Role: runners.RoleAssistant, Text: text, Calls: calls})
}

func (t *transcript) answer(open int, result runners.ToolResult) {
	result.ID = t.open[open].id
	t.open = slices.Delete(slices.Clone(t.open), open, open+1)
	t.Messages = append(t.Messages, runners.Message{Role: runners.RoleTool, Result: &result})
}

func (t *transcript) closeCalls() {
	for len(t.open) > 0 {
		t.answer(0, runners.ToolResult{Output: lostResult, IsError: true})
	}
}
