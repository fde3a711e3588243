package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/threads"
)

const (
	sampleThread  = ".grome/threads/2026-12-25-0900-order-totals.md"
	sampleSession = ".gro/context/ed2111a7/"
	addedNothing  = "0 threads, 0 turns, 0 session notes, 0 sessions, 0 notes"
)

// withSamples gives a project what grome 0.8.0, gro 1.3.2 and groove 0.27.216 wrote.
func (m *machine) withSamples(name string) *App {
	m.Helper()
	for _, tool := range []string{"grome", "gro", "groove"} {
		m.check(os.CopyFS(m.path(name+"/."+tool), os.DirFS("testdata/import/"+tool)))
	}
	return m.open(name)
}

// imported returns the counts, and then a line for each failure.
func (m *machine) imported(a *App, path string) string {
	m.Helper()
	r, err := a.Import(m.Context(), m.path(path))
	m.check(err)
	text := fmt.Sprintf("%d threads, %d turns, %d session notes, %d sessions, %d notes", r.Threads, r.Turns, r.SessionNotes, len(r.Sessions), r.Notes)
	for _, f := range r.Failures {
		text += "\n" + filepath.Base(f.Path) + ": " + f.Cause
	}
	return text
}

// conversation is a project's latest thread or session, a line for each turn.
func (m *machine) conversation(a *App) (threads.State, string) {
	m.Helper()
	head := threadtest.Must(a.Threads.ListAll(m.Context()))[0]
	var lines []string
	for _, turn := range threadtest.Must(a.Threads.Turns(m.Context(), head, 0)) {
		first, _, _ := strings.Cut(turn.Text, "\n")
		lines = append(lines, head.State.ProjectName(turn.Author)+"/"+turn.Author.Name+": "+first)
	}
	return head.State, strings.Join(lines, "\n")
}

func (m *machine) edit(name, old, replacement string) {
	m.Helper()
	m.has(m.read(name), old)
	m.write(name, strings.Replace(m.read(name), old, replacement, 1))
}

func TestImportingAgainAddsNothingByAnyPath(t *testing.T) {
	m := newMachine(t)
	a := m.withSamples("shop-api")
	m.equal("first", m.imported(a, "shop-api"), "1 threads, 3 turns, 1 session notes, 1 sessions, 5 notes")
	m.sync(a)
	ends := func() [2]uint64 {
		id := a.importedID("ed2111a7")
		return [2]uint64{threadtest.Must(a.Conn.End(t.Context(), bus.Events())), threadtest.Must(a.Conn.End(t.Context(), bus.Session(a.Threads.Project().ID, id)))}
	}
	before := ends()
	for _, path := range []string{
		"", ".grome", ".grome/threads", ".grome/sessions", sampleThread, ".grome/sessions/2026-12-25-0910-handoff.md", ".rota/threads", ".rota/keeper",
		".gro", ".gro/context", sampleSession, sampleSession + "messages.json", ".groove", ".groove/keeper", ".groove/keeper/index.json",
	} {
		m.equal(path, m.imported(a, "shop-api/"+path), addedNothing)
	}
	m.equal("the ends of the streams", ends(), before)

	other := m.open("other")
	m.equal("in another project", m.imported(other, "shop-api"), "1 threads, 3 turns, 1 session notes, 1 sessions, 5 notes")
	m.write("plain/threads/README.md", "# About the threads package")
	for _, path := range []string{"plain", "missing", "shop-api/.grome/config.json"} {
		if _, err := a.Import(t.Context(), m.path(path)); !errors.Is(err, ErrUsage) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAGromeThreadKeepsItsSpeakersTimesAndResolution(t *testing.T) {
	m := newMachine(t)
	m.write("api/package.json", `{"name": "shop-api"}`)
	a := m.withSamples("api")
	m.edit("api/"+sampleThread, "[codex]", "[User]")
	m.imported(a, "api/.grome")
	state, turns := m.conversation(a)
	m.equal("turns", turns, "api/claude: Totals become integers.\napi/file: The migration is ready.\nshop-web/gemini: The cart page is next.")
	m.equal("standing", string(state.Status)+" "+state.Detail+" "+state.Created.Format(time.RFC3339Nano), "resolved cents everywhere 2026-12-25T08:53:39.277Z")
	m.has(m.read("api/.rota/threads/"+filepath.Base(sampleThread)), "- [x] change the API\n- [ ] change the cart page", "## shop-web @ 2026-12-25T08:53:40.451Z [gemini]")

	_, err := a.Threads.Resume(t.Context(), state.ID, "user", threads.Resumption{Reopen: true})
	m.check(err)
	m.equal("again", m.imported(a, "api/.grome"), addedNothing)
	state, _ = m.conversation(a)
	m.equal("after reopening it here", state.Status, threads.Open)
}

func TestAGromeThreadThatWentOnIsCaughtUp(t *testing.T) {
	m := newMachine(t)
	a := m.open("api")
	const turn = "\n## api @ 2026-01-31T09:00:00Z\n\nSame\n"
	text := "# Thread: T\n\n**To:** api\n" + turn
	for _, step := range []struct{ more, want string }{
		{turn, "1 threads, 2 turns"}, {turn, "0 threads, 1 turns"}, {"\nAnd more\n", "0 threads, 1 turns"}, {"\n---\n\n**Resolution:** done\n", addedNothing},
	} {
		text += step.more
		m.write("old/t.md", text)
		m.has(m.imported(a, "old"), step.want, "!\n")
		m.equal("again", m.imported(a, "old"), addedNothing)
	}
	state, turns := m.conversation(a)
	m.equal("thread", turns+" "+state.Detail, strings.Repeat("api/file: Same\n", 3)+"api/file: And more done")
}

func TestLinkedProjectsImportTheirCopiesIntoOneThread(t *testing.T) {
	m := newMachine(t)
	api, web := m.open("api"), m.open("web")
	m.link(api, web.Root)
	const opening, last = "## api @ 2026-01-31T09:00:00Z\n\nQuestion\n\n", "## api @ 2026-01-31T11:00:00Z\n\nLast\n"
	m.write("api/.grome/threads/all.md", "**To:** all\n\n"+opening+"## api @ 2026-01-31T10:00:00Z\n\nOnly here\n\n"+last)
	m.write("web/.grome/threads/all.md", "**To:** all\n\n"+opening+"## web @ 2026-01-31T10:00:01Z\n\nOnly there\n\n"+last)
	m.has(m.imported(api, "api"), "1 threads, 3 turns", "!\n")
	m.has(m.imported(web, "web"), "0 threads, 1 turns", "!\n")
	_, turns := m.conversation(api)
	m.equal("turns", turns, "api/file: Question\napi/file: Only here\napi/file: Last\nweb/file: Only there")

	// grome copies a thread to projects that it is not for.
	m.write("copies/own.md", "# Thread: own\n\n**To:** api\n\n"+opening)
	m.has(m.imported(web, "copies"), "1 threads", "!\n")
	m.has(m.subjects(api), "!own")
	m.has(m.imported(api, "copies"), "1 threads", "!\n")
	m.equal("again", m.imported(web, "copies"), addedNothing)
}

func TestLinkingBetweenTwoImportsDoublesNothing(t *testing.T) {
	m := newMachine(t)
	api, web := m.withSamples("shop-api"), m.withSamples("shop-web")
	m.imported(web, "shop-web/.grome")
	m.link(api, web.Root)
	m.equal("again", m.imported(web, "shop-web/.grome"), addedNothing)
	m.edit("shop-web/"+sampleThread, "---\n\n**Resolution", "## shop-api @ 2026-12-25T09:00:00Z\n\nLate\n\n---\n\n**Resolution")
	m.has(m.imported(web, "shop-web/.grome"), "0 threads, 1 turns", "!\n")
}

func TestImportTakesInWhatTheMirrorRefusedInGromesFolder(t *testing.T) {
	m := newMachine(t)
	m.write("shop-api/.rota/config.yaml", "threads: {dir: .grome/threads}")
	a := m.withSamples("shop-api")
	m.link(a, m.open("shop-web").Root)
	m.has(m.warned(), "`rota import`")
	m.has(m.imported(a, "shop-api/.grome"), "0 threads, 1 turns", "!\n")
	m.equal("turns taken in again", m.sync(a).Turns, 0)
	state, _ := m.conversation(a)
	m.equal("thread", fmt.Sprint(state.Turns, state.Status), fmt.Sprint(3, threads.Resolved))
	m.equal("in the file", strings.Count(m.read("shop-api/"+sampleThread), "The cart page is next."), 1)
}

func TestAnOldSessionNoteIsNotTodaysHandoff(t *testing.T) {
	m := newMachine(t)
	a := m.open("api")
	m.write("api/.grome/sessions/2020-01-31-0900-old.md", "# Session: old\r\n")
	m.write("api/.grome/sessions/history.md", "no note")
	m.has(m.imported(a, "api"), "1 session notes")
	m.equal("the note", m.read("api/.rota/sessions/2020-01-31-0900-old.md"), "# Session: old\n")
	m.equal("shown", m.shown(a, "s"), "")
}

func TestOneBadFileStopsNoOther(t *testing.T) {
	m := newMachine(t)
	a := m.withSamples("shop-api")
	m.write("shop-api/.grome/threads/0-prose.md", "Just words")
	m.write("shop-api/.grome/threads/0-latin.md", "## a @ 2026-01-31T09:00:00Z\n\ncaf\xe9\n")
	m.write("shop-api/.gro/context/00000000/messages.json", "[\n{\"role\": \"us")
	m.write("shop-api/.gro/context/00000001/meta.json", "{}")
	m.write("private.md", "not for import")
	m.check(os.Symlink(m.path("private.md"), m.path("shop-api/.grome/sessions/0-link.md")))
	m.check(os.Remove(m.path("shop-api/.groove/keeper/plan.md")))
	got := m.imported(a, "shop-api")
	m.has(got, "1 threads, 3 turns, 1 session notes, 1 sessions, 4 notes", "0-prose.md: it is no thread", "0-latin.md: line 3 is not valid UTF-8",
		"messages.json: line 2 is not valid JSON", "messages.json: no such file", "0-link.md: it is not a plain file", "#plan: its file, plan.md, is missing")
	m.equal("failures", strings.Count(got, "\n"), 6)
}

func TestKeeperNotesKeepWhatTheyHadAndReplaceNothing(t *testing.T) {
	m := newMachine(t)
	a := m.withSamples("shop-api")
	m.edit("shop-api/.groove/keeper/index.json", "{", `{"v1.2": {"size": 3},`)
	m.write("shop-api/.groove/keeper/v12.md", "old")
	m.write("shop-api/.rota/keeper/shop/cart.md", "Ours, and only in its file so far.\n")
	threadtest.Must(a.Notes.Save(t.Context(), "plan", "gone"))
	m.check(a.Notes.Delete(t.Context(), "plan"))

	got := m.imported(a, "shop-api/.groove")
	m.has(got, "3 notes", `#v1.2: "v1.2" is not a valid tag`, "#shop/cart has other text here", "#plan was deleted")
	m.equal("failures", strings.Count(got, "\n"), 3)
	for tag, want := range map[string]string{
		"style":     "manual [docs/style.md] 08:44:02.367 08:44:02.692 Spaces.",
		"notes":     "doc [] 08:44:02.818 08:44:02.818 # notes",
		"shop/cart": "Ours, and only",
	} {
		n := threadtest.Must(a.Notes.Get(t.Context(), tag))
		m.has(fmt.Sprintf("%s %s %s %s %s", n.Type, n.Links, n.Created.Format("15:04:05.000"), n.Updated.Format("15:04:05.000"), n.Content), want)
	}
	for _, tag := range []string{"v12", "v1-2", "plan"} {
		_, err := a.Notes.Get(t.Context(), tag)
		m.refused(err, "not found")
	}
	m.has(m.read("shop-api/.rota/keeper/shop/cart/tax.md"), "VAT is included.")
}

func (m *machine) transcript(a *App, prefix string) string {
	m.Helper()
	var said []string
	for step, err := range a.Sessions().Steps(m.Context(), threadtest.Must(a.Sessions().Find(m.Context(), prefix)).ID) {
		if m.check(err); step.Message != nil {
			said = append(said, step.Message.Text)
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
	m := newMachine(t)
	a := m.open("api")
	const file = "api/.gro/context/0a1b2c3d/messages.json"
	key := "ghp_" + strings.Repeat("aB3dE6", 6)
	all := []string{"q1 " + key, "PASS", "q2", "a2", "q3", "a3"}
	for _, n := range []int{1, 3, 6} {
		m.write(file, groSession(all[:n]...))
		m.has(m.imported(a, "api"), "1 sessions", "!\n")
		m.equal("again", m.imported(a, "api"), addedNothing)
		state, _ := m.conversation(a)
		m.equal("turns", state.Turns, n)
		m.equal("unanswered", state.Unanswered(), n%2 == 1)
	}
	const whole = "q1 [REDACTED]|PASS|q2|a2|q3|a3"
	m.equal("transcript", m.transcript(a, "0a1b2c3d"), whole)
	state, turns := m.conversation(a)
	m.has(turns+state.Subject, "api/gro: q2\napi/assistant: a2", "!/user", "!"+key)

	// An import that was cut off has the thread, but not all of the transcript.
	m.check(a.Conn.Purge(t.Context(), bus.Session(a.Threads.Project().ID, state.ID), 0))
	m.has(m.imported(a, "api"), "1 sessions", "!\n")
	m.equal("transcript", m.transcript(a, "0a1b2c3d"), whole)

	m.write(file, groSession("a summary", "a3", "q4", "a4"))
	m.has(m.imported(a, "api"), addedNothing, "0a1b2c3d: session "+state.ID+" has gone another way")
	m.equal("transcript", m.transcript(a, "0a1b2c3d"), whole)

	m.check(a.DeleteSession(t.Context(), threadtest.Must(a.Sessions().Find(t.Context(), state.ID)), "user"))
	m.equal("after it was deleted", m.imported(a, "api"), addedNothing)
}
