package browser

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

var orderedCommand = regexp.MustCompile(`Run (touch [\w-]+)`)

// obedient runs the last command that its prompt orders, and is then done.
func obedient(request fakemodel.Request) fakemodel.Reply {
	if last := request.Messages[len(request.Messages)-1]; last.Role == "tool" && strings.Contains(last.Text, "ran it") {
		return fakemodel.Reply{Text: "Made the **file**.\nDONE"}
	}
	command := ""
	for _, m := range request.Messages {
		for _, match := range orderedCommand.FindAllStringSubmatch(m.Text, -1) {
			command = match[1]
		}
	}
	if command == "" {
		return fakemodel.Reply{Text: "There is no mail server."}
	}
	return call("", "run_shell", "command", command+" && echo ran it")
}

func (p *project) git(args ...string) string {
	p.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = p.root, p.env
	out, err := cmd.Output()
	p.must(err)
	return string(out)
}

const pastedPlan = `# Refunds <i>now</i>

- [x] T0 Choose a provider
- [-] T1 Add the refund model
  Run touch ok-model
- [ ] T2 [P] Add the <b>endpoint</b>
  Run touch asked
- [ ] T3 [P] Send the e-mail
- [ ] T4 Describe refunds in the manual
  Run touch ok-manual
`

func TestAPlanFromItsPreviewToItsReport(t *testing.T) {
	p := newProject(t, obedient, map[string]string{".rota/config.yaml": "model: gpt-4o\nagents:\n  coder: {approval: ask}\n", "BACKLOG.md": "- [ ] Tidy up\n"})
	p.git("config", "user.name", "User")
	p.git("config", "user.email", "user@example.invalid")
	b := p.open(p.serve("up", "--allow", "touch ok-*", "--allow", "echo *").address)
	t.Cleanup(func() { _ = p.command("plan", "stop").Run() })
	b.visit("/plans/new")
	b.sees("[name=path]", "BACKLOG.md")
	b.click("[name=from][value=text]")
	b.write("#pasted", pastedPlan+"- [ ] T4 Twice\n")
	b.write("[name=rounds]", "1")
	b.write("[name=max_cost_usd]", "2")
	b.allow("status of 400")
	b.press("\r")
	b.sees(".problem", "Line 11: the id T4 is used twice")
	b.write("#pasted", pastedPlan)
	b.do(chromedp.Reload())
	b.untilLive()
	b.sees("#pasted", "Send the e-mail")
	b.click("#show-preview")
	b.sees(".steps > li:nth-child(2)", "Add the <b>endpoint</b>")
	b.sees(".warnings", "T1 (line 4)")
	b.sees(".settled", "Choose a provider")
	b.sees(".terms", "$2.00")
	b.audit("plan-preview")
	b.write("[name=into]", "night")
	b.counts("#start-plan, .plan-preview", 0)
	b.press("\r")
	b.sees(".terms", "night")
	b.click("#start-plan")

	// T1 has the console's own --allow, and T2 needs more than that.
	b.sees("#column-finished #card-T1", "landed")
	b.sees("#column-active #card-T2", "waiting for your approval")
	b.sees("#column-stuck #card-T3", "failed")
	b.sees("#card-T4", "it needs T3")
	b.sees("#plan-budget", "of $2.00")
	b.audit("plan-board")
	plan := value[string](b, "location.pathname")
	b.click("#retry-T3")
	b.write("#task-retry [name=text]", "Run touch ok-mail")
	b.click("#task-retry button", "Retry")
	b.sees("#column-finished #card-T3", "landed")
	b.sees("#card-T4", "waits for T2")

	b.click("#plan-toggle", "Pause")
	b.sees("#plan-standing", "you paused it")
	b.click("#plan-add-button")
	b.write("#plan-add [name=text]", "Tell the shops")
	b.write("#plan-add [name=needs]", "T2")
	b.press("\r")
	b.sees("#toasts", "no work follows until you resume it")
	b.visit(plan + "/graph?around=T1")
	b.until(`document.activeElement.querySelector("title")?.textContent === "T1 Add the refund model: landed. Needs T0. Needed by T2, T3."`)
	b.audit("plan-graph")
	b.press(kb.ArrowRight + kb.ArrowRight + kb.ArrowDown)
	b.until(`document.activeElement.id === "task-T6"`)
	b.press("\r")
	b.sees("#task-needs", "Add the <b>endpoint</b>")
	b.untilLive()
	b.click("#skip")
	b.click("#task-skip button", "Skip")
	b.sees("#task-remark", "kipped by")

	b.visit(plan)
	b.click("#plan-toggle", "Resume")
	b.write("#plan-resume [name=max_cost_usd]", "1")
	b.press("\r")
	b.sees("#plan-budget", "of $3.00")
	b.sees("#card-T2", "waiting for your approval")
	b.until(`(document.getElementById("task-T2").focus(), document.activeElement.id === "task-T2")`)
	inbox := b.another("/inbox")
	inbox.sees(".request", "touch asked")
	inbox.click(".request button", "Approve")
	inbox.close()
	b.sees("#plan-standing", "No task is left")
	b.until(`document.activeElement === document.querySelector("#column-finished #task-T2")`)
	if dirty := p.git("status", "--porcelain"); dirty != "" || p.git("diff", "--name-only", "HEAD", "night") != "asked\nok-mail\nok-manual\nok-model\n" {
		t.Errorf("the checkout has %q, and the branch %q", dirty, p.git("diff", "--stat", "HEAD", "night"))
	}

	b.click("#plan-merge-button")
	b.click("#plan-merge button", "Merge into")
	b.counts("#plan-merge-button", 0)
	p.file("ok-mail")

	b.visit(plan + "/tasks/T3")
	b.sees("#task-handoff strong", "file")
	b.sees("#task-note", "Run touch ok-mail")
	b.counts("#task-threads li", 2)
	b.audit("plan-task")
	b.click(".tabs a", "Conversation")
	b.click("#task-of-plan a", "T3")
	b.click(".trail a", "Refunds")
	b.click(".tabs a", "Report")
	b.sees("#report", "4 of 4 tasks landed")
	b.until(`!document.querySelector("#report").textContent.includes("git merge")`)
	b.untilLive()
	b.choose("[name=since]", "1w")
	b.sees("#report-headline", "From")
	b.audit("report")
	value[bool](b, `navigator.clipboard.writeText = async (text) => { window.copied = text; }; true`)
	b.click("#copy-report")
	b.sees("#toasts", "copied")
	_, printed, _ := strings.Cut(p.rota("report", strings.TrimPrefix(plan, "/plans/"), "--since", "1w"), "## Plan")
	p.holds(value[string](b, "copied"), "## Plan"+printed)
	b.visit(plan + "/tasks")
	b.write("[name=q]", "mail")
	b.counts(".task-row", 1)
	b.audit("plan-tasks")
	b.visit("/plans")
	b.sees("#list", "Refunds <i>now</i>")
	b.audit("plans")
}
