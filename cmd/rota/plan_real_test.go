package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

const refundsBacklog = `- [ ] T1 Add the refunds package
- [ ] T2 [P] Add full refunds
- [ ] T3 [P] Add half refunds
- [ ] T4 [P] Add the fee
- [ ] T5 Add the net refund
`

// refundsCode has each task's function. T2, T3 and T4 also add a line at the top of the changelog.
var refundsCode = map[string]string{
	"T1": "func share(cents, percent int) int { return cents * percent / 100 }",
	"T2": "func Full(cents int) int { return share(cents, 100) }",
	"T3": "func Half(cents int) int { return share(cents, 50) }",
	"T4": "func Fee(cents int) int { return share(cents, 2) }",
	"T5": "func Net(cents int) int { return Full(cents) - Half(cents) - Fee(cents) }",
}

// ROTA_TEST_REPOSITORY may name a Go repository to work in, which has a CHANGELOG.md.
func TestABacklogLandsWithClaudeCodeAndCodex(t *testing.T) {
	w := newWorld(t, map[string]string{"go.mod": "module shop\n\ngo 1.20\n", "shop.go": "package shop\n", "CHANGELOG.md": "# Changelog\n\n- Start\n"})
	w.serveVendors(refundsScript())
	if repository := os.Getenv("ROTA_TEST_REPOSITORY"); repository != "" {
		w.check(os.RemoveAll(w.root))
		w.check(exec.Command("git", "clone", "-q", repository, w.root).Run())
	}
	w.env = append(w.env, "GOCACHE="+os.Getenv("GOCACHE"))
	testenv.WriteFile(t, filepath.Join(w.root, "BACKLOG.md"), refundsBacklog)
	start := w.outputOf("git add BACKLOG.md && git commit -qm 'Plan refunds' && git rev-parse HEAD")

	run := w.commandWithin(4*patience, "plan", "run", "BACKLOG.md", "-a", "coder=claude", "-a", "reviewer=codex", "--parallel", "3",
		"--until", "go test ./...", "--max-cost", "20", "--into", "night", "--json")
	var plan view.Plan
	w.check(json.Unmarshal([]byte(run.start().exits(0)), &plan))
	t.Log(run.err.String())
	w.expectNoStrays()

	repairs := 0
	for _, task := range plan.Tasks {
		repairs += task.Repairs
		if task.Status != "landed" || task.Usage.CostUSD == nil {
			t.Errorf("got %+v", task)
		}
	}
	if repairs < 2 || plan.Limits.Cost <= 0 {
		t.Errorf("%d repairs, for $%f", repairs, plan.Limits.Cost)
	}
	for command, want := range map[string]string{
		"git rev-list --count HEAD..night":                           "5",
		"git log HEAD..night | grep -c 'Rota-Approved-By: reviewer'": "5",
		"git show night:CHANGELOG.md | grep '^- T[234]$' | sort":     "- T2\n- T3\n- T4",
		`git show night:BACKLOG.md | grep -c '\[x\]'`:                "5",
		"git rev-parse HEAD; git status --porcelain":                 start,
		"find \"$HOME/.local/share/rota\" -type f -name '*.go'":      "",
	} {
		if got := w.outputOf(command); got != want {
			t.Errorf("%s prints %q, want %q", command, got, want)
		}
	}
}

func (w *world) outputOf(command string) string {
	w.Helper()
	sh := exec.Command("sh", "-c", command)
	sh.Dir = w.root
	sh.Env = w.env
	output, err := sh.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

var markerLine = regexp.MustCompile(`(?m)^[<=>]{7}.*\n`)

// refundsScript has Claude Code write each task and repair its conflicts. Codex approves unless its diff has a marker.
func refundsScript() fakemodel.Script {
	var siblings sync.WaitGroup
	siblings.Add(3)
	arrive := map[string]func(){"T2": sync.OnceFunc(siblings.Done), "T3": sync.OnceFunc(siblings.Done), "T4": sync.OnceFunc(siblings.Done)}
	return func(r fakemodel.Request) fakemodel.Reply {
		task := group(`This is task (T\d) `, r.Text())
		if r.API != fakemodel.Anthropic {
			if strings.Contains(r.Last().Text, "\n+<<<<<<<") {
				return fakemodel.Reply{Text: "VERDICT: block"}
			}
			return fakemodel.Reply{Text: "VERDICT: approve"}
		}
		// They conflict only if all have started before any lands.
		if arrive[task] != nil {
			arrive[task]()
			siblings.Wait()
		}
		dir := group(`(?i)working directory: (\S+)`, r.System+r.Text())
		changelog := filepath.Join(dir, "CHANGELOG.md")
		old, _ := os.ReadFile(changelog)
		rewriteChangelog := func(text string) []fakemodel.Call {
			return []fakemodel.Call{
				{Name: "Read", Arguments: fmt.Sprintf(`{"file_path": %q}`, changelog)},
				{Name: "Write", Arguments: fmt.Sprintf(`{"file_path": %q, "content": %q}`, changelog, text)},
			}
		}
		steps := []fakemodel.Call{{Name: "Write", Arguments: fmt.Sprintf(`{"file_path": %q, "content": %q}`,
			filepath.Join(dir, "refunds", strings.ToLower(task)+".go"), "package refunds\n\n"+refundsCode[task]+"\n")}}
		if strings.Contains(r.Text(), "<<<<<<<") {
			steps = rewriteChangelog(markerLine.ReplaceAllString(string(old), ""))
		} else if arrive[task] != nil {
			steps = append(steps, rewriteChangelog("- "+task+"\n"+string(old))...)
		}
		for _, m := range r.Messages {
			if m.Role == "assistant" && len(steps) > 0 {
				steps = steps[1:]
			}
		}
		if last := r.Last(); len(steps) == 0 && !strings.Contains(last.Text, "success") {
			return fakemodel.Reply{Text: "STUCK: " + strings.ReplaceAll(last.Text, "\n", " ")}
		}
		if len(steps) == 0 {
			return fakemodel.Reply{Text: "The refunds package has the function of " + task + ".\n\nDONE"}
		}
		return fakemodel.Reply{Calls: steps[:1]}
	}
}
