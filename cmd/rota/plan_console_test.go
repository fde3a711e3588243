package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

// consoleAgent makes a file for its task, unless that is T2 and has no note yet. It never finishes T9.
const consoleAgent = `agents:
  coder:
    runner: script
    command: [sh, -c, '[ $ROTA_TASK != T9 ] || sleep 600; if grep -q "Try harder" || [ $ROTA_TASK != T2 ]; then echo made >$ROTA_TASK.txt; echo DONE; else echo No luck; fi']
`

// A consoleClient talks to the console of a process.
type consoleClient struct {
	*world
	origin, token string
}

func (w *world) consoleOf(printed *output) consoleClient {
	w.untilShown(printed, "/?token=")
	origin, token, _ := strings.Cut(group(`(http://127\S+)`, printed.String()), "/?token=")
	return consoleClient{world: w, origin: origin, token: token}
}

// ask wants this status, and these words in the reply.
func (c consoleClient) ask(route, body string, status int, words string) string {
	c.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.Context(), method, c.origin+path, strings.NewReader(body))
	c.check(err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := http.DefaultClient.Do(request)
	c.check(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	c.check(err)
	if response.StatusCode != status || !strings.Contains(string(reply), words) {
		c.Fatalf("%s %s: got %d %s, want %d with %q", route, body, response.StatusCode, reply, status, words)
	}
	return string(reply)
}

func (c consoleClient) preview(body string) (preview view.Preview) {
	c.Helper()
	c.check(json.Unmarshal([]byte(c.ask("POST /api/plans/preview", body, 200, "")), &preview))
	return preview
}

func (c consoleClient) untilPlanIs(id string, status view.PlanStatus) (plan view.Plan) {
	c.Helper()
	c.until("the plan to be "+string(status), func() bool {
		plan = view.Plan{}
		c.check(json.Unmarshal([]byte(c.ask("GET /api/plans/"+id, "", 200, "")), &plan))
		return plan.Status == status && (plan.Run == nil || plan.Run.PID == 0)
	})
	return plan
}

func planWorld(t *testing.T, files map[string]string) *world {
	files[".rota/config.yaml"] = consoleAgent
	w := newWorld(t, files)
	w.env = append(w.env, "GIT_AUTHOR_NAME=User", "GIT_AUTHOR_EMAIL=user@example.invalid", "GIT_COMMITTER_NAME=User", "GIT_COMMITTER_EMAIL=user@example.invalid")
	return w
}

func TestAConsoleReadsPlansOnlyFromFilesThatAgentsMaySee(t *testing.T) {
	const private = "- [ ] T1 Private words\n"
	w := planWorld(t, map[string]string{
		"BACKLOG.md": "- [x] T1 Old\n- [-] T2 [P] Change `a/b.go`\n- [ ] T3 [P] Test `a/b.go`\n- [ ] T4 Last\n", "README.md": "No tasks.\n",
		"broken.txt": "- [ ] T1 One\n- [ ] T1 Two\n", ".gitignore": "TODO.md\n", "TODO.md": private, ".rotaignore": "PLAN.md\n", "PLAN.md": private,
		"backlog/tasks/task-1.md": "---\nid: task-1\ntitle: Seen\nstatus: To Do\n---\n", "spec/spec.md": "",
	})
	outside := filepath.Join(w.dir, "outside.md")
	testenv.WriteFile(t, outside, private)
	for _, link := range []string{"link.md", "spec/tasks.md", "backlog/tasks/task-2.md"} {
		w.check(os.Symlink(outside, filepath.Join(w.root, link)))
	}
	w.check(syscall.Mkfifo(filepath.Join(w.root, "pipe.md"), 0o600))
	up := w.start("up")
	c := w.consoleOf(&up.out)

	c.ask("GET /api/plans/sources", "", 200, `{"sources":["BACKLOG.md"]}`)
	for _, path := range []string{outside, "../outside.md", "link.md", "TODO.md", "PLAN.md", "spec", "backlog/tasks", "backlog/tasks/task-1.md", "pipe.md", "none.md"} {
		if reply := c.ask("POST /api/plans/preview", `{"agents": ["coder"], "path": "`+path+`"}`, 400, ""); strings.Contains(reply, "Private") {
			t.Errorf("%s is read: %s", path, reply)
		}
	}
	for body, words := range map[string]string{
		`"path": "broken.txt"`:                      `"broken.txt:2: the id T1 is used twice`,
		`"text": "- [ ] T1 One\n- [ ] T1 Two"`:      `"line 2: the id T1 is used twice, first at line 1`,
		`"path": "BACKLOG.md", "text": "- [ ] One"`: "either",
		`"path": "BACKLOG.md", "parallel": 0`:       "between 1 and 64",
		`"path": "BACKLOG.md", "judge": "claude"`:   "not served here",
		`"path": "BACKLOG.md", "into": "a..b"`:      "git allows",
	} {
		c.ask("POST /api/plans/preview", `{"agents": ["coder"], `+body+`}`, 400, words)
	}

	const backlog = `{"agents": ["coder"], "path": "BACKLOG.md"`
	preview := c.preview(backlog + "}")
	if !slices.EqualFunc(preview.Steps, [][]string{{"T2", "T3"}, {"T4"}}, slices.Equal) || preview.Tasks[2].SharesFileWith != "T2" || !strings.Contains(preview.Warnings[0], "T2 (line 2)") {
		t.Errorf("the preview is %+v", preview)
	}
	previewed := `, "previewed": "` + preview.Digest + `"}`
	c.ask("POST /api/plans", backlog+`, "rounds": 9`+previewed, 409, "changed since its preview")
	testenv.WriteFile(t, filepath.Join(w.root, "BACKLOG.md"), "- [ ] T1 Something else\n")
	c.ask("POST /api/plans", backlog+previewed, 409, "changed since its preview")
	testenv.WriteFile(t, filepath.Join(w.root, ".rota/config.yaml"), consoleAgent+"    approval: full_auto\n")
	c.ask("POST /api/plans", backlog+"}", 400, "the settings have changed")
	c.ask("GET /api/plans", "", 200, `{"plans":[]}`)
}

func TestAPlanFromTheConsoleHasItsRightsAndOutlivesIt(t *testing.T) {
	w := planWorld(t, map[string]string{"BACKLOG.md": "- [ ] T1 One\n- [ ] T2 Two\n- [ ] T3 Three\n", "servers.json": `{"mcpServers": {}}`})
	up := w.start("up", "--allow", "make *", "--mcp-config", "servers.json")
	c := w.consoleOf(&up.out)
	const backlog = `{"agents": ["coder"], "path": "BACKLOG.md", "rounds": 1, "into": "night"`
	id := group(`^\{"id":"(\w+)"`, c.ask("POST /api/plans", backlog+`, "previewed": "`+c.preview(backlog+"}").Digest+`"}`, 200, ""))
	path := "/api/plans/" + id
	plan := c.untilPlanIs(id, view.PlanStopped)
	stored, err := os.ReadFile(filepath.Join(filepath.Dir(plan.Run.Log), "options.json"))
	w.check(err)
	if !strings.Contains(string(stored), `"make *"`) || !strings.Contains(string(stored), "servers.json") {
		t.Errorf("the plan has stored %s", stored)
	}
	if again := c.preview(backlog + "}"); again.Undone != 2 || again.Tasks[0].Commit != plan.Tasks[0].Commit || again.NewBranch {
		t.Errorf("a second preview does not have T1 as landed: %+v", again)
	}

	c.ask("POST "+path+"/resume", "", 409, "first retry or skip")
	c.ask("POST "+path+"/tasks/T2/retry", `{"text": "Try harder", "resume": true}`, 200, "the plan is resumed")
	c.untilPlanIs(id, view.PlanDone)
	c.ask("POST "+path+"/tasks", `{"text": "Four"}`, 200, "no work follows until you resume it")
	// This process has kept the plan, and the other reads it afresh.
	var fresh view.Plan
	w.check(json.Unmarshal([]byte(w.rota("plan", "show", id, "--json")), &fresh))
	sameTask := func(a, b view.Task) bool {
		return a.Status == b.Status && a.Commit == b.Commit && slices.Equal(a.Threads, b.Threads)
	}
	if kept := c.untilPlanIs(id, view.PlanStopped); !slices.EqualFunc(kept.Tasks, fresh.Tasks, sameTask) {
		t.Errorf("the console has %+v, and the store %+v", kept.Tasks, fresh.Tasks)
	}

	servers := filepath.Join(w.root, "servers.json")
	testenv.WriteFile(t, servers, `{"mcpServers": {"more": {"command": "true"}}}`)
	c.ask("POST /api/plans", `{"agents": ["coder"], "text": "- [ ] One"}`, 400, "has changed since it was given")
	c.ask("POST "+path+"/resume", "", 400, "put it back as it was")
	c.ask("POST "+path+"/tasks", `{"text": "Five", "resume": true}`, 200, "No work follows yet, because the run's MCP servers")
	testenv.WriteFile(t, servers, `{"mcpServers": {}}`)
	w.check(up.Process.Signal(syscall.SIGTERM))
	up.exits(0)
	w.rota("plan", "run", "--resume", id)
}

func TestARunTakesItsPlanBackFromItsConsole(t *testing.T) {
	w := planWorld(t, map[string]string{"BACKLOG.md": "- [ ] T9 Endless\n- [ ] T1 One\n"})
	w.rota("run", "--branch", "single", "--web", "-a", "coder", "One")

	run := w.start("plan", "run", "BACKLOG.md", "--web", "-a", "coder", "--rounds", "1")
	c := w.consoleOf(&run.err)
	id := group(`"start":"/plans/(\w+)"`, c.ask("POST /api/entrance", "", 200, "/plans/"))
	tab, _, err := websocket.Dial(t.Context(), c.origin+"/api/events?token="+c.token, nil) //nolint:bodyclose // The library closes it.
	w.check(err)
	_, _, err = tab.Read(t.Context())
	w.check(err)
	c.ask("POST /api/plans/"+id+"/pause", "", 200, `"status":"paused"`)
	c.ask("POST /api/plans/"+id+"/tasks/T9/skip", `{"resume": true}`, 200, "the plan is resumed")
	if plan := c.untilPlanIs(id, view.PlanDone); plan.Run != nil || plan.Tasks[1].Status != plans.Landed {
		t.Errorf("another process has run the plan: %+v", plan)
	}
	w.check(run.Process.Signal(syscall.SIGINT))
	run.exits(0)
	_ = tab.CloseNow()
}
