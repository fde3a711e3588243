package native_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
	"github.com/rota-agents/rota/runners/native"
	"github.com/rota-agents/rota/runners/native/anthropic"
	"github.com/rota-agents/rota/runners/native/openai"
)

const testKey = "sk-dummy-0123456789"

type provider struct {
	api fakemodel.API
	new func(baseURL, key string) native.Driver
}

var (
	anthropicAPI = provider{fakemodel.Anthropic, func(baseURL, key string) native.Driver {
		return anthropic.New(anthropic.Options{BaseURL: baseURL, APIKey: key})
	}}
	chatAPI = provider{fakemodel.Chat, func(baseURL, key string) native.Driver {
		return openai.New(openai.Options{BaseURL: baseURL, APIKey: key})
	}}
	responsesAPI = provider{fakemodel.Responses, func(baseURL, key string) native.Driver {
		return openai.NewResponses(openai.Options{BaseURL: baseURL, APIKey: key})
	}}
)

func eachProvider(t *testing.T, test func(*testing.T, provider)) {
	for _, p := range []provider{anthropicAPI, chatAPI, responsesAPI} {
		t.Run(string(p.api), func(t *testing.T) { test(t, p) })
	}
}

func (p provider) runner(baseURL string) *native.Runner { return newRunner(p.new(baseURL, testKey)) }

// serve starts a model that gives the replies in turn, and then repeats the last.
func serve(t *testing.T, replies ...fakemodel.Reply) *fakemodel.Server {
	t.Helper()
	var calls atomic.Int64
	server, err := fakemodel.Start(func(fakemodel.Request) fakemodel.Reply {
		return replies[min(int(calls.Add(1)), len(replies))-1]
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

var done = fakemodel.Reply{Text: "Done."}

func TestDriversCarryAToolLoop(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		first := fakemodel.Reply{Reasoning: "Two files, so two reads.", Text: "Let me look at “both” 日本語 files. ", Calls: []fakemodel.Call{
			{ID: "one", Name: "read", Arguments: `{"path":"a.go","limit":9007199254740993}`},
			{ID: "two", Name: "write", Arguments: `{}`},
		}}
		server, host := serve(t, first, done), &runnertest.Host{Tools: toolbox{}}
		runner := native.New(native.Options{Driver: p.new(server.URL(), testKey), Model: "test-model", Effort: "high"})

		equal(t, "reply", mustRun(t, runner, host.Turn("Be brief.", "Fix it.")), "Done.")
		equal(t, "spent", host.Spent, runners.Usage{InputTokens: 200, OutputTokens: 20})
		equal(t, "text", strings.Join(textsOf(runners.EventText, host.Events), ""), first.Text+"Done.")
		equal(t, "reasoning", textsOf(runners.EventReasoning, host.Events), []string{"Two fi", "les, s", "o two ", "reads."})

		r := server.Requests()[1]
		equal(t, "settings", []string{string(r.API), r.Model, r.Key, r.System}, []string{string(p.api), "test-model", testKey, "Be brief."})
		equal(t, "tools", r.Tools, []string{"read", "write", "edit"})
		equal(t, "messages", r.Messages, []fakemodel.Message{
			{Role: "user", Text: "Fix it."},
			{Role: "assistant", Text: first.Text, Reasoning: first.Reasoning, Calls: first.Calls},
			{Role: "tool", CallID: "one", Text: "ran read"},
			{Role: "tool", CallID: "two", Text: "ran write"},
		})
		for _, want := range []string{readSchema, `effort":"high"`} {
			if !strings.Contains(string(r.Body), want) {
				t.Errorf("%s lacks %s", r.Body, want)
			}
		}
	})
}

func TestOpaqueDataGoesBackOnlyToItsDriver(t *testing.T) {
	eachProvider(t, func(t *testing.T, writer provider) {
		first := fakemodel.Reply{Reasoning: "If a < b && \"c\",\nthen…", Calls: []fakemodel.Call{
			{ID: "same", Name: "read", Arguments: "{}"},
			{ID: "same", Name: "read", Arguments: "{}", Extra: `{"google":{"thought_signature":"c2ln+/=="}}`},
			{Name: "read", Arguments: "{}", Extra: `{"vertex":{"thought_signature":"b3RoZXI="}}`},
		}}
		host := &runnertest.Host{Tools: toolbox{}}
		mustRun(t, writer.runner(serve(t, first, done).URL()), host.Turn("", "Go."))
		stored, err := json.Marshal(host.Messages)
		if err != nil {
			t.Fatal(err)
		}

		eachProvider(t, func(t *testing.T, reader provider) {
			server, restarted := serve(t, done), &runnertest.Host{}
			if err := json.Unmarshal(stored, &restarted.Messages); err != nil {
				t.Fatal(err)
			}
			mustRun(t, reader.runner(server.URL()), restarted.Turn("", "Again."))
			want := make([]string, 4)
			if reader.api == writer.api {
				want[0] = first.Reasoning
				if reader.api == fakemodel.Chat {
					want[2], want[3] = first.Calls[1].Extra, first.Calls[2].Extra
				}
			}
			m := server.Requests()[0].Messages[1]
			equal(t, "sent back", []string{m.Reasoning, m.Calls[0].Extra, m.Calls[1].Extra, m.Calls[2].Extra}, want)
		})
	})
}

func TestBadCallsReachTheToolAndCanBeReplayed(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		calls := []fakemodel.Call{
			{Name: "write", Arguments: `{"path": "a.go`},
			{Name: "multi_tool_use.parallel", Arguments: `[1]`},
			{Name: strings.Repeat("n", 200), Arguments: `null`},
			{Name: ""},
		}
		var got []string
		host := &runnertest.Host{Tools: toolbox{func(_ context.Context, call runners.ToolCall) error {
			got = append(got, call.Arguments)
			return nil
		}}}
		server := serve(t, fakemodel.Reply{Text: "\n\n", Calls: calls}, done)
		mustRun(t, p.runner(server.URL()), host.Turn("", "Go."))
		equal(t, "arguments", got, []string{`{"path": "a.go`, `[1]`, `null`, `{}`})
		equal(t, "replayed", server.Requests()[1].Messages[1].Calls[0].Arguments, `{"invalid_json":"{\"path\": \"a.go"}`)
	})
}

func TestAnotherProvidersHistoryIsAccepted(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		host := &runnertest.Host{Messages: []runners.Message{
			{Role: runners.RoleUser, Text: "One."},
			{Role: runners.RoleUser, Text: "Two."},
			{Role: runners.RoleAssistant, Text: "Three."},
			{Role: runners.RoleAssistant},
			{Role: runners.RoleAssistant, Text: "Four."},
		}}
		last := &host.Messages[4]
		for _, id := range []string{"read:0", "read.0", strings.Repeat("x", 300) + "1", strings.Repeat("x", 300) + "2"} {
			last.Calls = append(last.Calls, read(id))
		}
		for i, call := range last.Calls {
			result := runners.ToolResult{ID: call.ID, Output: []string{"", " \n", "\xff\x00", "gone"}[i], IsError: i != 1}
			host.Messages = append(host.Messages, runners.Message{Role: runners.RoleTool, Result: &result})
		}
		before, server := outline(host.Messages), serve(t, done)
		mustRun(t, p.runner(server.URL()), host.Turn(" ", "Five."))

		r := server.Requests()[0]
		equal(t, "texts", []string{r.Messages[0].Text, r.Messages[1].Text, r.Last().Text}, []string{"One.\n\nTwo.", "Three.\n\nFour.", "Five."})
		equal(t, "journal", outline(host.Messages[:len(before)]), before)
		if failed := r.Messages[5].Text; failed != "Error: gone" && !strings.Contains(string(r.Body), `"is_error":true`) {
			t.Errorf("the failed call is not marked: %s", r.Body)
		}
	})
}

func TestTheLargestPromptArrivesWhole(t *testing.T) {
	prompt := strings.Repeat("+ a line of a very long diff é\n", 16<<20/32)
	eachProvider(t, func(t *testing.T, p provider) {
		server := serve(t, done)
		mustRun(t, p.runner(server.URL()), new(runnertest.Host).Turn("", prompt))
		if got := server.Requests()[0].Last().Text; got != prompt || len(got) != 16<<20 {
			t.Errorf("%d bytes of %d arrived", len(got), len(prompt))
		}
	})
}
