package fakemodel_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

const (
	geminiStream       = "/v1beta/models/m:streamGenerateContent?alt=sse"
	geminiWhole        = "/v1beta/models/m:generateContent"
	geminiConversation = `{"systemInstruction":{"parts":[{"text":"Rules."}]},
		"tools":[{"functionDeclarations":[{"name":"ls"},{"name":"cat"}]}],"contents":[
		{"role":"user","parts":[{"text":"Go."}]},
		{"role":"model","parts":[{"text":"Well."},{"functionCall":{"id":"c1","name":"ls","args":{}}}]},
		{"role":"user","parts":[{"functionResponse":{"id":"c1","name":"ls","response":{"output":"a.go"}}}]}]}`
)

func TestGeminiGivesTheSameRequest(t *testing.T) {
	server := start(t, always(fakemodel.Reply{Text: "Hello."}))
	for _, call := range [][2]string{
		{chat, conversations[chat]}, {geminiStream, geminiConversation},
		{geminiStream, strings.ReplaceAll(geminiConversation, `"id":"c1",`, "")},
	} {
		if status, text, err := post(server, call[0], "k", call[1]); status != http.StatusOK || !strings.Contains(text, "Hello.") {
			t.Fatalf("%s: %d %s %v", call[0], status, text, err)
		}
	}
	got := server.Requests()
	if diff := cmp.Diff(got[0], got[1], cmpopts.IgnoreFields(fakemodel.Request{}, "API", "Body", "Done")); diff != "" {
		t.Errorf("-chat +gemini:\n%s", diff)
	}
}

func TestGeminiRefusals(t *testing.T) {
	for _, test := range []struct{ old, spoiled, why string }{
		{`{`, ``, "not the JSON"},
		{`"cat"`, `"ls"`, "unique"},
		{`"cat"`, `"1 cat"`, "must match"},
		{`"c1"`, `"c2"`, "answers no open call"},
		{`"model"`, `"assistant"`, "unknown role"},
		{`{"text":"Go."}`, ``, "must not be empty"},
		{`"contents"`, `"other"`, "at least one message"},
		{`"args":{}`, `"args":"x"`, "object"},
		{`{"output":"a.go"}`, `"a.go"`, "object"},
		{`"functionResponse"`, `"other"`, "no result"},
	} {
		checkRefused(t, geminiStream, "k", strings.Replace(geminiConversation, test.old, test.spoiled, 1), http.StatusBadRequest, test.why)
	}
	checkRefused(t, geminiStream, "", geminiConversation, http.StatusUnauthorized, "no API key")
}

func TestGeminiEndsAsTheFaultSays(t *testing.T) {
	for fault, want := range map[fakemodel.Fault]string{
		"":                     `"promptTokenCount":100`,
		fakemodel.CutStream:    `"Hi"`,
		fakemodel.StreamError:  "INTERNAL",
		fakemodel.OutputLimit:  "MAX_TOKENS",
		fakemodel.Filtered:     "SAFETY",
		fakemodel.Unauthorized: "UNAUTHENTICATED",
		fakemodel.NoQuota:      "PerDay",
		fakemodel.RateLimited:  "RESOURCE_EXHAUSTED",
		fakemodel.Overloaded:   "UNAVAILABLE",
		fakemodel.UnknownModel: "models/m is not found",
		fakemodel.TooLong:      "exceeds the maximum number of tokens",
	} {
		_, text, err := post(start(t, always(fakemodel.Reply{Text: "Hi", Fault: fault})), geminiStream, "k", geminiConversation)
		text = strings.TrimSpace(text)
		if last := text[strings.LastIndex(text, "\n")+1:]; err != nil || !strings.Contains(last, want) {
			t.Errorf("%q: got %v and %s", fault, err, last)
		}
	}
}

func TestGeminiKeepsToASchema(t *testing.T) {
	body := `{"generationConfig":{"responseJsonSchema":{"type":"OBJECT","properties":{"score":{"type":"INTEGER"},"why":{"type":"STRING"}}}},` + geminiConversation[1:]
	for said, want := range map[string]string{"Easy.": `{\"score\":1,\"why\":\"Easy.\"}`, `{"score":9}`: `{\"score\":9}`} {
		status, text, err := post(start(t, always(fakemodel.Reply{Text: said})), geminiWhole, "k", body)
		if status != http.StatusOK || !strings.HasPrefix(text, "{") || !strings.Contains(text, want) {
			t.Errorf("%s: got %d %s %v", said, status, text, err)
		}
	}
}
