package fakemodel

import "time"

// codexTool is the one tool of Codex that takes free text, not JSON.
const codexTool = "exec"

type responsesEvent struct {
	Type         string      `json:"type"`
	Sequence     int         `json:"sequence_number"`
	Response     *response   `json:"response,omitempty"`
	OutputIndex  *int        `json:"output_index,omitempty"`
	Item         *outputItem `json:"item,omitempty"`
	ItemID       string      `json:"item_id,omitempty"`
	ContentIndex *int        `json:"content_index,omitempty"`
	SummaryIndex *int        `json:"summary_index,omitempty"`
	Part         *outputPart `json:"part,omitempty"`
	Delta        string      `json:"delta,omitempty"`
}

type response struct {
	ID         string          `json:"id"`
	Object     string          `json:"object"`
	Created    int64           `json:"created_at"`
	Model      string          `json:"model"`
	Status     string          `json:"status"`
	Output     []outputItem    `json:"output"`
	Usage      *responsesUsage `json:"usage,omitempty"`
	Error      *apiError       `json:"error,omitempty"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details,omitzero"`
}

type responsesUsage struct {
	Input  int64      `json:"input_tokens"`
	Output int64      `json:"output_tokens"`
	Total  int64      `json:"total_tokens"`
	Cache  cacheUsage `json:"input_tokens_details"`
	Detail struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

type outputItem struct {
	ID        string       `json:"id"`
	Type      string       `json:"type"`
	Role      string       `json:"role,omitempty"`
	Status    string       `json:"status,omitempty"`
	Content   []outputPart `json:"content,omitzero"`
	Summary   []outputPart `json:"summary,omitzero"`
	Encrypted string       `json:"encrypted_content,omitempty"`
	CallID    string       `json:"call_id,omitempty"`
	Name      string       `json:"name,omitempty"`
	Namespace string       `json:"namespace,omitempty"`
	Arguments *string      `json:"arguments,omitempty"`
	Input     *string      `json:"input,omitempty"`
}

type outputPart struct {
	Type        string     `json:"type"`
	Text        string     `json:"text"`
	Annotations []struct{} `json:"annotations,omitzero"`
}

type responsesStream struct {
	*stream
	response response
	sequence int
}

func streamResponses(out *stream, request Request, reply Reply) {
	s := responsesStream{stream: out, response: response{
		ID: newID("resp"), Object: "response", Created: time.Now().Unix(), Model: request.Model,
		Status: "in_progress", Output: []outputItem{},
	}}
	r := &s.response
	s.event(responsesEvent{Type: "response.created", Response: r})
	if reply.Reasoning != "" {
		s.reasoning(reply.Reasoning)
	}
	if reply.Text != "" {
		s.message(reply.Text)
	}
	for _, call := range reply.Calls {
		s.call(call)
	}

	r.Usage = &responsesUsage{Input: reply.InputTokens, Output: reply.OutputTokens, Total: reply.InputTokens + reply.OutputTokens, Cache: reply.cacheUsage()}
	switch reply.Fault {
	case CutStream:
		return
	case StreamError:
		r.Status = "failed"
		r.Usage = nil
		r.Error = new(errorFor(Responses, ServerError, request))
	case OutputLimit:
		r.Status = "incomplete"
		r.Incomplete.Reason = "max_output_tokens"
	case Filtered:
		r.Status = "incomplete"
		r.Incomplete.Reason = "content_filter"
	default:
		r.Status = "completed"
	}
	s.event(responsesEvent{Type: "response." + r.Status, Response: r})
}

func (s *responsesStream) reasoning(text string) {
	item := outputItem{ID: newID("rs"), Type: "reasoning", Summary: []outputPart{}}
	part := outputPart{Type: "summary_text"}
	s.startItem(item)
	s.within(item, responsesEvent{Type: "response.reasoning_summary_part.added", SummaryIndex: new(0), Part: &part})
	s.deltas(item, responsesEvent{Type: "response.reasoning_summary_text.delta", SummaryIndex: new(0)}, text)
	part.Text = text
	item.Summary = []outputPart{part}
	item.Encrypted = sign(text)
	s.finishItem(item)
}

func (s *responsesStream) message(text string) {
	item := outputItem{ID: newID("msg"), Type: "message", Role: "assistant", Status: "in_progress", Content: []outputPart{}}
	part := outputPart{Type: "output_text", Annotations: []struct{}{}}
	s.startItem(item)
	s.within(item, responsesEvent{Type: "response.content_part.added", ContentIndex: new(0), Part: &part})
	s.deltas(item, responsesEvent{Type: "response.output_text.delta", ContentIndex: new(0)}, text)
	part.Text = text
	item.Content = []outputPart{part}
	item.Status = "completed"
	s.finishItem(item)
}

func (s *responsesStream) call(call Call) {
	var input string
	item := outputItem{ID: newID("fc"), Type: "function_call", CallID: call.ID, Name: call.Name, Namespace: call.Namespace, Arguments: &input}
	delta := "response.function_call_arguments.delta"
	if call.Name == codexTool {
		item = outputItem{ID: newID("ctc"), Type: "custom_tool_call", CallID: call.ID, Name: call.Name, Input: &input}
		delta = "response.custom_tool_call_input.delta"
	}
	s.startItem(item)
	s.deltas(item, responsesEvent{Type: delta}, call.Arguments)
	input = call.Arguments
	s.finishItem(item)
}

func (s *responsesStream) startItem(item outputItem) {
	s.event(responsesEvent{Type: "response.output_item.added", OutputIndex: new(len(s.response.Output)), Item: &item})
}

func (s *responsesStream) deltas(item outputItem, e responsesEvent, text string) {
	for e.Delta = range s.pieces(text) {
		s.within(item, e)
	}
}

func (s *responsesStream) within(item outputItem, e responsesEvent) {
	e.ItemID = item.ID
	e.OutputIndex = new(len(s.response.Output))
	s.event(e)
}

func (s *responsesStream) finishItem(item outputItem) {
	s.event(responsesEvent{Type: "response.output_item.done", OutputIndex: new(len(s.response.Output)), Item: &item})
	s.response.Output = append(s.response.Output, item)
}

func (s *responsesStream) event(e responsesEvent) {
	e.Sequence = s.sequence
	s.sequence++
	s.send(e.Type, e)
}
