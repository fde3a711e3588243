package web

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/google/go-cmp/cmp"
)

// An exchange is a line of exchanges.jsonl, which was recorded from groove 0.27.216.
type exchange struct {
	Method, Path string
	Request      json.RawMessage
	Status       int
	Response     json.RawMessage
	Events       json.RawMessage
}

// differences turn a recorded line into what rota answers, by pairs of old and new text.
// docs/http.md lists them.
var differences = []struct {
	why, request string
	edits        []string
}{
	{"a refused tag comes with the rule", `POST /api/keeper {"tag":"!!",`, []string{
		`Invalid tag name`, `Invalid tag name: \"!!\" is not a valid tag: use a-z, digits, '-' and '_', with '/' between levels`}},
	{"the tree has every level", `GET /api/keeper/tree`, []string{
		`"size":44}`, `"size":44,"children":[{"tag":"shop/cart/tax","type":"manual","links":[],"createdAt":"TIME","updatedAt":"TIME","size":16}]}`}},
	{"a note is pulled once", `POST /api/keeper/pull {"tags":["shop","shop/cart"]}`, []string{
		`\n\n---\n\n## #shop/cart\n\nCarts expire after 2 days.\n\n---\n\nGuests too.`, ``}},
	{"removing a link is an event", `DELETE /api/keeper/link/plan`, []string{
		`"events":[]`, `"events":[{"type":"keeper:updated","item":{"tag":"plan","type":"manual","links":[],"createdAt":"TIME","updatedAt":"TIME","size":23}}]`}},
	{"a transcript says that it is one", `POST /api/keeper/doc {"tag":"notes","chatHistory"`, []string{
		`Auto-generated document from conversation`, `No model was available, so this is the conversation as it stands.`, `"size":92`, `"size":116`}},
	{"brackets are optional", `POST /api/keeper/parse {"text":"hello save #a"}`, []string{
		`null`, `{"command":"save","tags":["a"],"extra":null}`}},
	{"other #words are text", `POST /api/keeper/parse {"text":"x [SAVE]`, []string{`,"2"]`, `]`}},
	{"pull is a command", `POST /api/keeper/parse {"text":"[pull] #a"}`, []string{
		`null`, `{"command":"pull","tags":["a"],"extra":null}`}},
	{"code holds no command", "POST /api/keeper/parse {\"text\":\"```", []string{
		`{"command":"delete","tags":["a"],"extra":null}`, `null`}},
}

var timestamps = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z`)

func TestReplayOfTheOriginal(t *testing.T) {
	s := start(t, Options{})
	socket := s.socket("/")
	recorded, err := os.ReadFile("testdata/exchanges.jsonl")
	s.must(err)
	replayed, applied := 0, 0
	for line := range strings.Lines(string(recorded)) {
		var want exchange
		s.must(json.Unmarshal([]byte(line), &want))
		route, body := want.Method+" "+want.Path, string(want.Request)
		for _, d := range differences {
			if edited := strings.NewReplacer(d.edits...).Replace(line); strings.HasPrefix(route+" "+body, d.request) && edited != line {
				t.Log("differs:", d.why)
				s.must(json.Unmarshal([]byte(edited), &want))
				applied++
			}
		}
		got := s.ask(route, body).is(want.Status, "")
		if diff := cmp.Diff(s.timeless(want.Response, want.Events), s.timeless([]byte(got.body), s.eventsSoFar(socket))); diff != "" {
			t.Errorf("%s %s:\n%s", route, body, diff)
		}
		replayed++
	}
	equal(t, []int{replayed, applied}, []int{46, len(differences)})
}

func (s *site) timeless(documents ...[]byte) []any {
	values := make([]any, len(documents))
	for i, document := range documents {
		s.must(json.Unmarshal(timestamps.ReplaceAll(document, []byte("TIME")), &values[i]))
	}
	return values
}

// eventsSoFar makes and deletes a note, whose events mark the end of the others.
func (s *site) eventsSoFar(socket *websocket.Conn) []byte {
	s.save("marker", "x")
	s.must(s.notes.Delete(s.t.Context(), "marker"))
	var events []map[string]any
	for event := s.event(socket); event["tag"] != "marker"; event = s.event(socket) {
		events = append(events, event)
	}
	encoded, err := json.Marshal(events[:len(events)-1])
	s.must(err)
	return encoded
}
