package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
)

func TestOnlyTheInboxWaitsForTheListOfNeeds(t *testing.T) {
	s, _ := startConsole(t)
	s.newThread(`{"text": "Nobody serves this", "agents": ["coder"]}`)
	hasCount := func(path string) bool { return strings.Contains(s.ask("GET "+path, "").body, "<title>(1) ") }
	equal(t, hasCount("/sessions"), false)

	s.next(s.events(""), "needs")
	equal(t, hasCount("/sessions"), true)
	need := decoded[view.Needs](s.ask("GET /api/needs", "")).Open[0]
	equal(t, need.Cause, view.CauseNoWorker)
	s.ask("POST /api/needs/"+need.Key+"/aside", "").is(200, "ok")
	equal(t, hasCount("/inbox"), false)
	s.ask("POST /api/needs/none/aside", "").is(404, "no longer needs you")
}

func TestTheConsoleGetsErrorsInAPersonsWords(t *testing.T) {
	s, _ := startConsole(t)
	const fromConsole = frontHeader + ": 1"
	thread := s.newThread(`{"text": "Go", "agents": ["coder"]}`)
	s.ask("POST "+thread+"/stop", "").is(200, "")
	s.ask("POST "+thread+"/post", `{"text": "More"}`).is(409, "POST /api/")
	s.ask("POST "+thread+"/post", `{"text": "More"}`, fromConsole).is(409, ": reopen it first")
	s.ask("POST /api/threads", `{"text": "Go", "agents": ["other=codex"]}`, fromConsole).is(400, "with other=codex among its agents")
	if refused := s.ask("PUT /api/notes/a", "{}", fromConsole, "Authorization: Bearer old").is(401, "Open the address"); strings.Contains(refused.body, "Bearer") {
		t.Error(refused.body)
	}
}

func TestPagesOfALongSessionLeadBothWays(t *testing.T) {
	session := view.Session{Steps: []view.Step{{Seq: 1, Message: runners.Message{Role: "system", Text: "THE ROLE"}}}}
	for seq := uint64(2); seq <= 450; seq++ {
		session.Steps = append(session.Steps, view.Step{Seq: seq, Message: runners.Message{Role: runners.RoleAssistant, Text: fmt.Sprint("step ", seq)}})
	}
	for through, wanted := range map[int][]string{
		0:   {"Steps 251 to 450 of 450", "?through=250&", "THE ROLE"},
		250: {"Steps 51 to 250 of 450", "?through=50&", "?through=450&", "Latest", "THE ROLE"},
		50:  {"Steps 1 to 50 of 450", "?through=250&", "THE ROLE"},
	} {
		var page strings.Builder
		if err := templates().ExecuteTemplate(&page, "session", pageOfSteps(session, "", through)); err != nil {
			t.Fatal(err)
		}
		for _, words := range wanted {
			if !strings.Contains(page.String(), words) {
				t.Errorf("the page through %d lacks %q", through, words)
			}
		}
	}
}
