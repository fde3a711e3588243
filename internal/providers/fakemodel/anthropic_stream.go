package fakemodel

type anthropicEvent struct {
	Type    string          `json:"type"`
	Message *anthropicReply `json:"message,omitempty"`
	Index   *int            `json:"index,omitempty"`
	Block   *anthropicBlock `json:"content_block,omitempty"`
	Delta   *anthropicDelta `json:"delta,omitempty"`
	Usage   *anthropicUsage `json:"usage,omitempty"`
}

type anthropicReply struct {
	ID         string           `json:"id"`
	Type       string           `json:"type"`
	Role       string           `json:"role"`
	Model      string           `json:"model"`
	Content    []anthropicBlock `json:"content"`
	StopReason *string          `json:"stop_reason"`
	Usage      anthropicUsage   `json:"usage"`
}

type anthropicBlock struct {
	Type      string    `json:"type"`
	Text      *string   `json:"text,omitempty"`
	Thinking  *string   `json:"thinking,omitempty"`
	Signature *string   `json:"signature,omitempty"`
	ID        string    `json:"id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Input     *struct{} `json:"input,omitempty"`
}

type anthropicDelta struct {
	Type        string `json:"type,omitempty"`
	Text        string `json:"text,omitempty"`
	Thinking    string `json:"thinking,omitempty"`
	Signature   string `json:"signature,omitempty"`
	PartialJSON string `json:"partial_json,omitempty"`
	StopReason  string `json:"stop_reason,omitempty"`
}

type anthropicUsage struct {
	InputTokens  int64 `json:"input_tokens,omitempty"`
	OutputTokens int64 `json:"output_tokens"`
	CacheReads   int64 `json:"cache_read_input_tokens,omitempty"`
	CacheWrites  int64 `json:"cache_creation_input_tokens,omitempty"`
}

type anthropicStream struct {
	*stream
	index int
}

func streamAnthropic(out *stream, request Request, reply Reply) {
	s := anthropicStream{stream: out}
	s.event(anthropicEvent{Type: "message_start", Message: &anthropicReply{
		ID: newID("msg"), Type: "message", Role: "assistant", Model: request.Model, Content: []anthropicBlock{},
		Usage: anthropicUsage{
			InputTokens: reply.InputTokens - reply.CachedTokens - reply.CacheWriteTokens, OutputTokens: 1,
			CacheReads: reply.CachedTokens, CacheWrites: reply.CacheWriteTokens,
		},
	}})
	s.event(anthropicEvent{Type: "ping"})
	s.content(reply)

	stop := "end_turn"
	switch {
	case reply.Fault == CutStream:
		return
	case reply.Fault == StreamError:
		s.send("error", errorFor(Anthropic, ServerError, request).body(Anthropic))
		return
	case reply.Fault == OutputLimit:
		stop = "max_tokens"
	case reply.Fault == Filtered:
		stop = "refusal"
	case len(reply.Calls) > 0:
		stop = "tool_use"
	}
	s.event(anthropicEvent{
		Type: "message_delta", Delta: &anthropicDelta{StopReason: stop},
		Usage: &anthropicUsage{OutputTokens: reply.OutputTokens},
	})
	s.event(anthropicEvent{Type: "message_stop"})
}

func (s *anthropicStream) content(reply Reply) {
	if reply.Reasoning != "" {
		s.startBlock(anthropicBlock{Type: "thinking", Thinking: new(""), Signature: new("")})
		for piece := range s.pieces(reply.Reasoning) {
			s.delta(anthropicDelta{Type: "thinking_delta", Thinking: piece})
		}
		s.delta(anthropicDelta{Type: "signature_delta", Signature: sign(reply.Reasoning)})
		s.stopBlock()
	}
	if reply.Text != "" {
		s.startBlock(anthropicBlock{Type: "text", Text: new("")})
		for piece := range s.pieces(reply.Text) {
			s.delta(anthropicDelta{Type: "text_delta", Text: piece})
		}
		s.stopBlock()
	}
	for _, call := range reply.Calls {
		s.startBlock(anthropicBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: &struct{}{}})
		for piece := range s.pieces(call.Arguments) {
			s.delta(anthropicDelta{Type: "input_json_delta", PartialJSON: piece})
		}
		s.stopBlock()
	}
}

func (s *anthropicStream) event(e anthropicEvent) { s.send(e.Type, e) }

func (s *anthropicStream) startBlock(b anthropicBlock) {
	s.event(anthropicEvent{Type: "content_block_start", Index: &s.index, Block: &b})
}

func (s *anthropicStream) delta(d anthropicDelta) {
	s.event(anthropicEvent{Type: "content_block_delta", Index: &s.index, Delta: &d})
}

func (s *anthropicStream) stopBlock() {
	s.event(anthropicEvent{Type: "content_block_stop", Index: &s.index})
	s.index++
}
