package browser

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rota-agents/rota/internal/testutil/goals"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

const cartBefore = `package shop

/* Total adds up
   the items. */
func Total(items []Item) int {
	sum := 0
	for _, item := range items {
		sum += item.Price
	}
	return sum
}
`

// editor changes files in each way that a diff shows, in its first turn.
const editor = `cat > /dev/null
if [ -f logo.png ]; then echo "I have read your comment."; exit; fi
sed -i 's/item.Price$/item.Price * item.Count/; s/the items/the items and their counts/' cart.go
printf 'package shop\n\nvar want = 6 // \342\200\256 cents' > cart_test.go
printf 'PNG\0' > logo.png
mkdir docs && mv notes.md docs/notes.md
chmod +x run.sh
for n in $(seq 10 29); do mkdir -p part; seq 1 $n | sed 's/^/# line /' > part/p$n.py; done
printf 'Counts matter now:\n\n` + "```go\\nreturn \"total\"\\n```" + `\n'
`

func TestReviewingChanges(t *testing.T) {
	p := newProject(t, nil, map[string]string{
		".rota/config.yaml": "agents:\n  writer: {runner: script, command: [sh, editor.sh]}\n", "editor.sh": editor,
		"cart.go": cartBefore, "cart_test.go": "package shop\n\nvar want = 2\n", "notes.md": "# Notes\n", "run.sh": "echo run\n",
	})
	address := p.serve("up").address
	b := p.open(address)
	id := p.rota("thread", "new", "--as", "user", "-a", "writer", "--isolate", "--rounds", "1", "--until", "test -f logo.png", "Count the items")
	b.visit("/threads/" + id)
	b.sees("#candidates", "Discard")
	b.sees(".code .hljs-string", `"total"`)
	b.until(`(navigator.clipboard.writeText = async (text) => (window.copied = text), true)`)
	b.click("[data-copy]")
	b.until(`window.copied === 'return "total"'`)
	b.click(".changes > summary")
	b.sees(".turn .file .added mark", "item.Count")
	b.shoot("turn-diff")

	b.click(".tabs a", "Changes")
	b.sees(".folder h2", "writer: 25 files changed")
	b.counts("#jump-list a", 25)
	b.sees(".evidence", "holds")
	b.sees(".file:first-child > summary", "test or check file")
	b.sees(".line.no-newline .unseen-character", "U+202E")
	b.sees(".file > summary", "notes.md → docs/notes.md")
	b.sees(".added .hljs-comment", "and their counts")
	b.audit("changes")

	const last = `[data-path="run.sh"]`
	b.counts(last+" .hunks", 0)
	b.click("#jump-list a", "run.sh")
	b.sees(last, "The contents are the same.")
	b.until(`document.activeElement.innerText.includes("plain file → executable")`)
	b.press("k\r")
	b.until(`!document.activeElement.parentElement.open && document.activeElement.innerText.includes("p29.py")`)

	const cart = `[data-path="cart.go"]`
	b.click("#jump-list a", "cart.go")
	b.click("[name=layout][value=split]")
	const sideBySide = `((gone, come) => gone && come && gone.top === come.top && gone.right <= come.left)
		(...[".removed", ".removed + .added"].map((kind) => document.querySelector(%s + " " + kind)?.getBoundingClientRect()))`
	b.until(sideBySide, cart)

	// A range is chosen by keyboard, and its draft outlasts a change of the file that moves its lines.
	b.until(`(document.querySelector(%s).focus(), true)`, cart+` button[data-new="9"]`)
	b.press(kb.ArrowDown, chromedp.ModifierShift)
	b.press("\r")
	b.sees(".draft .place", "lines 9-10 of the new version")
	b.press("Half")
	tree := p.thread(id).Candidates[0].Path
	moved := "// Package shop sells.\n" + strings.Replace(cartBefore, "item.Price", "item.Price * item.Count", 1)
	testenv.WriteFile(t, filepath.Join(tree, "cart.go"), moved)
	p.must(os.Remove(filepath.Join(tree, "cart_test.go")))
	b.until(`document.dispatchEvent(new Event("visibilitychange"))`)
	b.sees(".evidence", "has not run on these files")
	b.sees(".draft .place", "lines 10-11 of the new version")
	b.press(" typed")
	b.sees(".draft textarea", "Half typed")
	b.audit("changes-comment")

	// A draft is also taken along to a rota on another port.
	carried := url.Values{"typed": {js([][]string{{"carried-drafts null", value[string](b, `document.querySelector("#carried-drafts").value`)}})}}
	other := p.open(strings.Replace(address, "/?", "/threads/"+id+"/changes?", 1) + "#" + carried.Encode())
	other.sees(cart+" .draft textarea", "Half typed")
	other.close()

	b.visit("/threads/" + id + "/changes")
	b.until(sideBySide, cart)
	b.sees(cart+" .draft textarea", "Half typed")
	b.click(".draft button", "Reopen with this comment")
	b.sees("#toasts", "reaches writer")
	b.sees(cart+" .run .annotation", "It has reached writer.")
	b.counts(".draft", 0)
	p.holds(p.thread(id).Turns[2].Text, "`cart.go`, lines 10-11 of the new version in the work of `writer`, quoted from the file:\n\n```\n\t}\n\treturn sum\n```\n\nHalf typed")

	// A range is dragged with the mouse.
	b.sees(".folder-head", "Discard")
	x, y := b.point(cart+` .removed > button`, "")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	x, y = b.point(cart+` .same > button[data-old="9"]`, "")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.sees(".draft .place", "lines 9-10 of the new version")
	b.shoot("changes-sent")
	b.press(kb.Escape)
	b.counts(".draft", 0)

	b.click(".folder-head button", "Discard")
	b.sees("#discard input", "writer")
	b.click("#discard .danger")
	b.sees(".folder-head", "This work was discarded.")
	if _, err := os.Stat(tree); err == nil {
		t.Error("the discarded work tree is still there")
	}
}

func TestReviewingTasks(t *testing.T) {
	const worker = `case $(cat) in *"Fail to"*) echo half > half.txt; echo done;; *) sh editor.sh < /dev/null;; esac`
	p := newProject(t, nil, map[string]string{
		".rota/config.yaml": "agents:\n  writer: {runner: script, command: [sh, worker.sh]}\n", "worker.sh": worker, "editor.sh": editor,
		"cart.go": cartBefore, "cart_test.go": "package shop\n", "notes.md": "# Notes\n", "run.sh": "echo run\n",
		"count.md": "- [ ] T1 Count the items\n", "fail.md": "- [ ] T1 Fail to count\n",
	})
	p.env = append(p.env, "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid")
	b := p.open(p.serve("up").address)
	taskOf := func(source string) (plan view.Plan) {
		// The second plan fails, as it should.
		said, _ := p.command("plan", "run", source, "-a", "writer", "--rounds", "1", "--until", "test -f logo.png").CombinedOutput()
		t.Logf("%s", said)
		p.must(json.Unmarshal([]byte(p.rota("plan", "show", "--json")), &plan))
		b.visit("/threads/" + plan.Tasks[0].Thread + "/changes")
		return plan
	}

	landed := taskOf("count.md")
	b.sees(".folder-head", "as the commit "+landed.Tasks[0].Commit[:12])
	b.sees(".file:first-child > summary", "cart_test.go\ntest or check file")
	b.sees(".file > summary", "notes.md → docs/notes.md")
	b.sees(".file > summary", "logo.png\nadded\nbinary")
	b.sees(".file > summary", "plain file → executable")
	b.counts(".folder-head button", 0)
	b.click(`[data-path="cart.go"] .removed > button`)
	b.press("Keep this")
	b.click(".draft button", "Add a task with this comment")
	b.sees(".annotation", "Your comment is the new task T2, which runs once the plan is resumed.")
	p.holds(p.rota("task", "show", "T2", "--plan", landed.ID), "`cart.go`, line 4 of the old version")

	failed := taskOf("fail.md")
	b.sees(".evidence", "fails with exit code 1")
	b.click(`[data-path="half.txt"] .added > button`)
	b.press("Finish this")
	b.click(".draft button", "Retry with this comment")
	b.sees("#toasts", "Task T1 is tried again with your comment")
	b.sees(".annotation", "It waits for the task to start again.")
	b.click(`[data-path="half.txt"] .added > button`)
	b.press("And this")
	b.press("\r", chromedp.ModifierCtrl)
	b.counts(".annotation > header", 2)
	_ = p.command("plan", "run", "--resume", failed.ID).Run()
	p.must(json.Unmarshal([]byte(p.rota("plan", "show", failed.ID, "--json")), &failed))
	b.visit("/threads/" + failed.Tasks[0].Threads[1] + "/changes")
	b.sees(".run .annotation", "Finish this")
	b.sees(".run .annotation", "And this")
}

// BenchmarkGoalDiff opens the changes of two isolated threads in one repository of 200 source files.
// One has changed 2 of them, and the other all.
func BenchmarkGoalDiff(b *testing.B) {
	var source strings.Builder
	for n := range 25 {
		fmt.Fprintf(&source, "// Total%d adds up the prices.\nfunc Total%[1]d(items []Item) (sum int) {\n\tfor _, item := range items {\n\t\tsum += item.Price * %[1]d\n\t}\n\treturn sum\n}\n\n", n)
	}
	const edit = `cat > /dev/null; ls part/*.go | head -n $1 | xargs sed -i 's/Price \* \([0-9]*[05]\)$/Price * item.Count * \1/'; echo done`
	files := map[string]string{
		"edit.sh":           edit,
		".rota/config.yaml": "agents:\n  few: {runner: script, command: [sh, edit.sh, '2']}\n  many: {runner: script, command: [sh, edit.sh, '200']}\n",
	}
	for n := range 200 {
		files[fmt.Sprintf("part/p%03d.go", n)] = fmt.Sprintf("package part // %d\n\n%s", n, &source)
	}
	p := newProject(b, nil, files)
	tab := p.open(p.serve("up").address)
	var first []opening
	for _, agent := range []string{"few", "many"} {
		id := p.rota("thread", "new", "--as", "user", "-a", agent, "--isolate", "--rounds", "1", "--until", "grep -q Count part/p000.go", "Count the items")
		tab.visit("/threads/" + id)
		tab.sees("#candidates", agent)
		first = append(first, opening{path: "/threads/" + id + "/changes", shows: ".line.added"})
	}
	took := tab.medianOpenings(b, first[0], first[1], opening{path: first[1].path, shows: ".folder-head .counts"})
	tab.counts(".file", 200)
	b.ReportMetric(took[2], "ms/all-200-listed")
	const serverTime = `(async (path, times = []) => {
		for (let i = 0; i < 15; i++) {
			const start = performance.now();
			await fetch(path, {headers: {Authorization: "Bearer " + localStorage.token}});
			times.push(performance.now() - start);
		}
		return times.sort((a, b) => a - b)[7];
	})(%s)`
	b.ReportMetric(value[float64](tab, fmt.Sprintf(serverTime, js(first[0].path))), "ms/server-2")
	b.ReportMetric(value[float64](tab, fmt.Sprintf(serverTime, js(first[1].path))), "ms/server-200")
	goals.Goal{Work: "Opening a diff of 200 files in the console", Beside: "of 2", Unit: "ms", Own: took[1], Other: took[0], Most: 2}.Record(b)
}
