package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/settings"
	"github.com/rota-agents/rota/internal/team"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

// startConsole is start for a project on a bus in memory, whose host claims to serve coder=claude with full_auto.
func startConsole(t *testing.T) (*site, *threads.Client) {
	t.Helper()
	home, _ := testenv.Home(t)
	for _, name := range []string{"HOME", "ROTA_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, home)
	}
	t.Setenv("ROTA_GRANT", "")
	s := &site{t: t, root: t.TempDir()}
	a, err := app.Open(settings.Options{Root: s.root, Warn: func(warning string) { t.Log(warning) }})
	s.must(err)
	a.Private = true
	conn, err := a.Connect(t.Context())
	s.must(err)
	t.Cleanup(a.Close)
	specs := []string{"coder=claude"}
	served, err := a.Planner.Team(t.Context(), team.MemberFlags{Agents: specs, Approvals: []string{"full_auto"}})
	s.must(err)
	s.conn = conn.Bus
	s.notes = keeper.NewStore(conn.Bus, conn.Threads.Project().ID)
	console := ops.Console{Threads: conn.Threads, Served: served, Specs: specs}
	s.project = &Project{App: a, Connection: conn, Console: console}
	s.serve(Options{Notes: conn.Notes, Project: s.project})
	return s, threads.NewClient(conn.Bus, conn.Threads.Project())
}

func decoded[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.is(200, "").body), &value); err != nil {
		a.t.Fatal(err)
	}
	return value
}

// newThread returns the path of one in the API.
func (s *site) newThread(body string) string {
	s.t.Helper()
	return "/api/threads/" + decoded[outcome](s.ask("POST /api/threads", body)).Thread.ID
}

func TestTheConsolesRoutesAreGuarded(t *testing.T) {
	s, _ := startConsole(t)
	for _, route := range append(s.router.names(), "POST "+entrancePath, "GET /inbox", "GET /threads/a") {
		s.ask(route, "{}", "Authorization:").is(401, "token")
		s.ask(route, "{}", "Origin: http://localhost:1").is(403, "another origin")
	}
}

const browser = "Accept: text/html,*/*"

func TestOpeningAnAddressGivesOnlyTheLoader(t *testing.T) {
	s, _ := startConsole(t)
	s.save("plan", "private")
	loader := s.ask("GET /", "", "Authorization:", browser)
	equal(t, loader.status == 200 && strings.Contains(loader.body, "loader.js"), true)
	for _, path := range []string{"/memory", "/memory?token=" + s.token, "/threads/none", "/metrics", "/api/keeper/plan"} {
		got := s.ask("GET "+path, "", "Authorization:", browser, "Sec-Fetch-Dest: document")
		equal(t, got.body, loader.body)
		equal(t, got.header.Get("Set-Cookie"), "")
	}
	equal(t, strings.Contains(s.ask("GET /memory", "", browser).body, "private"), true)
	refused := s.ask("GET /memory", "", "Authorization: Bearer", browser)
	equal(t, refused.status == 401 && strings.Contains(refused.body, "Open the address"), true)
	s.ask("GET /api/keeper/plan", "", "Authorization:", browser).is(401, "token")
	s.ask("POST /api/keeper", "{}", "Authorization:", browser, "Sec-Fetch-Dest: document").is(401, "token")

	equal(t, s.ask("GET /assets/loader.js", "", "Authorization:").status, 200)
	s.ask("GET /assets/../api/keeper", "", "Authorization:").is(400, "segment")
	s.ask("GET /assets/%2e%2e/api/keeper", "", "Authorization:").is(400, "segment")
}

func TestATicketLetsOneBrowserInOnce(t *testing.T) {
	s := start(t, Options{})
	query := strings.TrimPrefix(s.issueTicket(), "http://"+s.host+"/")
	s.ask("GET /api/keeper"+query, "", "Authorization:").is(401, "token")
	equal(t, s.ask("GET /"+query, "", "Authorization:", browser).status, 200)
	equal(t, decoded[admission](s.ask("POST "+entrancePath+query, "", "Authorization:")), admission{Token: s.token, Start: "/"})
	s.ask("POST "+entrancePath+query, "", "Authorization:").is(401, "token")
}

func TestATicketIsVoidOnceTheWaitIsOver(t *testing.T) {
	s := start(t, Options{})
	opener := filepath.Join(t.TempDir(), "opener")
	s.must(os.WriteFile(opener, []byte("#!/bin/sh\nprintf %s \"$1\" > \"$0.address\"\nexit 1\n"), 0o700))
	t.Setenv("BROWSER", opener)
	equal(t, s.Open(t.Context(), time.Hour), false)
	address, err := os.ReadFile(opener + ".address")
	s.must(err)
	_, ticket, found := strings.Cut(string(address), "?token=")
	equal(t, found, true)
	s.ask("POST "+entrancePath+"?token="+ticket, "", "Authorization:").is(401, "token")
}

func TestAThreadGetsOnlyAgentsThatAreServed(t *testing.T) {
	s, _ := startConsole(t)
	for body, want := range map[string]string{
		`"agents": ["Coder", "me=external"]`:                   "claude full_auto",
		`"agents": ["coder"], "approval": ["ask"]`:             "claude ask",
		`"agents": ["coder"], "approval": ["coder=ask"]`:       "claude ask",
		`"agents": ["coder", "me=external"], "judge": "coder"`: "claude read_only",
	} {
		coder := decoded[outcome](s.ask("POST /api/threads", `{"text": "Go", `+body+`}`)).Thread.Members[0]
		equal(t, coder.Runner+" "+coder.Approval, want)
	}
	for body, words := range map[string]string{
		`"agents": ["coder=codex"]`: "not served here", `"agents": ["nobody"]`: "unknown agent",
		`"agents": ["coder"], "policy": "chaos"`: "chaos", `"team": "none"`: "no teams", `"max_cost_usd": 0`: "above zero",
		`"rounds": "two"`: "a whole number", `"timeout": "5"`: "unit", `"text": " "`: "empty",
	} {
		s.ask("POST /api/threads", `{"text": "Go save #never", `+body+`}`).is(400, words)
	}
	equal(t, len(decoded[threadList](s.ask("GET /api/threads", "")).Threads), 4)
	equal(t, len(s.texts()), 0)
}

func TestPagesOfTurnsReachThroughAFork(t *testing.T) {
	s, _ := startConsole(t)
	original, other := s.newThread(`{"text": "1"}`), s.newThread(`{"text": "other"}`)
	for n := 2; n <= 6; n++ {
		s.ask("POST "+original+"/post", fmt.Sprintf(`{"text": "%d"}`, n)).is(200, "")
	}
	fork := "/api/threads/" + decoded[outcome](s.ask("POST "+original+"/fork", `{"at": 4, "text": "five"}`)).Thread.ID
	var pages []string
	for query := "?limit=2"; query != "?limit=2&seq=0"; {
		page := decoded[pagedThread](s.ask("GET "+fork+query, ""))
		pages = append(pages, strings.Join(formsOf(page.Turns, func(turn pagedTurn) string { return turn.Text }), " "))
		query = fmt.Sprint("?limit=2&seq=", page.Earlier)
	}
	equal(t, pages, []string{"4 five", "2 3", "1"})

	latest := decoded[pagedThread](s.ask("GET "+original+"?after=5", "")).Turns
	equal(t, len(latest), 1)
	for _, path := range []string{fork, other} {
		s.ask(fmt.Sprint("GET ", path, "?seq=", latest[0].Seq), "").is(404, "holds no turn")
	}
	s.ask("GET "+fork+"?seq=99999", "").is(404, "holds no turn")
	s.ask("GET "+fork+"?limit=-1", "").is(400, "whole number")
	s.ask("GET "+fork+"/diff", "").is(400, "seq is missing")
	s.ask("POST "+original+"/fork", `{"at": 0}`).is(400, "no turn 0")
}

func TestPostingSteeringAndReading(t *testing.T) {
	s, client := startConsole(t)
	thread := s.newThread(`{"text": "Plan\n- [ ] one"}`)
	for range 2 {
		s.ask("POST "+thread+"/post", `{"text": "once append #log", "id": "k"}`).is(200, `"turn_count":2`)
	}
	equal(t, s.texts(), map[string]string{"log": "once"})
	first := decoded[pagedThread](s.ask("GET "+thread, ""))
	s.ask("POST "+thread+"/tick", fmt.Sprintf(`{"seq": %d, "box": 1, "done": true}`, first.Turns[0].Seq)).is(400, "no box 1")

	for range 3 {
		_, _, err := client.Post(t.Context(), first.ID, "alice", threads.Post{Text: "news"})
		s.must(err)
	}
	s.ask("GET /api/threads?status=unread", "").is(200, `"last_speaker":"alice","unread":3`)
	for _, turn := range []string{"4", "3"} {
		s.ask("POST "+thread+"/read", `{"turn": `+turn+`}`).is(200, "ok")
		s.ask("GET /api/threads", "").is(200, `"unread":1`)
	}
	s.ask("GET /api/threads?status=done", "").is(400, "status must be")

	s.ask("POST "+thread+"/stop", "").is(200, `"status":"stopped"`)
	s.ask("POST "+thread+"/post", `{"text": "late"}`).is(409, "stopped")
	equal(t, len(s.texts()), 1)
	s.ask("POST /api/threads/none/pause", "").is(404, "none")
	s.ask("POST /api/commands", `{"text": "hello"}`).is(400, "no Keeper command")
	s.ask("POST /api/commands", `{"text": "read #log"}`).is(400, "in a thread")

	s.ask("PUT /api/notes/log", `{"content": "x"}`).is(412, "")
	s.ask("POST /api/commands", `{"text": "delete #log"}`).is(200, "Deleted #log.")
	equal(t, decoded[view.Note](s.ask("PUT /api/notes/log", `{"content": "anew"}`)).Content, "anew")
}

func TestAPostSaysWhereItGoesAndMayInterrupt(t *testing.T) {
	s, client := startConsole(t)
	worker, err := client.Attend(t.Context())
	s.must(err)
	defer worker.Close()
	coder := threads.Agent{Speaker: threads.Speaker{Name: "coder"}, Runner: "codex", Approval: "read_only"}
	head, err := client.Create(t.Context(), "user", threads.Spec{Subject: "s", Text: "task", Agents: []threads.Agent{coder}, Worker: worker.ID})
	s.must(err)
	post := "POST /api/threads/" + head.State.ID + "/post"
	s.ask(post, `{"text": "one"}`).is(200, `"delivery":{"to":[{"agent":"coder","when":"next_call"}],"text":"reaches coder before its next model call"}`)
	s.ask(post, `{"text": "two", "interrupt": true}`).is(200, `"when":"interrupt"`)
	head, err = client.Head(t.Context(), head.State.ID)
	s.must(err)
	equal(t, head.State.Grants[0].Interrupted, 3)
}

func TestAnswersToARequest(t *testing.T) {
	s, client := startConsole(t)
	worker, err := client.Attend(t.Context())
	s.must(err)
	defer worker.Close()
	socket, answered := s.events(""), make(chan asks.Answer, 1)
	go func() {
		answer, _ := asks.Queue{Conn: s.conn, Project: client.Project().ID}.Ask(t.Context(), asks.Request{Kind: asks.Approval, Worker: worker.ID, Agent: "coder", Tool: "run_shell", Preview: "ls \u202etxt", Matchable: true, Suggested: []string{"run_shell ls *"}})
		answered <- answer
	}()
	for s.next(socket, "requests")["pending"] != 1.0 {
		continue
	}
	if inbox := s.ask("GET /inbox", "").body; !strings.Contains(inbox, `ls \u202etxt`) {
		t.Errorf("a character that reorders the command is not spelled out in %s", inbox)
	}
	s.ask("GET /healthz", "").is(200, "ok")
	if metrics := s.ask("GET /metrics", "").body; !strings.Contains(metrics, "\nrota_requests_pending 1\n") || !strings.Contains(metrics, "\nrota_threads{status=\"open\"} 0\n") {
		t.Errorf("the metrics are %s", metrics)
	}

	request := "POST /api/requests/" + decoded[requestList](s.ask("GET /api/requests", "")).Requests[0].ID
	for _, body := range []string{`{}`, `{"decision": "withdrawn"}`, `{"decision": "reply", "text": "a"}`, `{"decision": "approve", "pattern": " "}`, `{"decision": "approve", "session": true, "always": true}`} {
		s.ask(request, body).is(400, "")
	}
	s.ask(request, `{"decision": "approve", "always": true}`).is(200, "ok")
	equal(t, await(t, answered), asks.Answer{Decision: asks.Approve, Allow: []string{"run_shell ls *"}, Always: true})
	s.ask(request, `{"decision": "deny"}`).is(409, "it was approved first, so the command ran")
	s.ask("POST /api/allowed/remove", `{"pattern": "never *"}`).is(404, "not among")
	equal(t, s.next(socket, "requests")["pending"], any(0.0))
}

func (s *site) events(query string) *websocket.Conn {
	s.t.Helper()
	socket, _, err := websocket.Dial(context.Background(), "ws://"+s.host+"/api/events?token="+s.token+query, nil) //nolint:bodyclose // the library owns the body
	s.must(err)
	s.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

// next skips events of other types.
func (s *site) next(socket *websocket.Conn, types ...string) map[string]any {
	s.t.Helper()
	for {
		if event := s.event(socket); slices.Contains(types, event["type"].(string)) {
			return event
		}
	}
}

func TestEventsAreCaughtUpOnInOrder(t *testing.T) {
	s, _ := startConsole(t)
	equal(t, s.Watched(), false)
	first := s.events("")
	thread := s.newThread(`{"text": "- [ ] one"}`)
	seq := s.next(first, "thread")["seq"]
	equal(t, s.Watched(), true)

	s.save("a", "x")
	s.ask("POST "+thread+"/tick", fmt.Sprintf(`{"seq": %v, "done": true}`, seq)).is(200, "ok")
	s.ask("POST "+thread+"/post", `{"text": "two"}`).is(200, "")
	second := s.events(fmt.Sprint("&since=", seq))
	for _, want := range []string{"note <nil> <nil>", "ticks <nil> map[1:map[0:true]]", "thread 2 <nil>"} {
		event := s.next(second, "note", "ticks", "thread")
		equal(t, fmt.Sprint(event["type"], " ", event["n"], " ", event["ticks"]), want)
	}
	s.ask("GET /api/events?since=9999", "", handshake...).is(400, "no event 9999")
}

func TestHealthWithoutABus(t *testing.T) {
	s, _ := startConsole(t)
	s.conn.Close()
	s.ask("GET /healthz", "").is(503, "does not answer")
	if metrics := s.ask("GET /metrics", ""); metrics.status != 200 || !strings.HasSuffix(metrics.body, "\nrota_hub_up 0\n") {
		t.Errorf("the metrics are %+v", metrics)
	}
}
