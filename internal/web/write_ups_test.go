package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// twoProviders sets two providers' keys, and returns a channel with the provider and the prompt of each call.
func twoProviders(t *testing.T) <-chan string {
	calls := make(chan string, 10)
	for provider, path := range map[string]string{"OPENAI": "/v1", "ANTHROPIC": ""} {
		model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
			calls <- provider + " " + r.Last().Text
			return fakemodel.Reply{Text: "The write-up"}
		})
		t.Setenv(provider+"_BASE_URL", model.URL()+path)
		t.Setenv(provider+"_API_KEY", testenv.Key)
	}
	return calls
}

func TestAWriteUpGoesToTheConversationsOwnAgent(t *testing.T) {
	calls := twoProviders(t)
	s, client := startConsole(t)
	newThread := func(text, runner, model string) string {
		agent := threads.Agent{Speaker: threads.Speaker{Name: "coder"}, Runner: runner, Model: model, Approval: "ask"}
		head, err := client.Create(t.Context(), "user", threads.Spec{Subject: text, Text: text, Agents: []threads.Agent{agent}})
		s.must(err)
		return head.State.ID
	}
	models := map[string]string{"OPENAI": "gpt-4o", "ANTHROPIC": "claude-sonnet-4-5"}
	ids := map[string]string{}
	for provider, model := range models {
		ids[provider] = newThread("Talk with "+model, "native", model)
	}
	byHand := newThread("By hand", threads.External, "")

	var spent int64
	for provider, model := range models {
		s.ask("GET /api/writer?thread="+ids[provider], "").is(200, "goes to coder ("+model+" at 127.0.0.1:")
		equal(t, len(calls), 0)
		written := decoded[outcome](s.ask("POST /api/documents", fmt.Sprintf(`{"tag": %q, "thread": %q}`, provider, ids[provider])))
		if call := await(t, calls); !strings.HasPrefix(call, provider) || !strings.Contains(call, "Talk with "+model) {
			t.Errorf("the thread of %s was written up by this call: %s", model, call)
		}
		equal(t, written.Note.Content, "The write-up")
		session := decoded[sessionList](s.ask("GET /api/sessions", "")).Sessions[0]
		if !strings.Contains(written.Notice, session.ID+": "+view.Cost(*session.Usage)) || session.Usage.Tokens() == 0 {
			t.Errorf("session %s spent %v, and the notice is %q", session.ID, session.Usage, written.Notice)
		}
		spent += session.Usage.Tokens()
	}
	equal(t, decoded[view.Report](s.ask("GET /api/report", "")).Totals.Usage.Tokens(), spent)

	// A write-up is never the latest conversation, and no model stands in for an agent that rota does not run.
	s.ask("GET /api/writer", "").is(200, `"thread":"`+byHand+`","description":"No model is available`)
	s.ask("POST /api/documents", `{"tag": "hand"}`).is(200, "User:** By hand")
	equal(t, len(calls), 0)
}
