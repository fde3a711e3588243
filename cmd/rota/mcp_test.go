package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestAnMCPClientOutsideAnyTurnPostsUnderItsName(t *testing.T) {
	w := newWorld(t, nil)
	w.start("mcp", "--as", "User").exits(2)
	id := w.rota("thread", "new", "-a", "alice=external", "-a", "bob=external", "opening")
	server := w.command("mcp", "--as", "alice")
	server.Stdout = nil
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server.Cmd}, nil)
	w.check(err)

	for _, want := range []string{"Posted", "it is not alice's turn"} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "thread_post", Arguments: map[string]string{"thread": id, "text": "hello"}})
		w.check(err)
		if text := result.Content[0].(*mcp.TextContent).Text; !strings.Contains(text, want) || result.IsError != (want != "Posted") {
			t.Errorf("got %q, want %q", text, want)
		}
	}
	w.check(session.Close())
	if turns := fmt.Sprint(said(w.latest())); turns != "[script: opening alice: hello]" {
		t.Error(turns)
	}
}
