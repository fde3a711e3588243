package openai

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/internal/replay"
)

const ollamaChatPath = "/api/chat"

var ollamaRemedies = slices.DeleteFunc(slices.Clone(chatRemedies), func(r remedy) bool { return r.quirk != noTools })

// An ollamaRequest without messages only loads the model.
type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages,omitempty"`
	Tools    []ollamaTool    `json:"tools,omitempty"`
	Options  ollamaOptions   `json:"options,omitzero"`
	// Think is false, or the name of a level.
	Think any `json:"think,omitempty"`
	// Truncate and Shift are always false. By default, Ollama drops the oldest messages of a prompt
	// that is too long, and the oldest tokens when the answer fills the window.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

// ollamaOptions leave num_ctx out, because the memory for a window is the user's to give.
type ollamaOptions struct {
	OutputLimit int `json:"num_predict"`
}

type ollamaMessage struct {
	Role     runners.Role `json:"role"`
	Content  string       `json:"content"`
	Thinking string       `json:"thinking,omitempty"`
	Calls    []ollamaCall `json:"tool_calls,omitempty"`
	ToolName string       `json:"tool_name,omitempty"`
	CallID   string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string         `json:"id,omitempty"`
	Function ollamaFunction `json:"function"`
}

type ollamaTool struct {
	Type     string         `json:"type"`
	Function ollamaFunction `json:"function"`
}

// An ollamaFunction has Arguments in a call, and the other fields in a tool.
type ollamaFunction struct {
	Name        string          `json:"name"`
	Arguments   json.RawMessage `json:"arguments,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

// An ollamaChunk is one line of an answer.
type ollamaChunk struct {
	Message      ollamaMessage   `json:"message"`
	Done         bool            `json:"done"`
	DoneReason   string          `json:"done_reason"`
	InputTokens  int64           `json:"prompt_eval_count"`
	OutputTokens int64           `json:"eval_count"`
	Error        json.RawMessage `json:"error"`
}

func ollamaParams(request native.Request, q quirks) ollamaRequest {
	p := ollamaRequest{Model: request.Model, Think: ollamaThink(request.Effort), Options: ollamaOptions{OutputLimit: request.OutputLimit}}
	if !replay.IsBlank(request.System) {
		p.Messages = append(p.Messages, ollamaMessage{Role: "system", Content: request.System})
	}
	toolOf := map[string]string{}
	for _, m := range replay.Messages(request.Messages, legalID) {
		message := ollamaMessage{Role: m.Role, Content: m.Text}
		if kept := replay.Kept[extensions](name, m); kept.Reasoning != nil {
			message.Thinking = *kept.Reasoning
		}
		for _, call := range m.Calls {
			toolOf[call.ID] = call.Name
			function := ollamaFunction{Name: call.Name, Arguments: json.RawMessage(call.Arguments)}
			message.Calls = append(message.Calls, ollamaCall{ID: call.ID, Function: function})
		}
		if m.Result != nil {
			message.Content = replay.Output(m.Result)
			message.ToolName = toolOf[m.Result.ID]
			message.CallID = m.Result.ID
		}
		p.Messages = append(p.Messages, message)
	}
	if q.has(noTools) {
		return p
	}
	for _, tool := range request.Tools {
		function := ollamaFunction{Name: tool.Name, Description: tool.Description, Parameters: replay.Schema(tool)}
		p.Tools = append(p.Tools, ollamaTool{Type: "function", Function: function})
	}
	return p
}

// ollamaThink reads an effort as Ollama's own Chat Completions does.
func ollamaThink(effort string) any {
	switch effort {
	case "":
		return nil
	case "none":
		return false
	case "minimal":
		return "low"
	case "xhigh", "ultra":
		return "max"
	}
	return effort
}

func (d *LocalDriver) streamOllama(ctx context.Context, request native.Request, q quirks) (native.Response, error) {
	call, err := d.chat.endpoint.Begin(request)
	if err != nil {
		return native.Response{}, err
	}
	post, err := call.NewRequest(ctx, d.path(ollamaChatPath), ollamaParams(request, q))
	if err != nil {
		return native.Response{}, err
	}
	stream, err := call.Do(post)
	if err != nil {
		return native.Response{}, err
	}
	defer stream.Body.Close()

	a := answer{content: content{emit: call.Show}}
	chunks := json.NewDecoder(stream.Body)
	for err == nil && a.finish == "" && a.problem == nil {
		var chunk ollamaChunk
		err = chunks.Decode(&chunk)
		a.addOllama(chunk)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return a.outcome(call, err)
}

func (a *answer) addOllama(chunk ollamaChunk) {
	a.problem = chunk.Error
	if thinking := chunk.Message.Thinking; thinking != "" {
		a.reasoning.field = shortReasoningField
		a.reasoning.text.WriteString(thinking)
		a.content.show(runners.EventReasoning, thinking)
	}
	a.content.add(chunk.Message.Content)
	for _, whole := range chunk.Message.Calls {
		call := &partialCall{id: whole.ID, name: whole.Function.Name}
		call.arguments.Write(whole.Function.Arguments)
		a.calls = append(a.calls, call)
	}
	if chunk.Done {
		a.finish = finishReason(chunk.DoneReason)
		a.usage = runners.Usage{InputTokens: chunk.InputTokens, OutputTokens: chunk.OutputTokens}
	}
}
