package app

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/config"
	"github.com/rota-agents/rota/internal/linking/shared"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

func serverWith(route string) string {
	return "package main\n\nimport \"net/http\"\n\nfunc main() { http.HandleFunc(\"GET " + route + "\", nil) }\n"
}

func (m *machine) peersOf(a *App) string {
	m.Helper()
	peers, err := a.Peers(m.Context())
	m.check(err)
	var all []string
	for _, p := range peers {
		all = append(all, p.Name)
	}
	return strings.Join(all, " ")
}

func TestALinkByPathHoldsBothWaysUntilEitherEndsIt(t *testing.T) {
	m := newMachine(t)
	const own = "\ufeff# Rules\r\nBe kind."
	m.write("api/main.go", serverWith("/orders"))
	m.write("web/CLAUDE.md", own)
	api, web := m.open("api"), m.open("web")
	for range 2 {
		m.equal("holds", m.link(api, web.Root), true)
	}
	m.equal("peers", m.peersOf(api)+" "+m.peersOf(web), "web api")
	m.has(m.read("web/.rota/memory/route-map.json"), `"path": "/orders"`, `"source": "api"`, `"line": 5`)
	m.has(m.read("web/CLAUDE.md"), own, "Connected Workspaces", "`api`", ".rota/protocol.md", "!"+m.dir)
	m.has(m.read("web/.rota/protocol.md"), "## web @ ", "--to PROJECTS")
	m.has(m.read("api/AGENTS.md"), "`web`")
	m.equal("web/AGENTS.md", m.read("web/AGENTS.md"), "")
	m.start(api, "totals", "web")

	_, err := web.Unlink(t.Context(), "API")
	m.check(err)
	m.equal("peers", m.peersOf(api)+m.peersOf(web), "")
	m.equal("CLAUDE.md", m.read("web/CLAUDE.md"), own)
	m.has(m.read("web/.rota/memory/route-map.json"), `"routes": []`)
	if _, err := os.Stat(m.path("api/AGENTS.md")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file that the link made is still there: %v", err)
	}
	m.equal("threads", m.subjects(web), "totals")
	_, err = web.Unlink(t.Context(), "api")
	m.refused(err, "not a linked project")
}

func TestALinkByNameNeedsBothSidesInEitherOrder(t *testing.T) {
	for _, order := range []string{"the other is on the bus", "the other comes later"} {
		t.Run(order, func(t *testing.T) {
			m := newMachine(t)
			// Each user trusts only their own folder, so neither can know what the other calls theirs.
			t.Setenv("ROTA_TRUST", "")
			as := func(user, folder, name string) *App {
				t.Setenv("ROTA_HOME", m.path(user))
				m.write(folder+"/.rota/config.yaml", "name: "+name)
				m.write(folder+"/main.go", serverWith("/"+folder))
				m.check(config.Trust("", m.path(folder)))
				return m.open(folder)
			}
			var web *App
			if order == "the other is on the bus" {
				web = as("second", "two", "Shop Web")
				m.sync(web)
			}
			api := as("first", "one", "api")
			m.equal("holds", m.link(api, "shop web"), false)
			status, err := api.Status(t.Context())
			m.check(err)
			m.equal("pending", status.Links[0].Pending, true)
			_, err = api.Recipients(t.Context(), []string{"shop web"})
			m.refused(err, "not a linked project")
			m.has(m.read("one/.rota/memory/route-map.json"), "!/two")

			web = as("second", "two", "Shop Web")
			m.equal("peers before agreeing", m.peersOf(web), "")
			m.equal("holds", m.link(web, "api"), true)
			m.has(m.read("two/.rota/memory/route-map.json"), `"/one"`)
			m.equal("the first user's AGENTS.md, before their sync", m.read("one/AGENTS.md"), "")
			m.check(api.refreshShared(t.Context()))
			m.equal("peers", m.peersOf(api)+" "+m.peersOf(web), "Shop Web api")
			m.has(m.read("one/AGENTS.md")+m.read("one/.rota/memory/route-map.json"), "`Shop Web`", `"/two"`)

			// A newcomer under the same name inherits nothing.
			m.equal("a newcomer's link holds", m.link(as("third", "three", "shop web"), "api"), false)

			_, err = web.Unlink(t.Context(), "api")
			m.check(err)
			m.check(api.refreshShared(t.Context()))
			m.has(m.read("one/AGENTS.md")+m.read("one/.rota/memory/route-map.json"), "!Shop Web", "!/two")
			m.equal("holds again without the other", m.link(web, "api"), false)
		})
	}
}

func TestTwoFoldersWithOneNameAreTwoProjects(t *testing.T) {
	m := newMachine(t)
	m.write("a/lib/main.go", serverWith("/a"))
	m.write("b/lib/main.go", serverWith("/b"))
	api, a, b := m.open("api"), m.open("a/lib"), m.open("b/lib")
	m.link(api, a.Root)
	m.link(api, b.Root)
	idA, idB := a.Threads.Project().ID, b.Threads.Project().ID
	_, err := api.Recipients(t.Context(), []string{"lib"})
	m.refused(err, idA, idB)
	m.start(api, "only-a", idA)
	m.equal("threads", m.subjects(a)+"|"+m.subjects(b), "only-a|")
	m.has(m.read("api/AGENTS.md")+m.read("api/.rota/memory/route-map.json"), "`lib ("+idA+")`", `"source": "lib (`+idB+`)"`)

	_, err = api.Unlink(t.Context(), a.Root)
	m.check(err)
	m.equal("peers", m.peersOf(a)+"|"+m.peersOf(b), "|api")
	m.has(m.read("api/.rota/memory/route-map.json"), `"/b"`, `!"/a"`, `"source": "lib"`)
}

func TestAMovedFolderKeepsItsThreadsAndLinks(t *testing.T) {
	m := newMachine(t)
	api := m.open("api")
	m.link(api, m.open("web").Root)
	m.start(api, "totals", "web")
	m.check(os.Rename(m.path("web"), m.path("storefront")))
	m.equal("synced", strings.Join(m.sync(api).Projects, " "), "api")
	if _, err := os.Stat(m.path("web")); err == nil {
		t.Error("a sync brought the old folder back")
	}
	moved := m.open("storefront")
	m.sync(moved)
	m.equal("threads and peers", m.subjects(moved)+" "+m.peersOf(moved), "totals api")
	m.equal("synced", strings.Join(m.sync(api).Projects, " "), "api storefront")
	m.has(m.read("api/AGENTS.md"), "`storefront`", "!`web`")

	m.check(os.RemoveAll(moved.Root))
	_, err := api.Unlink(t.Context(), moved.Root)
	m.check(err)
}

func TestAWorkTreeBelongsToItsRepository(t *testing.T) {
	m := newMachine(t)
	m.write("api/main.go", serverWith("/released"))
	m.git("init", "-q")
	m.git("add", ".")
	m.git("commit", "-qm", "start")
	m.git("worktree", "add", "-q", "../feature")
	m.write("feature/main.go", serverWith("/draft"))
	api, tree, web := m.open("api"), m.open("feature"), m.open("web")
	m.link(api, web.Root)
	m.equal("project", tree.Threads.Project(), api.Threads.Project())
	_, err := api.Link(t.Context(), tree.Root)
	m.refused(err, "is part of this project")

	m.start(tree, "totals", "web")
	m.sync(tree)
	m.equal("threads", m.subjects(api)+" "+m.subjects(web), "totals totals")
	m.has(m.read("web/.rota/memory/route-map.json"), "/released", "!/draft")
	m.has(m.read("web/.rota/memory/project-manifest.json"), api.Root)
	m.has(m.read("feature/.rota/memory/route-map.json"), "/draft")
	m.equal("feature/AGENTS.md", m.read("feature/AGENTS.md"), "")
}

func TestACopiedFolderIsToldHowToBecomeAProject(t *testing.T) {
	m := newMachine(t)
	api := m.open("api")
	m.sync(api)
	m.check(os.CopyFS(m.path("copy"), os.DirFS(api.Root)))
	_, err := api.Link(t.Context(), m.path("copy"))
	m.refused(err, "is a copy of", m.path("copy/.rota/id"))
	m.sync(m.open("copy"))
	m.has(m.warned(), "is a copy of")
	profile, err := api.registry().Profile(t.Context(), api.Threads.Project().ID)
	m.check(err)
	m.equal("the project's folder", profile.Root, api.Root)

	m.check(os.Remove(m.path("copy/.rota/id")))
	m.equal("holds", m.link(api, m.path("copy")), true)
}

func TestLinkTellsNamesFromPaths(t *testing.T) {
	m := newMachine(t)
	m.write("api/web/index.html", "")
	m.write("api/billing", "")
	api := m.open("api")
	t.Chdir(api.Root)
	for _, name := range []string{"web", "billing"} {
		m.link(m.open(name), "api")
		m.equal(name+" holds", m.link(api, name), true)
	}
	for target, cause := range map[string]string{
		".": "part of this project", "./web": "part of this project", "api": "part of this project", "..": "only a folder above",
		"../nowhere": "does not exist", "no/where": "does not exist", "./billing": "not a folder", " ": "no folder or project",
	} {
		_, err := api.Link(t.Context(), target)
		if m.refused(err, cause); !errors.Is(err, ErrUsage) {
			t.Errorf("%q: %v is no wrong usage", target, err)
		}
	}
	m.equal("the folder above is a project", projects.IsRoot(m.dir), false)
}

func TestAThreadReachesOnlyTheProjectsInTo(t *testing.T) {
	m := newMachine(t)
	api, web, billing, far := m.open("api"), m.open("web"), m.open("billing"), m.open("far")
	m.link(api, web.Root)
	m.link(api, billing.Root)
	m.link(web, far.Root)
	m.start(api, "unaddressed")
	m.start(api, "own", "api")
	forWeb := m.start(api, "for-web", "web")
	m.start(api, "for-all", "all")
	m.write("api/.rota/threads/by-hand.md", "# Thread: by-hand\n\n**To:** billing\n\n## api @ 2026-01-31T09:00:00Z\n\nHello\n")
	m.equal("threads taken in", m.sync(api).Threads, 1)
	m.sync(far)
	for a, want := range map[*App]string{api: "by-hand for-all for-web own unaddressed", web: "for-all for-web", billing: "by-hand for-all", far: ""} {
		m.equal(a.Config.Name, m.subjects(a), want)
		files, _ := filepath.Glob(a.Root + "/.rota/threads/[^_]*.md")
		m.equal(a.Config.Name+"'s files", len(files), len(strings.Fields(want)))
	}
	_, err := billing.FindThread(t.Context(), forWeb.State.ID)
	m.refused(err, "belongs to the project api")
	_, err = api.Recipients(t.Context(), []string{"far"})
	m.refused(err, "not a linked project")
}

func TestSyncFollowsTheSourceAndOtherwiseWritesNothing(t *testing.T) {
	m := newMachine(t)
	m.write("api/main.go", serverWith("/old"))
	m.write("api/.rotaignore", "private/\n")
	m.write("api/private/main.go", serverWith("/private"))
	api, web := m.open("api"), m.open("web")
	m.link(api, web.Root)
	m.write("api/main.go", serverWith("/newer"))
	m.sync(web)
	m.has(m.read("web/.rota/memory/route-map.json"), "/newer", "!/old", "!/private")

	files, _ := filepath.Glob(m.path("web/.rota/memory/*"))
	m.equal("files", len(files), 4)
	before := map[string]fs.FileInfo{}
	for _, file := range append(files, m.path("web/AGENTS.md"), m.path("web/.rota/protocol.md")) {
		before[file], _ = os.Stat(file)
	}
	report, err := api.Sync(t.Context(), SyncOptions{Full: true})
	m.check(err)
	m.equal("shared", report.Shared, shared.Stats{Routes: 1})
	for file, was := range before {
		if now, _ := os.Stat(file); !os.SameFile(was, now) {
			t.Errorf("%s was written again", file)
		}
	}

	api.Grant = "abcdefgh.1"
	m.equal("synced inside a turn", strings.Join(m.sync(api).Projects, " "), "api")
}

func TestABlockThatCameWithACloneStays(t *testing.T) {
	m := newMachine(t)
	m.link(m.open("api"), m.open("web").Root)
	m.write("clone/AGENTS.md", m.read("api/AGENTS.md"))
	m.sync(m.open("clone"))
	m.has(m.read("clone/AGENTS.md"), "`web`")
}

func TestSecretsAreScrubbedBeforeAnythingIsShared(t *testing.T) {
	m := newMachine(t)
	const configured = "plainwordsthatareakey"
	known := "ghp_" + strings.Repeat("aB3dE6", 6)
	t.Setenv("OPENAI_API_KEY", configured)
	m.write("api/main.go", serverWith("/hook/"+configured)+"\ntype Client struct {\n\tToken string `default:\""+known+"\"`\n}\n")
	m.write("api/schema.prisma", "model Key {\n  value String @default(\""+known+"\")\n}\n")
	api, web := m.open("api"), m.open("web")
	m.link(api, web.Root)
	m.write("api/.rota/threads/keys.md", "**To:** web\n\n## api @ 2026-01-31T09:00:00Z\n\nUse "+known+" or "+configured+"\n")
	m.sync(api)
	published, err := shared.Load(t.Context(), web.Conn, api.Threads.Project())
	m.check(err)
	onBus, err := json.Marshal(published)
	m.check(err)
	for _, text := range []string{
		string(onBus), m.read("web/.rota/threads/keys.md"),
		m.read("web/.rota/memory/route-map.json"), m.read("web/.rota/memory/shared-types.json"), m.read("web/.rota/memory/api-schemas.json"),
	} {
		m.has(text, "[REDACTED]", "!"+known, "!"+configured)
	}
}
