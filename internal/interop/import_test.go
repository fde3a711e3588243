package interop_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/agents"
	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/interop"
	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

const (
	sampleThread  = ".grome/threads/2026-12-25-0900-order-totals.md"
	sampleSession = ".gro/context/ed2111a7/"
	addedNothing  = "0 threads, 0 turns, 0 session notes, 0 sessions, 0 notes"
)

// withSamples gives a project what grome 0.8.0, gro 1.3.2 and groove 0.27.216 wrote.
func withSamples(m *apptest.Machine, name string) *apptest.Project {
	m.Helper()
	for _, tool := range []string{"grome", "gro", "groove"} {
		m.Check(os.CopyFS(m.Path(name+"/."+tool), os.DirFS("testdata/import/"+tool)))
	}
	return m.Open(name)
}

// imported returns the counts, and then a line for each failure.
func imported(m *apptest.Machine, a *apptest.Project, path string) string {
	m.Helper()
	r, err := a.Importer().Import(m.Context(), m.Path(path))
	m.Check(err)
	text := fmt.Sprintf("%d threads, %d turns, %d session notes, %d sessions, %d notes", r.Threads, r.Turns, r.SessionNotes, len(r.Sessions), r.Notes)
	for _, f := range r.Failures {
		text += "\n" + filepath.Base(f.Path) + ": " + f.Cause
	}
	return text
}

// conversation is a project's latest thread or session, a line for each turn.
func conversation(m *apptest.Machine, a *apptest.Project) (threads.State, string) {
	m.Helper()
	head := threadtest.Must(a.Threads.ListAll(m.Context()))[0]
	var lines []string
	for _, turn := range threadtest.Must(a.Threads.Turns(m.Context(), head, 0)) {
		first, _, _ := strings.Cut(turn.Text, "\n")
		lines = append(lines, head.State.ProjectName(turn.Author)+"/"+turn.Author.Name+": "+first)
	}
	return head.State, strings.Join(lines, "\n")
}

func edit(m *apptest.Machine, name, old, replacement string) {
	m.Helper()
	m.Has(m.Read(name), old)
	m.Write(name, strings.Replace(m.Read(name), old, replacement, 1))
}

func TestImportingAgainAddsNothingByAnyPath(t *testing.T) {
	m := apptest.NewMachine(t)
	a := withSamples(m, "shop-api")
	m.Equal("first", imported(m, a, "shop-api"), "1 threads, 3 turns, 1 session notes, 1 sessions, 5 notes")
	m.Sync(a)
	ends := func() [2]uint64 {
		id := interop.ImportedID(a.Importer(), "ed2111a7")
		return [2]uint64{threadtest.Must(a.Bus.End(t.Context(), bus.Events())), threadtest.Must(a.Bus.End(t.Context(), bus.Session(a.Threads.Project().ID, id)))}
	}
	before := ends()
	for _, path := range []string{
		"", ".grome", ".grome/threads", ".grome/sessions", sampleThread, ".grome/sessions/2026-12-25-0910-handoff.md", ".rota/threads", ".rota/keeper",
		".gro", ".gro/context", sampleSession, sampleSession + "messages.json", ".groove", ".groove/keeper", ".groove/keeper/index.json",
	} {
		m.Equal(path, imported(m, a, "shop-api/"+path), addedNothing)
	}
	m.Equal("the ends of the streams", ends(), before)

	other := m.Open("other")
	m.Equal("in another project", imported(m, other, "shop-api"), "1 threads, 3 turns, 1 session notes, 1 sessions, 5 notes")
	m.Write("plain/threads/README.md", "# About the threads package")
	for _, path := range []string{"plain", "missing", "shop-api/.grome/config.json"} {
		if _, err := a.Importer().Import(t.Context(), m.Path(path)); !errors.Is(err, bus.ErrInvalid) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAGromeThreadKeepsItsSpeakersTimesAndResolution(t *testing.T) {
	m := apptest.NewMachine(t)
	m.Write("api/package.json", `{"name": "shop-api"}`)
	a := withSamples(m, "api")
	edit(m, "api/"+sampleThread, "[codex]", "[User]")
	imported(m, a, "api/.grome")
	state, turns := conversation(m, a)
	m.Equal("turns", turns, "api/claude: Totals become integers.\napi/file: The migration is ready.\nshop-web/gemini: The cart page is next.")
	m.Equal("standing", string(state.Status)+" "+state.Detail+" "+state.Created.Format(time.RFC3339Nano), "resolved cents everywhere 2026-12-25T08:53:39.277Z")
	m.Has(m.Read("api/.rota/threads/"+filepath.Base(sampleThread)), "- [x] change the API\n- [ ] change the cart page", "## shop-web @ 2026-12-25T08:53:40.451Z [gemini]")

	_, err := a.Client.Resume(t.Context(), state.ID, "user", threads.Resumption{Reopen: true})
	m.Check(err)
	m.Equal("again", imported(m, a, "api/.grome"), addedNothing)
	state, _ = conversation(m, a)
	m.Equal("after reopening it here", state.Status, threads.Open)
}

func TestAGromeThreadThatWentOnIsCaughtUp(t *testing.T) {
	m := apptest.NewMachine(t)
	a := m.Open("api")
	const turn = "\n## api @ 2026-01-31T09:00:00Z\n\nSame\n"
	text := "# Thread: T\n\n**To:** api\n" + turn
	for _, step := range []struct{ more, want string }{
		{turn, "1 threads, 2 turns"}, {turn, "0 threads, 1 turns"}, {"\nAnd more\n", "0 threads, 1 turns"}, {"\n---\n\n**Resolution:** done\n", addedNothing},
	} {
		text += step.more
		m.Write("old/t.md", text)
		m.Has(imported(m, a, "old"), step.want, "!\n")
		m.Equal("again", imported(m, a, "old"), addedNothing)
	}
	state, turns := conversation(m, a)
	m.Equal("thread", turns+" "+state.Detail, strings.Repeat("api/file: Same\n", 3)+"api/file: And more done")
}

func TestLinkedProjectsImportTheirCopiesIntoOneThread(t *testing.T) {
	m := apptest.NewMachine(t)
	api, web := m.Open("api"), m.Open("web")
	m.Link(api, web.Root)
	const opening, last = "## api @ 2026-01-31T09:00:00Z\n\nQuestion\n\n", "## api @ 2026-01-31T11:00:00Z\n\nLast\n"
	m.Write("api/.grome/threads/all.md", "**To:** all\n\n"+opening+"## api @ 2026-01-31T10:00:00Z\n\nOnly here\n\n"+last)
	m.Write("web/.grome/threads/all.md", "**To:** all\n\n"+opening+"## web @ 2026-01-31T10:00:01Z\n\nOnly there\n\n"+last)
	m.Has(imported(m, api, "api"), "1 threads, 3 turns", "!\n")
	m.Has(imported(m, web, "web"), "0 threads, 1 turns", "!\n")
	_, turns := conversation(m, api)
	m.Equal("turns", turns, "api/file: Question\napi/file: Only here\napi/file: Last\nweb/file: Only there")

	// grome copies a thread to projects that it is not for.
	m.Write("copies/own.md", "# Thread: own\n\n**To:** api\n\n"+opening)
	m.Has(imported(m, web, "copies"), "1 threads", "!\n")
	m.Has(m.Subjects(api), "!own")
	m.Has(imported(m, api, "copies"), "1 threads", "!\n")
	m.Equal("again", imported(m, web, "copies"), addedNothing)
}

func TestLinkingBetweenTwoImportsDoublesNothing(t *testing.T) {
	m := apptest.NewMachine(t)
	api, web := withSamples(m, "shop-api"), withSamples(m, "shop-web")
	imported(m, web, "shop-web/.grome")
	m.Link(api, web.Root)
	m.Equal("again", imported(m, web, "shop-web/.grome"), addedNothing)
	edit(m, "shop-web/"+sampleThread, "---\n\n**Resolution", "## shop-api @ 2026-12-25T09:00:00Z\n\nLate\n\n---\n\n**Resolution")
	m.Has(imported(m, web, "shop-web/.grome"), "0 threads, 1 turns", "!\n")
}

func TestImportTakesInWhatTheMirrorRefusedInGromesFolder(t *testing.T) {
	m := apptest.NewMachine(t)
	m.Write("shop-api/.rota/config.yaml", "threads: {dir: .grome/threads}")
	a := withSamples(m, "shop-api")
	m.Link(a, m.Open("shop-web").Root)
	m.Has(m.Warned(), "`rota import`")
	m.Has(imported(m, a, "shop-api/.grome"), "0 threads, 1 turns", "!\n")
	m.Equal("turns taken in again", m.Sync(a).Turns, 0)
	state, _ := conversation(m, a)
	m.Equal("thread", fmt.Sprint(state.Turns, state.Status), fmt.Sprint(3, threads.Resolved))
	m.Equal("in the file", strings.Count(m.Read("shop-api/"+sampleThread), "The cart page is next."), 1)
}

func TestAnOldSessionNoteIsNotTodaysHandoff(t *testing.T) {
	m := apptest.NewMachine(t)
	a := m.Open("api")
	m.Write("api/.grome/sessions/2020-01-31-0900-old.md", "# Session: old\r\n")
	m.Write("api/.grome/sessions/history.md", "no note")
	m.Has(imported(m, a, "api"), "1 session notes")
	m.Equal("the note", m.Read("api/.rota/sessions/2020-01-31-0900-old.md"), "# Session: old\n")
	m.Equal("shown", shown(m, a, "s"), "")
}

func TestOneBadFileStopsNoOther(t *testing.T) {
	m := apptest.NewMachine(t)
	a := withSamples(m, "shop-api")
	m.Write("shop-api/.grome/threads/0-prose.md", "Just words")
	m.Write("shop-api/.grome/threads/0-latin.md", "## a @ 2026-01-31T09:00:00Z\n\ncaf\xe9\n")
	m.Write("shop-api/.gro/context/00000000/messages.json", "[\n{\"role\": \"us")
	m.Write("shop-api/.gro/context/00000001/meta.json", "{}")
	m.Write("private.md", "not for import")
	m.Check(os.Symlink(m.Path("private.md"), m.Path("shop-api/.grome/sessions/0-link.md")))
	m.Check(os.Remove(m.Path("shop-api/.groove/keeper/plan.md")))
	got := imported(m, a, "shop-api")
	m.Has(got, "1 threads, 3 turns, 1 session notes, 1 sessions, 4 notes", "0-prose.md: it is no thread", "0-latin.md: line 3 is not valid UTF-8",
		"messages.json: line 2 is not valid JSON", "messages.json: no such file", "0-link.md: it is not a plain file", "#plan: its file, plan.md, is missing")
	m.Equal("failures", strings.Count(got, "\n"), 6)
}

func TestKeeperNotesKeepWhatTheyHadAndReplaceNothing(t *testing.T) {
	m := apptest.NewMachine(t)
	a := withSamples(m, "shop-api")
	edit(m, "shop-api/.groove/keeper/index.json", "{", `{"v1.2": {"size": 3},`)
	m.Write("shop-api/.groove/keeper/v12.md", "old")
	m.Write("shop-api/.rota/keeper/shop/cart.md", "Ours, and only in its file so far.\n")
	threadtest.Must(a.Store.Save(t.Context(), "plan", "gone"))
	m.Check(a.Store.Delete(t.Context(), "plan"))

	got := imported(m, a, "shop-api/.groove")
	m.Has(got, "3 notes", `#v1.2: "v1.2" is not a valid tag`, "#shop/cart has other text here", "#plan was deleted")
	m.Equal("failures", strings.Count(got, "\n"), 3)
	for tag, want := range map[string]string{
		"style":     "manual [docs/style.md] 08:44:02.367 08:44:02.692 Spaces.",
		"notes":     "doc [] 08:44:02.818 08:44:02.818 # notes",
		"shop/cart": "Ours, and only",
	} {
		n := threadtest.Must(a.Notes.Get(t.Context(), tag))
		m.Has(fmt.Sprintf("%s %s %s %s %s", n.Type, n.Links, n.Created.Format("15:04:05.000"), n.Updated.Format("15:04:05.000"), n.Content), want)
	}
	for _, tag := range []string{"v12", "v1-2", "plan"} {
		_, err := a.Notes.Get(t.Context(), tag)
		m.Refused(err, "not found")
	}
	m.Has(m.Read("shop-api/.rota/keeper/shop/cart/tax.md"), "VAT is included.")
}

func transcript(m *apptest.Machine, a *apptest.Project, prefix string) string {
	m.Helper()
	var said []string
	for step, err := range a.Sessions.Steps(m.Context(), threadtest.Must(a.Sessions.Find(m.Context(), prefix)).ID) {
		if m.Check(err); step.Type == "message" {
			said = append(said, step.Text)
		}
	}
	return strings.Join(said, "|")
}

func groSession(texts ...string) string {
	var messages []string
	for i, text := range texts {
		messages = append(messages, fmt.Sprintf(`{"role": %q, "content": %q}`, []string{"user", "assistant"}[i%2], text))
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func TestAGroSessionFollowsItsFileUntilTheyPart(t *testing.T) {
	m := apptest.NewMachine(t)
	a := m.Open("api")
	const file = "api/.gro/context/0a1b2c3d/messages.json"
	key := "ghp_" + strings.Repeat("aB3dE6", 6)
	all := []string{"q1 " + key, "PASS", "q2", "a2", "q3", "a3"}
	for _, n := range []int{1, 3, 6} {
		m.Write(file, groSession(all[:n]...))
		m.Has(imported(m, a, "api"), "1 sessions", "!\n")
		m.Equal("again", imported(m, a, "api"), addedNothing)
		state, _ := conversation(m, a)
		m.Equal("turns", state.Turns, n)
		m.Equal("unanswered", state.Unanswered(), n%2 == 1)
	}
	const whole = "q1 [REDACTED]|PASS|q2|a2|q3|a3"
	m.Equal("transcript", transcript(m, a, "0a1b2c3d"), whole)
	state, turns := conversation(m, a)
	m.Has(turns+state.Subject, "api/gro: q2\napi/assistant: a2", "!/user", "!"+key)

	// An import that was cut off has the thread, but not all of the transcript.
	m.Check(a.Bus.Purge(t.Context(), bus.Session(a.Threads.Project().ID, state.ID), 0))
	m.Has(imported(m, a, "api"), "1 sessions", "!\n")
	m.Equal("transcript", transcript(m, a, "0a1b2c3d"), whole)

	m.Write(file, groSession("a summary", "a3", "q4", "a4"))
	m.Has(imported(m, a, "api"), addedNothing, "0a1b2c3d: session "+state.ID+" has gone another way")
	m.Equal("transcript", transcript(m, a, "0a1b2c3d"), whole)

	m.Check(a.Sessions.Delete(t.Context(), threadtest.Must(a.Sessions.Find(t.Context(), state.ID)), "user"))
	m.Equal("after it was deleted", imported(m, a, "api"), addedNothing)
}

// shown is what an agent sees of the session notes, in a session that begins now.
func shown(m *apptest.Machine, a *apptest.Project, session string) string {
	m.Helper()
	floor := &threads.Floor{}
	floor.Head.State = threads.State{Created: time.Now(), Projects: []threads.Project{a.Threads.Project()}}
	text, err := a.Handoffs.ForTurn(m.Context(), agents.Assignment{Floor: floor, Session: session})
	m.Check(err)
	return text
}
