package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const board = `---
kind: task-board
---
Totals are now in **cents**, as in ` + "`price * 100`" + `.

### section:tasks

| id | task | status |
|----|------|--------|
| T1 | Convert the cart | done |
| T2 | Convert refunds | open |

- [x] update the cart
- [ ] update the docs
`

func TestALiveThreadWithAnApproval(t *testing.T) {
	watching := make(chan struct{})
	script := lines(map[string][]fakemodel.Reply{
		"coder": {
			call("I will read the cart first.", "read_file", "path", "cart.txt"),
			call("It counts in dollars.", "edit_file", "path", "cart.txt", "old_string", "dollars", "new_string", "cents"),
			{Text: board, Pace: time.Millisecond},
		},
		"reviewer": {call("", "ask_human", "question", "Do refunds count too?"), {Text: "The change is sound.\n\nVERDICT: approve"}},
	})
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		select {
		case <-watching:
		case <-r.Done:
		}
		return script(r)
	}, map[string]string{".rota/config.yaml": settings, "cart.txt": "unit: dollars\nround: half-even\n"})
	b := p.open(p.serve("up").address)
	b.until(`location.search === "" && document.cookie === ""`)
	b.sees(".empty", "No threads yet")
	b.audit("threads-empty")

	b.click("a", "New thread")
	b.untilLive()
	b.until(`document.querySelector("[name=team]").textContent === "Nonereview"`)
	b.write("#task", "Count the cart in cents")
	b.choose("[name=team]", "review")
	b.counts(".choice :checked", 0)
	b.choose("[name=policy]", "round-robin")
	b.write("[name=until]", "grep cents cart.txt")
	b.write("[name=rounds]", "2")
	b.write("[name=max_tokens]", "2000")
	b.write("[name=max_cost_usd]", "0.02")
	b.click("[name=verdict]")
	b.hover("h1")
	b.audit("new")
	b.click("button", "Start the thread")
	b.sees(".live", "working")
	b.untilLive()
	id := value[string](b, `document.querySelector("[data-thread]").dataset.thread`)
	b.until(`document.querySelector(".live .stream")`)
	close(watching)

	// What streams is there before any of it is a turn.
	b.sees(".stream", "I will read the cart first.")
	b.sees(".stream summary", "read_file")
	b.sees("#floor .request .added", "unit: cents")
	b.sees(".seats li:first-child", "needs approval")
	b.counts("#turns .turn", 1)
	b.until(`document.title.startsWith("(1) Count the cart")`)
	b.audit("thread-live")

	other := b.another("/inbox")
	other.sees(".request .removed", "unit: dollars")
	other.audit("inbox")
	other.click("button", "Approve")
	other.sees(".request", "Do refunds count too?")
	other.write(".request textarea", "Not yet")
	other.audit("inbox-question")
	other.click("button", "Answer")
	other.sees(".empty", "Nobody is waiting")
	other.until(`document.title.startsWith("Inbox")`)

	b.sees("#ending", "Resolved")
	b.sees("#turn-2 .kind", "task-board")
	b.sees("#turn-2 strong", "cents")
	b.sees(`[id="turn-2-section:tasks"]:has(a) + table`, "Convert refunds")
	b.sees("#turn-3 header", "approve")
	b.sees("#checks", "passes")
	b.hasEvents("turn check approved turn check question turn")
	b.sees("[data-kind=question]", "Do refunds count too?")
	b.sees("[data-kind=question] blockquote", "Not yet")
	b.click("#turn-3 .calls > summary", "1 tool call")
	b.click("#turn-3 .call summary")
	b.sees("#turn-3 .output", "Not yet")
	b.click("#turn-2 .calls > summary", "2 tool calls")
	b.sees("#turn-2 .call summary", "cart.txt")
	b.click("#turn-2 .changes summary")
	b.sees("#turn-2 .added", "unit: cents")
	b.audit("thread")

	other.visit("/threads/" + id)
	b.click(`#turn-2 [data-box="1"]`)
	other.counts("#turn-2 input:checked", 2)
	p.holds(p.thread(id).Turns[1].Text, "- [x] update the docs")

	b.click(".tabs a", "Timeline")
	b.counts(".lane", 4)
	b.counts(".lane a rect", 2)
	b.sees(".figures tr:nth-child(4)", "check")
	b.sees("#budget", "550 of 2k")
	b.sees("#budget", "of $0.02")
	b.sees(".figures tr:nth-child(2)", "330")
	b.audit("timeline")

	b.click("nav a", "Sessions")
	b.counts("#list .row", 2)
	b.audit("sessions")
	b.click("#list a", "coder")
	b.sees(".step", "It counts in dollars.")
	b.sees(".step strong", "cents")
	b.counts(".step input:disabled", 2)
	b.audit("session")

	other.allow("status of 409")
	testenv.WriteFile(t, filepath.Join(p.root, "cart.txt"), "mine\n")
	other.click("[data-undo]")
	other.sees("#undo .plan", "changed since")
	other.audit("undo")
	other.click("#undo button", "Undo")
	other.sees("#undo .problem", "overwrite changes that may be yours")
	p.holds(p.file("cart.txt"), "mine")
	other.click("[name=overwrite]")
	other.click("#undo button", "Undo")
	other.sees("#undone code", "/")
	copies, err := filepath.Glob(filepath.Join(value[string](other, `document.querySelector("#undone code").textContent`), "cart.txt"))
	if len(copies) != 1 {
		t.Errorf("the folder that is shown has no copy: %v", err)
	}
	other.sees("[data-kind=undone]", "You undid the changes of turn 2, by coder")
	p.holds(p.file("cart.txt"), "dollars")
}

func TestSteeringAThread(t *testing.T) {
	p := newProject(t, nil, nil)
	id := p.rota("thread", "new", "--as", "user", "-a", "alice=external", "-a", "bob=external", "--subject", "Pairing", "Alice goes first.")
	b := p.open(p.serve("up").address)
	b.visit("/threads/" + id)
	b.sees(".live", "alice")

	b.press("/")
	b.press("Keep the old endpoint\r")
	b.until(`document.querySelector("#turn-2 .prose")?.innerText === "Keep the old endpoint"`)
	b.click("button", "Pause")
	b.sees("#ending", "Paused")
	b.click("#thread-head button", "Resume")
	b.write("#resume [name=rounds]", "2")
	b.audit("resume")
	b.click("#resume button", "Resume")
	b.sees("#budget", "1 of 5")

	b.click("#thread-head button", "Stop")
	b.click("#stop button", "Stop")
	b.sees("#ending", "Stopped")
	// A message to a closed thread leads to reopening it, and is not lost.
	b.allow("status of 409")
	b.say("One more thing")
	b.sees("#resume textarea", "One more thing")
	b.click("#resume button", "Resume")
	b.sees("#turn-3", "One more thing")
	b.until(`document.querySelector("#message").value === ""`)

	b.click("#thread-head button", "Resolve")
	b.write("#resolve input", "Agreed")
	b.press("\r")
	b.sees("#ending", "Agreed")

	b.click(`#turn-2 [data-opens=fork]`)
	b.write("#fork textarea", "What if we drop it?")
	b.press("\r", chromedp.ModifierCtrl)
	b.sees("#origin", id+", turn 2")
	b.sees("#turn-3", "What if we drop it?")
	if original := p.thread(id); original.TurnCount != 3 || original.Detail != "Agreed" {
		t.Errorf("the original is now %+v", original)
	}

	b.untilLive()
	b.press("k", chromedp.ModifierCtrl)
	b.counts("#command", 1)
	b.press(kb.Escape)
	b.counts("dialog", 0)
	b.click("#theme")
	b.visit("/")
	b.until(`getComputedStyle(document.documentElement).colorScheme === "dark"`)
}

func TestTheListWithALinkedProject(t *testing.T) {
	p := newProject(t, nil, map[string]string{".rota/config.yaml": "agents:\n  lint: {runner: script, command: [sh, -c, 'echo no such rule >&2; exit 3']}\n"})
	web := p.sibling("shop-web", map[string]string{
		"package.json": `{"dependencies": {"express": "5"}}`,
		"app.ts":       "import express from 'express'\nconst app = express()\napp.get('/cart/:id', show)\napp.post('/cart', add)\nexport interface Cart { id: string; cents: number }\n",
	})
	p.rota("link", web.root)
	own := p.rota("thread", "new", "--as", "user", "Plan the spring release")
	p.rota("thread", "resolve", "--as", "user", own)
	p.rota("claim", "src/cart", "--as", "alice")
	b := p.open(p.serve("up").address)

	shared := web.rota("thread", "new", "--as", "frontend", "--to", "shop", "Totals become cents")
	web.rota("post", shared, "--as", "designer", "The mock-ups are done")
	p.rota("thread", "new", "--as", "user", "-a", "lint", "Lint the cart")
	row := "#thread-" + shared
	b.sees(row+" .count", "2")
	b.sees(row, "shop-web ↔ shop")
	b.sees(row, "designer spoke last")
	b.sees("#thread-"+own, "finished")
	b.counts("#list .row", 3)
	b.audit("threads")

	b.write("[name=q]", "SPRING plan")
	b.counts("#list .row", 1)
	b.sees("#list", "Plan the spring")
	b.visit("/")
	b.choose("[name=project]", "shop-web")
	b.counts("#list .row", 1)
	b.choose("[name=status]", "unread")
	b.sees("#list", "Totals become cents")
	b.another("/threads/" + shared)
	b.sees("#list", "No thread matches")

	b.visit("/projects")
	b.sees(".project:nth-child(2)", "/cart/:id")
	b.sees(".project:nth-child(2)", "cents: number")
	b.audit("projects")
	p.rota("thread", "new", "--as", "user", "-a", "bob=external", "Bob is out")
	b.visit("/agents")
	b.until(`/^(resting|idle)$/.test(document.querySelector("#agent-lint .pill").textContent)`)
	b.sees("#failures .pill", "ended without a reply")
	b.sees("#agent-bob", "away")
	b.sees("#failures", "no such rule")
	b.sees("#claims", "src/cart")
	b.audit("agents")
}

func TestAThreadWithAnAgentOfALinkedProject(t *testing.T) {
	p := newProject(t, nil, map[string]string{".rota/config.yaml": "agents:\n  coder: {runner: script, command: [echo, from the shop]}\n"})
	web := p.sibling("shop-web", map[string]string{".rota/config.yaml": "agents:\n  frontend: {runner: script, command: [sh, -c, 'basename $(pwd)']}\n"})
	p.rota("link", web.root)
	b := p.open(p.serve("up").address)
	b.visit("/new")
	b.write("#task", "Totals become cents")
	b.write("#start input[name=agents]:not([type])", "shop-web/frontend")
	b.write("#start [name=rounds]", "1")
	b.allow("status of 400")
	b.click("#start button.primary")
	b.sees("#start .problem", "Nobody serves shop-web/frontend")

	guest := web.serve("up", "--expose")
	b.click("#start button.primary")
	b.sees("#turn-2 .prose", "from the shop")
	b.sees("#turn-3 h2", "shop-web/frontend")
	b.sees("#turn-3 .prose", "shop-web")
	b.sees("#ending", "its rounds are over")

	p.must(guest.Process.Signal(os.Interrupt))
	guest.wait()
	b.untilLive()
	b.click("#thread-head button", "Reopen")
	b.write("#resume [name=rounds]", "1")
	b.click("#resume button", "Resume")
	b.sees("#floor", "rota up -a frontend --expose")
	b.shoot("guest")
	web.serve("up", "--expose")
	b.sees("#turn-5 .prose", "shop-web")
}

func TestPagingBackwards(t *testing.T) {
	p := newProject(t, nil, nil)
	id := p.longThread(130)
	b := p.open(p.serve("up").address)
	b.visit("/threads/" + id)
	b.counts(".turn", 40)
	const inView = `((r) => r.top > 0 && r.bottom < innerHeight)(document.querySelector(%s).getBoundingClientRect())`
	b.until(inView, "#turn-130")
	b.click(".earlier")
	b.counts(".turn", 80)
	b.until(inView, "#turn-91")

	b.visit("/threads/" + id + "/timeline")
	b.visit("/threads/" + id + "#turn-3")
	b.until(inView, "#turn-3")
	b.counts(".earlier", 0)
	b.hasTurns(130)
}

// hasTurns wants each turn from the first to this one, once and in order.
func (b *tab) hasTurns(last int) {
	b.Helper()
	var numbers []string
	for n := 1; n <= last; n++ {
		numbers = append(numbers, fmt.Sprint(n))
	}
	b.until(`[...document.querySelectorAll("#turns .turn")].map((turn) => turn.dataset.n).join() === %s`, strings.Join(numbers, ","))
}
