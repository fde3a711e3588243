package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAPersonIsAskedBeforeProseChangesANote(t *testing.T) {
	w := newWorld(t, map[string]string{".rota/config.yaml": "runner: script\ncommand: [echo, The write-up]\n"})
	w.env = append(w.env, "EDITOR=true")
	w.rota("keeper", "save", "design", "REST")
	id := w.rota("thread", "new", "--as", "user", "Start")
	for _, step := range []struct {
		text, question, keys, note string
		code                       int
	}{
		{text: "how do I save #design to disk?", question: "Replace the note #design with “how do I to disk?”?", keys: "\n", note: "REST"},
		{text: "never sent save #design", question: "Replace the note", keys: "\x03", note: "REST", code: 130},
		{text: "gRPC save #design", question: "Replace the note #design with “gRPC”?", keys: "y\n", note: "gRPC"},
		{text: "delete #design", question: "Delete the note #design?", keys: "\n", note: "gRPC"},
		{text: "doc #design", question: "with the write-up?", keys: "n\n", note: "gRPC"},
		{text: "doc #design", question: "with the write-up?", keys: "y\n", note: "The write-up"},
	} {
		c := w.onTerminal("post", id, step.text)
		c.expect(step.question, "[y/N]")
		c.press(step.keys)
		c.exits(step.code)
		if got := w.rota("keeper", "view", "design"); got != step.note {
			t.Errorf("after %q and %q, the note is %q", step.text, step.keys, got)
		}
	}
	repl := w.onTerminal()
	repl.enter("we append #design later")
	repl.expect("Append “we later” to #design?", "[y/N]")
	repl.press("y\n")
	repl.expect("Appended to #design.")
	repl.enter(":q")
	repl.exits(0)

	var turns []string
	for _, turn := range w.thread(w.rota("thread", "show", id, "--json")).Turns {
		turns = append(turns, turn.Text)
	}
	if diff := cmp.Diff([]string{"Start", "how do I save #design to disk?", "gRPC"}, turns); diff != "" {
		t.Error(diff)
	}
}
