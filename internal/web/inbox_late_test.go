package web

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// cardsAction returns the request that the Inbox's first card makes.
func (s *site) cardsAction() string {
	_, rest, _ := strings.Cut(s.ask("GET /inbox", "").body, `id="deal-`)
	_, rest, _ = strings.Cut(rest, `data-post="`)
	path, _, _ := strings.Cut(rest, `"`)
	return "POST " + path
}

func TestACardThatIsOutOfDateDoesNothing(t *testing.T) {
	s, client := startConsole(t)
	thread := s.newThread(`{"text": "Go", "agents": ["coder=external"], "rounds": 3, "max_tokens": 100}`)
	id := filepath.Base(thread)
	_, _, err := client.Post(t.Context(), id, "coder", threads.Post{Text: "STUCK: no mail server"})
	s.must(err)
	action := s.cardsAction()

	const more = `{"text": "Use the post", "max_tokens": 100}`
	s.ask(action, more).is(200, `"open"`)
	s.ask(action, more).is(404, "nothing was done")
	s.ask("POST "+thread+"/stop", "").is(200, "")
	s.ask(action, `{"allow_test_changes": true}`).is(404, "nothing was done")
	head := threadtest.Must(client.Head(t.Context(), id))
	equal(t, fmt.Sprint(head.State.Status, head.Budget.MaxTokens, head.State.AllowTestChanges), fmt.Sprint(threads.Stopped, 200, false))
}

func TestOnlyTheFilesThatWereShownAreMergedOrDiscarded(t *testing.T) {
	s, _ := startConsole(t)
	thread := s.newThread(`{"text": "Go", "agents": ["coder=external", "reviewer=external"], "verdict": true}`)
	shown := fmt.Sprintf(`{"snapshot": %q}`, decoded[view.ThreadDiff](s.ask("GET "+thread+"/changes", "")).Folders[0].Snapshot)
	s.ask("POST "+thread+"/merge", shown).is(400, "was not isolated")
	testenv.WriteFile(t, filepath.Join(s.root, "later.txt"), "unseen")
	s.ask("POST "+thread+"/merge", shown).is(409, "since you were shown")
	s.ask("POST "+thread+"/discard", shown).is(409, "since you were shown")
}

// orders is a launcher that starts nothing.
type orders struct {
	ops.Launcher
	given chan string
}

func (o orders) Continue(_ context.Context, c ops.Continuation) error {
	o.given <- fmt.Sprintf("%+v", c)
	return nil
}

func TestAThreadThatNobodyServesGetsARunWithAllOfItsMessage(t *testing.T) {
	s, client := startConsole(t)
	launcher := orders{given: make(chan string, 10)}
	s.project.Console.Launcher = launcher
	wantOrder := func(words string) {
		t.Helper()
		if len(launcher.given) != 1 || !strings.Contains(<-launcher.given, words) {
			t.Errorf("there is not one order with %q", words)
		}
	}
	id := threadtest.Must(client.Create(t.Context(), names.User, threads.Spec{Subject: "s", Text: "s", Agents: threadtest.Agents("codex", "other")})).State.ID
	thread := "POST /api/threads/" + id
	s.ask(thread+"/resolve", "").is(200, "")

	s.ask(thread+"/continue", `{"text": "[save] #mail Use the post"}`).is(200, "")
	wantOrder("Reopen:true")
	equal(t, s.texts(), map[string]string{"mail": "Use the post"})
	s.save("style", "Count in cents")
	s.ask(thread+"/continue", `{"text": "[read] #style"}`).is(200, "")
	wantOrder("Count in cents")
	s.ask(thread+"/comments", `{"path": "a", "side": "new", "line": 1, "text": "Why this?", "route": "reopen"}`).is(200, "")
	wantOrder("Why this?")
	if page := s.ask("GET /threads/"+id, "").body; !strings.Contains(page, id+`/continue"`) {
		t.Error("the page's Reopen would start no run")
	}
}
