package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/keeper"
)

func TestAnEmptyNotebookHasEmptyLists(t *testing.T) {
	s := start(t, Options{})
	s.ask("GET /api/keeper", "").is(200, `{"items":[]}`)
	s.ask("GET /api/keeper/", "").is(200, `{"items":[]}`)
	s.ask("GET /api/keeper/tree", "").is(200, `{"tree":[]}`)
	s.ask("GET /api/keeper/search?q=a", "").is(200, `{"results":[]}`)
}

func TestCommandsListsAllTen(t *testing.T) {
	s := start(t, Options{})
	var got struct{ Commands map[string]keeper.Help }
	s.must(json.Unmarshal([]byte(s.ask("GET /api/keeper/commands", "").is(200, `"view":{"syntax":"view #tag","description":"`).body), &got))
	equal(t, len(got.Commands), 10)
}

func TestNotesNamedLikeRoutesAreReachable(t *testing.T) {
	s := start(t, Options{})
	for _, tag := range []string{"tree", "search", "commands", "append", "pull", "doc", "link", "parse", "move", "link/x", "tree/x"} {
		s.ask("POST /api/keeper", `{"tag":"`+tag+`","content":"one"}`).is(201, "")
		s.ask("PATCH /api/keeper/"+tag, `{"content":"two"}`).is(200, "")
		s.ask("GET /api/keeper/%23"+tag, "").is(200, `"content":"two"`)
		s.ask("DELETE /api/keeper/"+tag, "").is(200, `{"ok":true}`)
		equal(t, s.texts(), map[string]string{})
	}
}

func TestAMistakenUnlinkDeletesNoNote(t *testing.T) {
	s := start(t, Options{})
	s.save("link/x", "kept")
	for _, body := range []string{`{}`, `{"path":"a.md"}`, `{"docPath":null}`, `{"docPath":" "}`} {
		s.ask("DELETE /api/keeper/link/x", body).is(400, "Document path is required")
	}
	s.ask("DELETE /api/keeper/link/y", "").is(400, "Document path is required")
	s.ask("DELETE /api/keeper/link/x", `{"docPath":"a.md"}`).is(200, "")
	equal(t, s.texts(), map[string]string{"link/x": "kept"})
}

func TestIfMatchRefusesAStaleUpdate(t *testing.T) {
	s := start(t, Options{})
	first := s.ask("POST /api/keeper", `{"tag":"a","content":"one"}`).header.Get("ETag")
	equal(t, s.ask("GET /api/keeper/a", "").header.Get("ETag"), first)
	second := s.ask("PATCH /api/keeper/a", `{"content":"two"}`, "If-Match: "+first).is(200, "").header.Get("ETag")
	s.ask("PATCH /api/keeper/a", `{"content":"lost"}`, "If-Match: "+first).is(412, "has changed since it was read")
	for _, bad := range []string{"", `"x"`, `"0"`, first + ", " + second} {
		s.ask("PATCH /api/keeper/a", `{"content":"lost"}`, "If-Match: "+bad).is(400, "If-Match must be")
	}
	for _, route := range []string{"POST /api/keeper", "POST /api/keeper/", "POST /api/keeper/append", "POST /api/keeper/doc", "POST /api/keeper/link",
		"POST /api/keeper/move", "DELETE /api/keeper/a", "DELETE /api/keeper/link", "DELETE /api/keeper/link/a"} {
		s.ask(route, `{"tag":"a","content":"lost"}`, "If-Match: "+first).is(400, "only with PATCH")
	}
	equal(t, s.texts(), map[string]string{"a": "two"})
	s.ask("PATCH /api/keeper/a", `{"content":"three"}`, "If-Match: "+second).is(200, "")
	s.ask("PATCH /api/keeper/a", `{"content":"four"}`, "If-Match: *").is(200, "")
}

func TestUpdatesWithoutIfMatchAreNeverStale(t *testing.T) {
	s := start(t, Options{})
	s.save("a", "x")
	var clients sync.WaitGroup
	for i := range 16 {
		clients.Go(func() { s.ask("PATCH /api/keeper/a", fmt.Sprintf(`{"content":"%d"}`, i)).is(200, "") })
	}
	clients.Wait()
}

func TestBadRequestsNameTheCause(t *testing.T) {
	s := start(t, Options{})
	s.save("a", "kept")
	for _, c := range []struct {
		route, body string
		status      int
		words       string
	}{
		{"POST /api/keeper", `{"tag":"a"`, 400, "not JSON"},
		{"POST /api/keeper", `["a"]`, 400, "must be a JSON object"},
		{"POST /api/keeper", `{"tag":"a","content":7}`, 400, "number where a string belongs"},
		{"POST /api/keeper", "{\"tag\":\"a\",\"content\":\"caf\xe9\"}", 400, "UTF-8"},
		{"POST /api/keeper", `{"tag":"v1.2","content":"x"}`, 400, "did you mean v1-2?"},
		{"POST /api/keeper", `{"tag":"/a","content":"x"}`, 400, "did you mean a?"},
		{"POST /api/keeper", "", 400, "Tag is required"},
		{"POST /api/keeper/pull", `{"tags":"a"}`, 400, "string where an array belongs"},
		{"POST /api/keeper/pull", `{"tags":["a","b c"]}`, 400, "did you mean b-c?"},
		{"POST /api/keeper/link", `{"tag":"a","docPath":"x\ny"}`, 400, "there is no file"},
		{"POST /api/keeper/move", `{"oldTag":"a"}`, 400, "newTag is required"},
		{"POST /api/keeper/move", `{"oldTag":"a","newTag":"a"}`, 400, "onto or below itself"},
		{"POST /api/keeper/doc", `{"tag":"a","chatHistory":[{}]}`, 400, "no conversation"},
		{"GET /api/keeper/search?q=100%", "", 400, "percent-encode"},
		{"GET /api/keeper/!!", "", 400, "Invalid tag name"},
		{"PATCH /api/keeper", `{"content":"x"}`, 400, "Tag is required"},
		{"DELETE /api/keeper", "", 400, "Tag is required"},
		{"DELETE /api/keeper/", "", 400, "Tag is required"},
		{"DELETE /api/keeper/b/../a", "", 400, "segment"},
		{"DELETE /api/keeper//a", "", 400, "segment"},
		{"PUT /api/keeper/a", "", 405, "GET / lists the routes"},
		{"GET /nothing", "", 404, "GET / lists the routes"},
		{"GET /ws", "", 426, "Upgrade"},
	} {
		s.ask(c.route, c.body).is(c.status, c.words)
	}
	equal(t, s.texts(), map[string]string{"a": "kept"})
}

func TestABodyIsTakenAsToolsSendIt(t *testing.T) {
	s := start(t, Options{})
	s.ask("POST /api/keeper", "\ufeff{\r\n\"tag\":\"a\",\"content\":\"<b>\"}\r\n", "Content-Type: application/x-www-form-urlencoded").is(201, "")
	equal(t, s.texts(), map[string]string{"a": "<b>"})
}

const docRequest = `{"tag":"db","chatHistory":[{"from":"user","text":"Use SQLite?"}],"agentId":"%s"}`

func TestDocAsksTheAgentsModel(t *testing.T) {
	s := start(t, Options{Model: func(_ context.Context, agent, _ string) (keeper.Model, error) {
		switch agent {
		case "coder":
			return func(context.Context, string) (string, error) { return "# SQLite", nil }, nil
		case "broken":
			return func(context.Context, string) (string, error) { return "", errors.New("out of quota") }, nil
		case "script":
			return nil, nil
		}
		return nil, bus.ErrNotFound.With("no such agent")
	}})
	s.ask("POST /api/keeper/doc", fmt.Sprintf(docRequest, "script")).is(201, "No model was available")
	s.ask("DELETE /api/keeper/db", "").is(200, "")
	s.ask("POST /api/keeper/doc", fmt.Sprintf(docRequest, "coder")).is(201, `"type":"doc"`)
	s.ask("POST /api/keeper/doc", fmt.Sprintf(docRequest, "broken")).is(502, "out of quota")
	s.ask("POST /api/keeper/doc", fmt.Sprintf(docRequest, "nobody")).is(404, "no such agent")
	equal(t, s.texts(), map[string]string{"db": "# SQLite"})
}

func TestChangesAreReportedBeforeTheReplyAndAreTheUsers(t *testing.T) {
	changed := make(chan string, 10)
	s := start(t, Options{})
	s.onChange = func(_ context.Context, tags ...string) { changed <- strings.Join(tags, " ") }
	for _, c := range []struct{ route, body, tags string }{
		{"POST /api/keeper", `{"tag":"#A","content":"x"}`, "a"},
		{"POST /api/keeper/append", `{"tag":"A/b","content":"x"}`, "a/b"},
		{"PATCH /api/keeper/A", `{"content":"y"}`, "a"},
		{"POST /api/keeper/link", `{"tag":"A","docPath":"docs/plan.md"}`, "a"},
		{"DELETE /api/keeper/link/A", `{"docPath":"docs/plan.md"}`, "a"},
		{"POST /api/keeper/move", `{"oldTag":"A","newTag":"Z"}`, "a z a/b z/b"},
		{"POST /api/keeper/doc", docRequest, "db"},
		{"DELETE /api/keeper/Z", "", "z"},
		{"DELETE /api/keeper/z", "", ""},
		{"POST /api/keeper/move", `{"oldTag":"a","newTag":"z"}`, ""},
		{"GET /api/keeper/db", "", ""},
	} {
		s.ask(c.route, c.body)
		got := ""
		for len(changed) > 0 {
			got += <-changed
		}
		equal(t, c.route+" "+got, c.route+" "+c.tags)
	}
	authors := map[keeper.Author]int{}
	for change, err := range s.notes.History(t.Context(), "") {
		s.must(err)
		authors[change.By]++
	}
	equal(t, authors, map[keeper.Author]int{{Name: "user", Via: "http"}: 11})
}

func TestWithoutTheBusNothingSucceeds(t *testing.T) {
	s := start(t, Options{})
	s.ask("GET /api/keeper", "").is(200, "")
	s.conn.Close()
	for _, route := range []string{"GET /ws", "GET /api/keeper", "GET /api/keeper/a", "POST /api/keeper", "DELETE /api/keeper/a", "DELETE /api/keeper/link/a"} {
		s.ask(route, `{"tag":"a","content":"x","docPath":"docs/plan.md"}`).is(500, "the bus is closed")
	}
}
