package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/threads"
)

func (s *site) say(thread, text string) outcome {
	s.t.Helper()
	return decoded[outcome](s.ask("POST "+thread+"/post", fmt.Sprintf(`{"text": %q}`, text)))
}

func TestALinkNeedsItsFile(t *testing.T) {
	s, _ := startConsole(t)
	for _, name := range []string{"Makefile", "my docs/a plan.md", "sub/main.go"} {
		testenv.WriteFile(t, filepath.Join(s.root, name), "text")
	}
	thread := s.newThread(`{"text": "Start"}`)
	for _, document := range []string{"Makefile", "my docs/a plan.md", `"my docs/a plan.md"`, "sub/main.go:12", "https://example.com/a", "Makefile."} {
		equal(t, s.say(thread, "link #a "+document).Notice, "Linked #a.")
	}
	t.Chdir(filepath.Join(s.root, "sub"))
	s.ask("POST /api/keeper/link", `{"tag": "a", "docPath": "main.go"}`).
		is(200, `"links":["Makefile","my docs/a plan.md","sub/main.go:12","https://example.com/a","sub/main.go"]`)
	s.ask("POST /api/notes/unlink", `{"tag": "a", "document": "main.go"}`).is(200, "Unlinked #a.")

	s.ask("POST /api/keeper/link", `{"tag": "b", "docPath": "gone.md"}`).is(400, "there is no file")
	s.ask("POST "+thread+"/post", `{"text": "link #b gone.md"}`).is(400, "there is no file")
	s.ask("POST /api/commands", `{"text": "link #b Makefil"}`).is(400, "no file “Makefil”")
	prose := s.say(thread, "link #b to the issue")
	equal(t, prose.Warning, "#b is not linked, since there is no file “to the issue”.")
	equal(t, prose.Thread.TurnCount, 2)
	equal(t, len(s.texts()), 1)

	s.must(os.Remove(filepath.Join(s.root, "Makefile")))
	s.ask("POST /api/notes/unlink", `{"tag": "a", "document": "Makefile"}`).is(200, "Unlinked #a.")
}

func TestAReadSaysWhatBecameOfTheNotes(t *testing.T) {
	s, client := startConsole(t)
	s.save("design/api", "REST")
	thread := s.newThread(`{"text": "Start"}`)
	equal(t, s.say(thread, "read #design").Notice, "Attached #design to your message.")
	equal(t, s.say(thread, "read #desing and go on").Notice, "No memories found under #desing (did you mean #design?), so the message has no notes with it.")
	equal(t, s.say(thread, "read #design #zzz").Warning, "No memories found under #zzz.")
	s.ask("POST "+thread+"/post", `{"text": "read #desing"}`).is(404, "did you mean #design?")

	worker, err := client.Attend(t.Context())
	s.must(err)
	defer worker.Close()
	coder := threads.Agent{Speaker: threads.Speaker{Name: "coder"}, Runner: "codex", Approval: "read_only"}
	spec := threads.Spec{Subject: "s", Text: "task", Agents: []threads.Agent{coder}, Policy: "open", Limits: threads.Limits{Rounds: 1}, Worker: worker.ID}
	head, err := client.Create(t.Context(), "user", spec)
	s.must(err)
	equal(t, s.say("/api/threads/"+head.State.ID, "read #design").Notice, "Sent #design to agent.")

	// A script takes no message in mid-turn, and this turn is its last.
	spec.Agents[0].Runner = "script"
	head, err = client.Create(t.Context(), "user", spec)
	s.must(err)
	thread = "/api/threads/" + head.State.ID
	floor, err := worker.Take(t.Context(), head, head.State.Grants[0].ID)
	s.must(err)
	equal(t, s.say(thread, "read #design").Notice,
		"No agent has read #design yet: the notes wait with your message. No round is left: the message waits until the thread is resumed with more.")
	s.must(floor.Reply(t.Context(), threads.Reply{Text: "Done so far.", Saw: 1}))
	s.ask("POST "+thread+"/post", `{"text": "read #design"}`).is(409, "rounds")
	s.ask("POST "+thread+"/resume", `{"text": "read #design"}`).is(409, "round")
}

func TestAFinishedThreadStillSavesANote(t *testing.T) {
	s, _ := startConsole(t)
	thread := s.newThread(`{"text": "Start"}`)
	s.ask("POST "+thread+"/stop", "").is(200, "stopped")
	equal(t, s.say(thread, "one save #late"), outcome{Notice: "Saved to #late. The thread has ended, so no agent got the message."})
	s.say(thread, "two append #late")
	s.say(thread, "two append #late")
	equal(t, s.texts(), map[string]string{"late": "one\n\n---\n\ntwo"})
	s.ask("POST "+thread+"/post", `{"text": "three"}`).is(409, "stopped")
}

func TestADeleteOrAReplacementCanBeUndoneUntilTheNoteChanges(t *testing.T) {
	s, _ := startConsole(t)
	s.save("a", "first")
	command := func(body string) outcome { return decoded[outcome](s.ask("POST /api/commands", body)) }
	undo := func(out outcome) answer {
		return s.ask("POST /api/notes/undo", fmt.Sprintf(`{"tag": %q, "revision": %d}`, out.Undo.Tag, out.Undo.Revision))
	}
	equal(t, command(`{"text": "delete #a", "doubt": "ask"}`), outcome{Question: "Delete the note #a?", Verb: "delete"})
	deleted := command(`{"text": "delete #a", "doubt": "command"}`)
	s.ask("GET /api/notes/deleted?q=first", "").is(200, `"action":"delete","tag":"a"`)
	undo(deleted).is(200, "Restored #a.")
	undo(command(`{"text": "[save] #a second"}`)).is(200, "Restored #a.")
	equal(t, s.texts(), map[string]string{"a": "first"})

	replaced := command(`{"text": "[save] #a third"}`)
	s.save("a", "somebody else's")
	undo(replaced).is(412, "nothing was undone")
	equal(t, s.texts(), map[string]string{"a": "somebody else's"})
}

func TestANotesPageHasItsWholeHistoryInParts(t *testing.T) {
	s, _ := startConsole(t)
	s.save("a", "<b>oldest</b>")
	for i := range changesShown {
		s.save("a", fmt.Sprint("text ", i))
	}
	second := decoded[historyForm](s.ask("GET /api/history/a", "")).Changes[1].Revision
	earlier := fmt.Sprint("?before=", second)
	latest := s.ask("GET /memory/a", "").body
	equal(t, strings.Contains(latest, earlier) && !strings.Contains(latest, "oldest"), true)
	equal(t, strings.Contains(s.ask("GET /memory/a"+earlier, "").body, "<pre>&lt;b&gt;oldest"), true)
	s.ask("GET /memory/b", "").is(404, "never been a note #b")
}
