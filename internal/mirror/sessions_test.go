package mirror

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/rota-agents/rota/bus"
)

func TestSessionNotesAreAnnouncedOnceAndStayLocal(t *testing.T) {
	api, web := linked(t)
	api.write("sessions/first.md", "\ufeffShipped the cart.\r\n")
	for _, name := range []string{"history.md", "_draft.md", ".swap.md", "other.txt"} {
		api.write("sessions/"+name, "not a note")
	}
	api.sync()
	api.append("sessions/first.md", "And the tests.\r\n")
	api.steady()
	api.equal([]any{api.inboxKinds(), api.inbox()[0].Path}, []any{[]string{"new-session"}, ".rota/sessions/first.md"})
	api.equal(must(api.mirror().SessionNote("")).Text, "Shipped the cart.\nAnd the tests.")

	web.sync()
	if _, err := web.mirror().SessionNote(""); !errors.Is(err, fs.ErrNotExist) || len(web.inbox()) > 0 {
		t.Errorf("the peer has the note (%v) or its event: %v", err, web.inbox())
	}
	var stored map[string]string
	api.check(must(api.team.Conn.Last(t.Context(), bus.Events())).Decode(&stored))
	for _, value := range stored {
		if strings.Contains(value, "Shipped") {
			t.Errorf("the bus has the text: %v", stored)
		}
	}
}

func TestAddingASessionNoteReplacesNone(t *testing.T) {
	api, _ := linked(t)
	var got []any
	for _, text := range []string{"one", "two password-of-api", "one"} {
		note, added, err := api.mirror().AddSessionNote(t.Context(), "note.md", text, "alice")
		api.check(err)
		got = append(got, note.Path, added)
	}
	api.equal(got, []any{".rota/sessions/note.md", true, ".rota/sessions/note-2.md", true, ".rota/sessions/note.md", false})
	api.equal(api.read("sessions/note-2.md"), "two [REDACTED]\n")
	api.sync()
	api.equal([]any{len(api.inbox()), api.inbox()[0].AuthorAgent}, []any{2, "alice"})
}
