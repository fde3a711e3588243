package browser

import (
	"testing"
)

func TestTheConsoleAsksBeforeItReplacesANote(t *testing.T) {
	p := newProject(t, nil, map[string]string{".rota/config.yaml": "model: gpt-4o"})
	p.rota("keeper", "save", "design", "REST")
	id := p.rota("thread", "new", "--as", "user", "A chat")
	b := p.open(p.serve("up").address)
	b.visit("/threads/" + id)

	b.say("how do I save #design to disk?")
	b.sees("#doubt", "Replace the note #design")
	b.audit("doubt")
	b.click("#doubt button", "Cancel")
	b.counts("dialog", 0)
	b.sees("#message", "how do I save #design to disk?")
	b.say("how do I save #design to disk?")
	b.click("#doubt [value=prose]")
	b.sees("#turn-2", "how do I save #design to disk?")
	p.holds(p.note("design"), "REST")

	b.say("gRPC save #design")
	b.click("#doubt [value=command]")
	b.sees("#toasts", "Saved to #design.")
	b.counts("#turns .turn", 3)

	b.say("doc #design")
	b.click("#write-up [value=write]")
	b.sees("#editor textarea", "A chat")
	b.sees("#editor-state", "saving replaces the note")
	if got := p.note("design"); got != "gRPC" {
		t.Errorf("before the review, the note is %q", got)
	}
	b.saveNote()
	p.holds(p.rota("keeper", "view", "design", "--json"), `"type":"doc"`)
	p.holds(p.note("design"), "A chat")
}
