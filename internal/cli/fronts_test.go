package cli

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mvdan.cc/sh/v3/shell"

	"github.com/rota-agents/rota/internal/mcpserver"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/web"
)

// A scene is a project with one thread and one note. The thread's file ends in a turn that was written by hand,
// and that nothing has taken in yet.
type scene struct {
	*apptest.Machine
	project      *apptest.Project
	thread, file string
	// plan is set by [scene.withPlan].
	plan runningPlan
}

const (
	byHand  = "Written by hand."
	someKey = "ghp_aB3dE6aB3dE6aB3dE6aB3dE6aB3dE6aB3dE6"
)

func newScene(t *testing.T) scene {
	m := apptest.NewMachine(t)
	s := scene{Machine: m, project: m.Open("shop")}
	started := m.Start(s.project, "totals")
	s.thread = started.State.ID
	threadtest.Must(s.project.Store.Save(t.Context(), "style", "Use tabs."))
	m.Sync(s.project)
	s.file = s.project.Mirror.ThreadPath(&started.State)
	m.Write("shop/"+s.file, m.Read("shop/"+s.file)+"\n## shop @ 2026-03-01T09:00:00Z [bob]\n\n"+byHand+"\n")
	t.Chdir(s.project.Root)
	return s
}

func (s scene) fill(text string) string {
	return strings.NewReplacer("$THREAD", s.thread, "$FILE", s.file, "$KEY", someKey, "$PLAN", planID, "$TASKTHREAD", s.plan.task.State.ID).Replace(text)
}

// Each front takes a request in its own syntax, and returns its answer and whether that is a refusal.
func (s scene) viaCommandLine(request string) (answer string, refused bool) {
	got := rota(s.T, s.project.Root, threadtest.Must(shell.Fields(request, nil))...)
	return got.stdout + got.stderr, got.code != 0
}

func (s scene) viaHTTP(request string) (answer string, refused bool) {
	server := threadtest.Must(web.Listen(web.Options{
		Notes:   s.project.Notes,
		Project: &web.Project{App: s.project.App, Connection: s.project.Connection, Console: ops.Console{Threads: s.project.Threads}},
	}))
	ctx, stop := context.WithCancel(s.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx) })
	defer serving.Wait()
	defer stop()

	address, token, _ := strings.Cut(server.URL(), "/?token=")
	parts := append(strings.SplitN(request, " ", 3), "")
	sent := threadtest.Must(http.NewRequestWithContext(ctx, parts[0], address+parts[1], strings.NewReader(parts[2])))
	sent.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(sent)
	s.Check(err)
	defer reply.Body.Close()
	return string(threadtest.Must(io.ReadAll(reply.Body))), reply.StatusCode >= http.StatusBadRequest
}

func (s scene) viaMCP(request string) (answer string, refused bool) {
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = s.project.MCPServer().Serve(s.Context(), mcpserver.Options{Name: "alice", In: far, Out: far})
	})
	defer serving.Wait()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session := threadtest.Must(client.Connect(s.Context(), &mcp.IOTransport{Reader: near, Writer: near}, nil))
	defer session.Close()

	tool, arguments, _ := strings.Cut(request, " ")
	result := threadtest.Must(session.CallTool(s.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

// stored describes what is on the bus: each thread's status and turns, the latest thread first, and then the notes and any plan.
func (s scene) stored() string {
	var lines []string
	for _, head := range threadtest.Must(s.project.Threads.List(s.Context())) {
		if head.State.Task != nil {
			continue
		}
		line := string(head.State.Status)
		for _, turn := range threadtest.Must(s.project.Threads.Turns(s.Context(), head, 0)) {
			line += " | " + turn.Text
			s.Has(s.Read("shop/"+s.project.Mirror.ThreadPath(&head.State)), turn.Text)
		}
		lines = append(lines, line)
	}
	for _, note := range threadtest.Must(s.project.Notes.List(s.Context())) {
		lines = append(lines, "#"+note.Tag+" "+note.Content)
		s.Has(s.Read("shop/.rota/keeper/"+note.Tag+".md"), note.Content)
	}
	if s.plan.holder != nil {
		plan := threadtest.Must(s.project.Plans.Show(s.Context(), planID))
		line := "plan " + string(plan.Status)
		for _, task := range plan.Tasks {
			line += " | " + task.Title + " " + string(task.Status)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

const (
	untouched = "open | About totals"
	takenIn   = untouched + " | " + byHand
	oneNote   = "\n#style Use tabs."
	// beforePlan is the scene up to its plan's status, and planAsIs all of it.
	beforePlan = untouched + oneNote + "\nplan "
	planAsIs   = beforePlan + "running | Model running | Mail waiting | Fax skipped"
)

// operations has each request in the syntax of every front that offers it.
var operations = []struct {
	name           string
	cli, http, mcp string
	// wantSaid is in every front's answer, and wantStored is the scene afterwards.
	wantSaid, wantStored string
	wantRefusal          bool
	// withPlan adds a running plan to the scene.
	withPlan bool
}{
	{
		name: "list threads",
		cli:  "thread list", http: "GET /api/threads", mcp: "thread_list {}",
		wantSaid: "totals", wantStored: untouched + oneNote,
	},
	{
		name: "search the sessions",
		cli:  "sessions search nowhere --json", http: "GET /api/sessions?q=nowhere",
		wantSaid: "[]", wantStored: untouched + oneNote,
	},
	{
		name: "merge the branch of a plan that is running",
		http: "POST /api/plans/$PLAN/merge", withPlan: true,
		wantSaid: "is still running", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "try now",
		cli:  "thread resume $THREAD", http: "POST /api/threads/$THREAD/try {}",
		wantSaid: "open", wantStored: takenIn + oneNote,
	},
	{
		name: "report",
		cli:  "report --since 1w --json", http: "GET /api/report?since=1w",
		wantSaid: `"subject":"totals"`, wantStored: untouched + oneNote,
	},
	{
		name: "report on a plan",
		cli:  "report $PLAN --json", http: "GET /api/report?of=$PLAN", withPlan: true,
		wantSaid: `"title":"Model"`, wantStored: planAsIs,
	},
	{
		name: "report on no period",
		cli:  "report --since soon", http: "GET /api/report?since=soon",
		wantSaid: "such as 12h, 2d or 1w", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name:     "comment on a line",
		http:     `POST /api/threads/$THREAD/comments {"path": "cart.go", "side": "new", "line": 3, "text": "Why?"}`,
		wantSaid: "Your comment is sent.", wantStored: takenIn + " | My comment on `cart.go`, line 3 of the new version:\n\nWhy?" + oneNote,
	},
	{
		name:     "read a thread's changes",
		http:     "GET /api/threads/$THREAD/changes",
		wantSaid: `"file_count":0`, wantStored: takenIn + oneNote,
	},
	{
		name: "read a thread",
		cli:  "thread show $THREAD", http: "GET /api/threads/$THREAD", mcp: `thread_read {"thread": "$THREAD"}`,
		wantSaid: byHand, wantStored: takenIn + oneNote,
	},
	{
		name: "name a thread by its file",
		cli:  "thread show $FILE", mcp: `thread_read {"thread": "$FILE"}`,
		wantSaid: byHand, wantStored: takenIn + oneNote,
	},
	{
		name: "post",
		cli:  "post $THREAD Cents.", http: `POST /api/threads/$THREAD/post {"text": "Cents."}`, mcp: `thread_post {"thread": "$THREAD", "text": "Cents."}`,
		wantStored: takenIn + " | Cents." + oneNote,
	},
	{
		name: "post a key",
		cli:  "post $THREAD $KEY", http: `POST /api/threads/$THREAD/post {"text": "$KEY"}`, mcp: `thread_post {"thread": "$THREAD", "text": "$KEY"}`,
		wantSaid: "replaced with [REDACTED]", wantStored: takenIn + " | [REDACTED]" + oneNote,
	},
	{
		name: "post to no thread",
		cli:  "post zzzz Cents.", http: `POST /api/threads/zzzz/post {"text": "Cents."}`, mcp: `thread_post {"thread": "zzzz", "text": "Cents."}`,
		wantSaid: "zzzz", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "start a thread",
		cli:  "thread new Refunds?", http: `POST /api/threads {"text": "Refunds?"}`, mcp: `thread_new {"subject": "", "text": "Refunds?"}`,
		wantStored: "open | Refunds?\n" + untouched + oneNote,
	},
	{
		name: "start a thread with a Keeper command",
		cli:  "thread new --as user 'Cents. [save] #money'", http: `POST /api/threads {"text": "Cents. [save] #money"}`,
		wantSaid: "Saved to #money.", wantStored: "open | Cents.\n" + untouched + "\n#money Cents." + oneNote,
	},
	{
		name: "prose changes no note",
		cli:  "post $THREAD --as user 'do not save #style yet'", http: `POST /api/threads/$THREAD/post {"text": "do not save #style yet"}`,
		wantSaid: "#style is not changed", wantStored: takenIn + " | do not save #style yet" + oneNote,
	},
	{
		name: "a fork's prose changes no note",
		cli:  "thread fork $THREAD --at 1 --as user 'Spaces. save #style'", http: `POST /api/threads/$THREAD/fork {"at": 1, "text": "Spaces. save #style"}`,
		wantSaid: "would replace that note", wantStored: untouched + " | Spaces. save #style\n" + takenIn + oneNote,
	},
	{
		name: "an agent gives Keeper no command",
		cli:  "post $THREAD --as alice '[save] #style Spaces.'", mcp: `thread_post {"thread": "$THREAD", "text": "[save] #style Spaces."}`,
		wantStored: takenIn + " | [save] #style Spaces." + oneNote,
	},
	{
		name: "a thread that is refused changes no note",
		cli:  "thread new --as user --rounds 2 'Spaces. [save] #style'", http: `POST /api/threads {"text": "Spaces. [save] #style", "rounds": 2}`,
		wantSaid: "needs agents", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "a Keeper command alone starts no thread", cli: "thread new --as user '[delete] #style'",
		wantSaid: "starts no thread", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "fork",
		cli:  "thread fork $THREAD --at 1", http: `POST /api/threads/$THREAD/fork {"at": 1}`,
		wantStored: untouched + "\n" + takenIn + oneNote,
	},
	{
		name: "pause",
		cli:  "thread pause $THREAD --as user", http: "POST /api/threads/$THREAD/pause",
		wantSaid: "paused", wantStored: "paused | About totals | " + byHand + oneNote,
	},
	{
		name: "stop",
		cli:  "thread stop $THREAD --as user", http: "POST /api/threads/$THREAD/stop",
		wantSaid: "stopped", wantStored: "stopped | About totals | " + byHand + oneNote,
	},
	{
		name: "resolve",
		cli:  "thread resolve $THREAD", http: "POST /api/threads/$THREAD/resolve", mcp: `thread_resolve {"thread": "$THREAD"}`,
		wantSaid: "resolved", wantStored: "resolved | About totals | " + byHand + oneNote,
	},
	{
		name: "merge what was not isolated",
		cli:  "thread merge $THREAD", http: "POST /api/threads/$THREAD/merge",
		wantSaid: "not isolated", wantStored: takenIn + oneNote, wantRefusal: true,
	},
	{
		name: "discard what was not isolated",
		cli:  "thread discard $THREAD", http: "POST /api/threads/$THREAD/discard",
		wantSaid: "not isolated", wantStored: takenIn + oneNote, wantRefusal: true,
	},
	{
		name: "read notes",
		cli:  "keeper read style", http: `POST /api/keeper/pull {"tags": ["style"]}`, mcp: `keeper_read {"tags": ["style"]}`,
		wantSaid: "Use tabs.", wantStored: untouched + oneNote,
	},
	{
		name: "search notes",
		cli:  "keeper search tabs", http: "GET /api/keeper/search?q=tabs", mcp: `keeper_search {"query": "tabs"}`,
		wantSaid: "style", wantStored: untouched + oneNote,
	},
	{
		name: "save a note",
		cli:  "keeper save money Cents.", http: `POST /api/keeper {"tag": "money", "content": "Cents."}`,
		wantSaid: "money", wantStored: untouched + "\n#money Cents." + oneNote,
	},
	{
		name: "move a note",
		cli:  "keeper move style format", http: `POST /api/keeper/move {"oldTag": "style", "newTag": "format"}`,
		wantSaid: "format", wantStored: untouched + "\n#format Use tabs.",
	},
	{
		name: "show a note's history",
		cli:  "keeper log style", http: "GET /api/history/style",
		wantSaid: "Use tabs.", wantStored: untouched + oneNote,
	},
	{
		name: "restore a note that has had one text",
		cli:  "keeper restore style", http: `POST /api/keeper/restore {"tag": "style"}`,
		wantSaid: "no other text", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "undo a change that another has followed",
		cli:  "keeper undo style 9999", http: `POST /api/notes/undo {"tag": "style", "revision": 9999}`,
		wantSaid: "nothing was undone", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "list deleted notes",
		cli:  "keeper list --deleted --json", http: "GET /api/notes/deleted",
		wantSaid: "[]", wantStored: untouched + oneNote,
	},
	{
		name: "link to a file that is not there",
		cli:  "keeper link style gone.md", http: `POST /api/notes/link {"tag": "style", "document": "gone.md"}`,
		wantSaid: "there is no file", wantStored: untouched + oneNote, wantRefusal: true,
	},
	{
		name: "delete a note",
		cli:  "keeper delete style", http: "DELETE /api/keeper/style",
		wantStored: untouched,
	},
	{
		name: "list plans", withPlan: true,
		cli: "plan list", http: `GET /api/plans`,
		wantSaid: "Refunds", wantStored: planAsIs,
	},
	{
		name: "show a plan", withPlan: true,
		cli: "plan show $PLAN", http: `GET /api/plans/$PLAN`,
		wantSaid: "Mail", wantStored: planAsIs,
	},
	{
		name: "show no plan", withPlan: true,
		cli: "plan show zzzz", http: `GET /api/plans/zzzz`,
		wantSaid: "zzzz", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "show a task", withPlan: true,
		cli: "task show t2", http: `GET /api/plans/$PLAN/tasks/t2`,
		wantSaid: "By post.", wantStored: planAsIs,
	},
	{
		name: "add a task", withPlan: true,
		cli: "task add --id docs --needs T2 'Docs $KEY'", http: `POST /api/plans/$PLAN/tasks {"id": "docs", "needs": ["T2"], "text": "Docs $KEY"}`,
		wantSaid: "docs", wantStored: planAsIs + " | Docs [REDACTED] waiting",
	},
	{
		name: "add a task with an unknown need", withPlan: true,
		cli: "task add --needs T9 Docs", http: `POST /api/plans/$PLAN/tasks {"needs": ["T9"], "text": "Docs"}`,
		wantSaid: "T9", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "retry a task", withPlan: true,
		cli: "task retry T3 Please", http: `POST /api/plans/$PLAN/tasks/T3/retry {"text": "Please"}`,
		wantSaid: "waiting", wantStored: beforePlan + "running | Model running | Mail waiting | Fax waiting",
	},
	{
		name: "retry a running task", withPlan: true,
		cli: "task retry T1", http: `POST /api/plans/$PLAN/tasks/T1/retry`,
		wantSaid: "nothing to retry", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "skip a task", withPlan: true,
		cli: "task skip T2", http: `POST /api/plans/$PLAN/tasks/T2/skip`,
		wantSaid: "skipped", wantStored: beforePlan + "running | Model running | Mail skipped | Fax skipped",
	},
	{
		name: "pause a plan", withPlan: true,
		cli: "plan pause", http: `POST /api/plans/$PLAN/pause`,
		wantSaid: "paused", wantStored: beforePlan + "paused | Model waiting | Mail waiting | Fax skipped",
	},
	{
		name: "stop a plan", withPlan: true,
		cli: "plan stop $PLAN", http: `POST /api/plans/$PLAN/stop`,
		wantSaid: "stopped", wantStored: beforePlan + "stopped | Model waiting | Mail waiting | Fax skipped",
	},
	{
		name: "take a plan for a thread", withPlan: true,
		cli: "thread resolve $PLAN", http: `POST /api/threads/$PLAN/resolve`,
		wantSaid: "is a plan, not a thread", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "resolve a task's thread", withPlan: true,
		cli: "thread resolve $TASKTHREAD --as user", http: `POST /api/threads/$TASKTHREAD/resolve`,
		wantSaid: "takes it out of the plan", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "pause a task's thread", withPlan: true,
		cli: "thread pause $TASKTHREAD --as user", http: `POST /api/threads/$TASKTHREAD/pause`,
		wantSaid: "cannot be paused by itself", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "merge a task's thread", withPlan: true,
		cli: "thread merge $TASKTHREAD --force", http: `POST /api/threads/$TASKTHREAD/merge {"force": true}`,
		wantSaid: "only through the plan's branch", wantStored: planAsIs, wantRefusal: true,
	},
	{
		name: "discard a running task's work", withPlan: true,
		cli: "thread discard $TASKTHREAD", http: `POST /api/threads/$TASKTHREAD/discard`,
		wantSaid: "may still land", wantStored: planAsIs, wantRefusal: true,
	},
}

func TestEveryFrontHasTheSameOperations(t *testing.T) {
	for _, op := range operations {
		for _, front := range []struct {
			name, request string
			send          func(scene, string) (string, bool)
		}{
			{"command line", op.cli, scene.viaCommandLine},
			{"HTTP", op.http, scene.viaHTTP},
			{"MCP", op.mcp, scene.viaMCP},
		} {
			if front.request == "" {
				continue
			}
			t.Run(op.name+"/"+front.name, func(t *testing.T) {
				s := newScene(t)
				if op.withPlan {
					s = s.withPlan()
				}
				answer, refused := front.send(s, s.fill(front.request))
				if refused != op.wantRefusal || !strings.Contains(answer, op.wantSaid) {
					t.Errorf("refused is %t, and the answer should hold %q: %s", refused, op.wantSaid, answer)
				}
				s.Equal("stored", s.stored(), op.wantStored)
			})
		}
	}
}

func TestReadingStoresNothing(t *testing.T) {
	s := newScene(t)
	s.Sync(s.project)
	// A project that is not registered yet would show a reader that registers it.
	fresh := s.Open("fresh")
	count := func() int {
		records, _, err := s.project.Bus.Verify(s.Context())
		s.Check(err)
		return records
	}
	before := count()
	for _, command := range []string{"status", "report", "thread list", "plan list", "sessions", "approvals", "claim", "keeper list", "keeper log", "prune --dry-run"} {
		for _, root := range []string{s.project.Root, fresh.Root} {
			if got := rota(t, root, strings.Fields(command)...); got.code != 0 || count() != before {
				t.Fatalf("rota %s in %s: %d records became %d: %+v", command, root, before, count(), got)
			}
		}
	}
}
