package acp

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/rota-agents/rota/runners/internal/headless"
)

// A geminiCall is a tool call in Gemini CLI's record of a session. It is written there before the tool runs.
type geminiCall struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`

	file string
}

// findGeminiCall returns the latest call of a session that has this id. The record's name ends with the start of the session's id.
func findGeminiCall(home, session, id string) (geminiCall, bool) {
	if !isPlainID(session) {
		return geminiCall{}, false
	}
	for _, file := range slices.Backward(filesIn(home, "tmp/*/chats/session-*-"+session[:min(8, len(session))]+".jsonl")) {
		for _, line := range slices.Backward(bytes.Split(lastBytes(file), []byte("\n"))) {
			var message struct {
				Calls []geminiCall `json:"toolCalls"`
			}
			headless.Decode(line, &message)
			for _, call := range message.Calls {
				if call.ID == id || call.Name+"__"+call.ID == id {
					call.file = file
					return call, true
				}
			}
		}
	}
	return geminiCall{}, false
}
