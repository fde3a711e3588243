package keeper_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/keeper"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A notebook is a store, with shorthand for the steps that a test expects to work.
type notebook struct {
	*keeper.Store
	t      testing.TB
	server *bustest.Server
}

// open starts a bus with a note under each tag, whose text is "text of TAG".
func open(t testing.TB, tags ...string) notebook {
	n := notebook{t: t, server: bustest.Start(t)}.elsewhere("shop")
	for _, tag := range tags {
		n.save(tag, "text of "+tag)
	}
	return n
}

// elsewhere is a project as another process on the same bus sees it.
func (n notebook) elsewhere(project string) notebook {
	n.Store = keeper.NewStore(n.server.Connect(), project).As(keeper.Author{Name: "user", Via: "cli"})
	return n
}

func (n notebook) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n notebook) note(note keeper.Note, err error) keeper.Note {
	n.t.Helper()
	n.check(err)
	return note
}

func (n notebook) notes(notes []keeper.Note, err error) []keeper.Note {
	n.t.Helper()
	n.check(err)
	return notes
}

func (n notebook) save(tag, content string) keeper.Note {
	n.t.Helper()
	return n.note(n.Save(n.t.Context(), tag, content))
}

func (n notebook) get(tag string) keeper.Note {
	n.t.Helper()
	return n.note(n.Get(n.t.Context(), tag))
}

func (n notebook) texts() map[string]string {
	n.t.Helper()
	texts := map[string]string{}
	for _, note := range n.notes(n.List(n.t.Context())) {
		texts[note.Tag] = note.Content
	}
	return texts
}

func (n notebook) history(tag string) (lines []string) {
	n.t.Helper()
	for change, err := range n.History(n.t.Context(), tag) {
		n.check(err)
		lines = append(lines, fmt.Sprintf("%s %s by %s via %s", change.Action, change.Note.Tag, change.By.Name, change.By.Via))
	}
	return lines
}

func tagsOf(notes []keeper.Note) string {
	var tags []string
	for _, note := range notes {
		tags = append(tags, note.Tag)
	}
	return strings.Join(tags, " ")
}

func errOf[T any](_ T, err error) error { return err }

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func refused(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v; want %q with %q", err, kind, words)
	}
}
