// Acpagent is an ACP agent that answers at once, with REPLY or else "done". If PROMPTS names a
// file, it adds a line with the size of each prompt.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
)

type request struct {
	ID     json.RawMessage
	Method string
	Params struct{ Prompt []struct{ Text string } }
}

func main() {
	reply, _ := json.Marshal(cmp.Or(os.Getenv("REPLY"), "done"))
	for input := json.NewDecoder(os.Stdin); ; {
		var r request
		if input.Decode(&r) != nil {
			return
		}
		result := "{}"
		switch r.Method {
		case "initialize":
			result = `{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
		case "session/new":
			result = `{"sessionId":"s"}`
		case "session/prompt":
			note(r)
			fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%s}}}}`+"\n", reply)
			result = `{"stopReason":"end_turn"}`
		}
		if r.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", r.ID, result)
		}
	}
}

func note(r request) {
	log, err := os.OpenFile(os.Getenv("PROMPTS"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer log.Close()
	size := 0
	for _, block := range r.Params.Prompt {
		size += len(block.Text)
	}
	fmt.Fprintln(log, size)
}
