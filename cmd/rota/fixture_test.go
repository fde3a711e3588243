package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/hub"
	"github.com/rota-agents/rota/internal/linking/links"
	"github.com/rota-agents/rota/internal/testutil/bustest"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/claims"
	"github.com/rota-agents/rota/internal/workspace/projects"
	"github.com/rota-agents/rota/threads"
)

// testdata/stores/README.md says when to use these.
var (
	makeFixture   = flag.String("make-fixture", "", "write a store of the current format to this folder of testdata/stores")
	updateFixture = flag.Bool("update-fixture-output", false, "rewrite the output that is expected of each stored fixture")
)

const (
	fixtureProject = "fixtureshop2"
	fixtureRoot    = "/projects/shop"
)

func fixtureWorld(t *testing.T, config string) *world {
	w := newWorld(t, map[string]string{".rota/config.yaml": "name: shop\n" + config})
	_, err := projects.ID(w.root)
	w.check(err)
	testenv.WriteFile(t, projects.IDFile(w.root), fixtureProject+"\n")
	return w
}

func (w *world) dial() *bus.Conn {
	conn, err := hub.Home(w.home()).Connect(w.Context(), false)
	w.check(err)
	w.Cleanup(conn.Close)
	return conn
}

var longLine = regexp.MustCompile(`(?m)^` + strings.Repeat(`.{1000}`, 16) + `.+$`)

// everything is what the commands print of the whole project, without changing it.
func (w *world) everything() string {
	var all strings.Builder
	show := func(args ...string) string {
		out := w.start(args...).exits(0)
		fmt.Fprintf(&all, "$ rota %s\n%s\n", strings.Join(args, " "), longLine.ReplaceAllStringFunc(out, func(line string) string {
			return fmt.Sprintf("[%d bytes, sha256 %x]", len(line), sha256.Sum256([]byte(line)))
		}))
		return out
	}
	each := func(list string, do func(id, tag string)) {
		var items []struct{ ID, Tag string }
		w.check(json.Unmarshal([]byte(list), &items))
		for _, item := range items {
			do(item.ID, item.Tag)
		}
	}
	w.rota("verify")
	each(show("thread", "list", "--json"), func(id, _ string) {
		show("thread", "show", id)
		show("thread", "show", id, "--json")
	})
	each(show("sessions", "list", "--json"), func(id, _ string) { show("sessions", "export", id) })
	each(show("keeper", "list", "--json"), func(_, tag string) { show("keeper", "view", tag, "--json") })
	return all.String()
}

// linksAndClaims reads the records, since what commands show of them depends on the folder and the time.
func (w *world) linksAndClaims() string {
	conn := w.dial()
	linked, err := links.Registry{Conn: conn}.Links(w.Context(), fixtureProject)
	w.check(err)
	var claimed claims.List
	_, err = conn.Load(w.Context(), bus.Claims(fixtureProject, fixtureRoot), &claimed)
	w.check(err)
	text, err := json.MarshalIndent([]any{linked, claimed}, "", " ")
	w.check(err)
	return string(text) + "\n"
}

func TestEveryStoredFixtureOpens(t *testing.T) {
	fixtures, _ := filepath.Glob("testdata/stores/format-*")
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	t.Parallel()
	for _, dir := range fixtures {
		dir, _ := filepath.Abs(dir)
		for _, form := range []string{"store.zip", "rota.backup"} {
			t.Run(filepath.Base(dir)+"/"+form, func(t *testing.T) {
				w := fixtureWorld(t, "")
				if form == "rota.backup" {
					w.rota("restore", filepath.Join(dir, form))
				} else {
					store, err := zip.OpenReader(filepath.Join(dir, form))
					w.check(err)
					defer store.Close()
					w.check(os.CopyFS(filepath.Join(w.home(), "store"), store))
				}
				w.compareWithFixture(filepath.Join(dir, "output.txt"))
			})
		}
	}
}

func (w *world) compareWithFixture(golden string) {
	got := w.everything() + w.linksAndClaims()
	if *updateFixture {
		testenv.WriteFile(w.T, golden, got)
	} else if want, _ := os.ReadFile(golden); got != string(want) {
		w.Errorf("the output differs (-want +got):\n%s", cmp.Diff(string(want), got))
	}
	// It can be written to as well, and still knows its keys.
	id := group(`"id":"(\w+)","subject":"Open floor"`, got)
	w.rota("post", id, "--as", "bob", "--id", "once", "Again")
	w.rota("post", id, "--as", "carol", "Later")
	w.mustHave(w.rota("thread", "show", id, "--json"), `"turn_count":4\b`)
	w.rota("verify")
}

const fixtureAgents = `agents:
  coder: {runner: script, command: [sh, -c, 'echo 42 > answer.txt; echo "Done. - [ ] review"']}
  reviewer: {runner: script, command: [echo, 'VERDICT: approve']}
  judge: {runner: script, command: [echo, 'The first answer is the better one.']}
  pointer: {runner: script, command: [echo, 'NEXT: coder']}
`

// fillFixture makes one of everything that is stored, and returns the id of the open thread.
func (w *world) fillFixture() string {
	w.serve(scripted("* call write_file {\"path\":\"notes.txt\",\"content\":\"hello\"}\n* say I wrote it."))
	checked := w.thread(w.rota("run", "--json", "-a", "coder", "-a", "reviewer", "--until", "grep 42 answer.txt", "--verdict", "Round robin"))
	w.rota("thread", "fork", checked.ID, "--at", "2", "--as", "user", "A fork")
	w.rota("run", "-a", "pointer", "-a", "reviewer", "--policy", "panel", "--judge", "judge", "--no-verdict", "Panel")
	w.start("run", "-a", "pointer", "-a", "coder", "--policy", "lead", "--rounds", "1", "Lead").exits(3)
	w.start("run", "-a", "coder", "-a", "pointer", "--policy", "mention", "Mention @pointer").exits(3)
	w.rota("--model", "claude-x", "Write a file")
	w.rota("keeper", "save", "api/auth", "Tokens last an hour. Ünïcödé ✓")
	w.rota("keeper", "append", "api/auth", "They can be renewed.")
	testenv.WriteFile(w.T, filepath.Join(w.root, "docs", "auth.md"), "Tokens\n")
	w.rota("keeper", "link", "api/auth", "docs/auth.md")
	w.rota("keeper", "save", "gone", "Deleted.")
	w.rota("keeper", "delete", "gone")
	open := w.rota("thread", "new", "--as", "alice", "--subject", "Open floor", "Anyone may post.")
	large := w.command("post", open, "--as", "alice", "-")
	large.Stdin = strings.NewReader(strings.Repeat("large ", 50_000))
	large.start().exits(0)

	other := filepath.Join(w.dir, "web")
	w.check(makeRepository(other, w.env))
	w.rota("link", other)
	conn := w.dial()
	registry := links.Registry{Conn: conn}
	profiles, err := registry.Projects(w.Context())
	w.check(err)
	for _, p := range profiles {
		p.Root, p.Home = "/projects/"+p.Name, "/projects/state"
		w.check(registry.Register(w.Context(), p))
	}
	board := claims.Board{Conn: conn, Threads: threads.NewClient(conn, threads.Project{ID: fixtureProject}), Root: fixtureRoot}
	_, err = board.Take(w.Context(), "alice", "", claims.MostLife, "src/cart.go")
	w.check(err)
	return open
}

func TestMakeFixture(t *testing.T) {
	if *makeFixture == "" {
		t.Skip("it runs only with -make-fixture")
	}
	dir, _ := filepath.Abs(filepath.Join("testdata", "stores", *makeFixture))
	w := fixtureWorld(t, fixtureAgents)
	open := w.fillFixture()
	// Going through a backup leaves behind the overwritten records, which name this machine's folders.
	w.rota("backup", filepath.Join(w.dir, "first"))
	w.rota("restore", "--replace", filepath.Join(w.dir, "first"))
	w.rota("post", open, "--as", "bob", "--id", "once", "A post with a key.")
	w.rota("sessions", "delete", group(`"session_id":"(\w+)"`, w.rota("--model", "claude-x", "--output-format", "json", "To be deleted")))
	w.check(os.MkdirAll(dir, 0o755))
	w.rota("backup", "--force", filepath.Join(dir, "rota.backup"))
	testenv.WriteFile(t, filepath.Join(dir, "output.txt"), w.everything()+w.linksAndClaims())
	w.rota("hub", "stop")

	store := os.DirFS(filepath.Join(w.home(), "store"))
	w.check(fs.WalkDir(store, ".", func(name string, _ fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(store, name); bytes.Contains(data, []byte(filepath.Base(filepath.Dir(w.dir)))) {
			return fmt.Errorf("%s holds a path of this machine", name)
		}
		return err
	}))
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	w.check(archive.AddFS(store))
	w.check(archive.Close())
	testenv.WriteFile(t, filepath.Join(dir, "store.zip"), packed.String())
}

func TestABackupMovesTheHubToAClusterByteForByte(t *testing.T) {
	w := fixtureWorld(t, fixtureAgents)
	open := w.fillFixture()
	before, backup := w.everything(), filepath.Join(w.dir, "backup")
	w.rota("backup", backup)
	w.rota("restore", "--replace", backup)
	if diff := cmp.Diff(before, w.everything()); diff != "" {
		t.Errorf("the restored hub differs:\n%s", diff)
	}
	w.rota("hub", "stop")

	cluster := bustest.StartCluster(t)
	w.env = append(w.env, "ROTA_BUS_URL=nats://"+cluster.Addr(), "ROTA_BUS_TOKEN="+bustest.Token)
	// The coordinator is there first, as it is after `docker compose up`.
	coordinator := w.start("hub", "run")
	w.untilShown(&coordinator.err, "leading")
	w.rota("restore", backup)
	if diff := cmp.Diff(before, w.everything()); diff != "" {
		t.Errorf("the cluster differs:\n%s", diff)
	}
	for _, name := range []string{"ROTA_EVENTS", "ROTA_SESSIONS", "ROTA_STATE", "OBJ_ROTA_RECORDS"} {
		stream, err := cluster.JetStream().Stream(w.Context(), name)
		if w.check(err); stream.CachedInfo().Config.Replicas != 3 {
			t.Errorf("%s is not on three nodes", name)
		}
	}
	w.mustHave(w.rota("post", open, "--as", "bob", "--json", "On the cluster"), `"n":3\b`)
	w.mustHave(w.fails(2, "restore", backup), "not empty")
	w.mustHave(w.rota("prune", "--older-than", "0", "--yes"), "Removed 2 threads, 1 session")
	w.rota("verify")
}

func TestThreadsOfTheFirstFormatCanBeResumed(t *testing.T) {
	w := fixtureWorld(t, fixtureAgents)
	backup, err := filepath.Abs("testdata/stores/format-1/rota.backup")
	w.check(err)
	w.rota("restore", backup)
	var stored []view.Thread
	w.check(json.Unmarshal([]byte(w.rota("thread", "list", "--json")), &stored))
	idOf := func(match func(view.Thread) bool) string { return stored[slices.IndexFunc(stored, match)].ID }

	// This one has a check and a voter, and has yet to take a turn.
	fork := idOf(func(thread view.Thread) bool { return thread.Fork != nil })
	testenv.WriteFile(t, filepath.Join(w.root, "answer.txt"), "0\n")
	if thread := w.thread(w.rota("run", "--resume", fork, "--json")); !thread.Verified {
		t.Errorf("the fork is not verified: %+v", thread)
	}

	// This one has worked without a snapshot, so its changes count from the last commit.
	mention := idOf(func(thread view.Thread) bool { return thread.Subject == "Mention @pointer" })
	w.fails(3, "run", "--resume", mention, "@coder again")
	w.mustHave(w.rota("thread", "diff", mention), `\+\+\+ b/answer.txt\n@@ .* @@\n\+42`)
}
