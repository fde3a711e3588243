package browser

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// timelineEqualsBudget wants the same totals in the Timeline, its list of attempts, the Budget and the JSON.
func (b *tab) timelineEqualsBudget(p *project, id, lastAttempt string) {
	b.Helper()
	b.click(".tabs a", "Timeline")
	b.sees("#attempts tbody tr:last-child", lastAttempt)
	b.until(`((cells, gauge) => cells.join() === ["Time", "Tokens", "Cost"].map(gauge).join())(
		[...document.querySelectorAll("#totals tfoot td")].slice(1).map((cell) => cell.innerText),
		(name) => document.querySelector("#budget [data-gauge=" + name + "] span").innerText)`)
	b.counts("#totals tbody th", value[int](b, `document.querySelectorAll(".lane").length`))
	b.until(`[...document.querySelectorAll("#attempts td[title]")].flatMap((cell) => cell.title.match(/\d+/g)).reduce((sum, n) => sum + Number(n), 0) === %v`,
		p.thread(id).Usage.Tokens())
}

func (b *tab) reload() {
	b.Helper()
	b.do(chromedp.Reload())
	b.untilLive()
}

// hasEvents wants exactly these kinds of row in the conversation, with "turn" for a turn.
func (b *tab) hasEvents(kinds string) {
	b.Helper()
	b.until(`[...document.querySelectorAll("#turns :is(.turn, .event)")].map((row) => row.dataset.kind ?? "turn").join(" ") === %s`, kinds)
}

func TestTheTimelineEqualsTheBudgetAfterAPauseAStopALimitAndAFork(t *testing.T) {
	replies := make(chan fakemodel.Reply, 1)
	asked := make(chan struct{}, 20)
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		asked <- struct{}{}
		select {
		case reply := <-replies:
			return reply
		case <-r.Done:
			return fakemodel.Reply{Text: "too late"}
		}
	}, map[string]string{".rota/config.yaml": settings, "cart.txt": "unit: dollars\n"})
	answer := func(reply fakemodel.Reply) {
		<-asked
		replies <- reply
	}
	b := p.open(p.serve("up").address)

	b.visit("/new")
	b.sees(".choice", "asks first")
	b.write("#task", "Count the cart in cents")
	b.write("[name=rounds]", "1")
	b.write("[name=max_tokens]", "50000")
	b.write("[name=max_cost_usd]", "5")
	b.click(".choice input[value=reviewer]")
	b.click(".choice input[value=coder]")
	b.click("button", "Start the thread")
	b.until(`document.activeElement.matches("#alone input")`)
	b.reload()
	b.sees("#task", "Count the cart in cents")
	b.sees("#alone", "Start without agents")
	b.click(".choice input[value=coder]")
	b.click("button", "Start the thread")

	answer(call("I will read the cart first.", "read_file", "path", "cart.txt"))
	<-asked
	b.sees(".live", "working since")
	b.untilLive()
	id := value[string](b, `document.querySelector("[data-thread]").dataset.thread`)
	b.write("#message", "Half a thou")
	b.reload()
	b.sees("#message", "Half a thou")
	b.sees(".stream", "I will read the cart first.")
	b.sees(".stream summary", "read_file")
	b.sees(".elapsed", "s in this attempt")
	b.sees("#delivery", "reaches coder before its next model call")
	b.until(`sessionStorage.getItem("draft-new") === null`)
	b.shoot("talk-live")

	b.click("button", "Pause")
	b.sees("#delivery", "waits until it is resumed")
	b.timelineEqualsBudget(p, id, "cut off by a pause")

	p.rota("thread", "resume", id)
	<-asked
	b.visit("/threads/" + id)
	b.write("#message", "Round half up")
	b.click("#interrupt")
	<-asked
	b.sees(".event", "coder was cut off by a message")
	p.rota("thread", "stop", id)
	b.timelineEqualsBudget(p, id, "cut off by a stop")

	p.rota("thread", "resume", id)
	costly := call("", "read_file", "path", "cart.txt")
	costly.InputTokens = 60_000
	answer(costly)
	b.sees("#thread-head .status", "out of budget")
	b.visit("/threads/" + id)
	b.timelineEqualsBudget(p, id, "cut off by a limit")
	b.untilLive()
	b.click("#thread-head button", "Reopen")
	b.sees("#spent", "k of 50k")
	b.until(`[...document.querySelectorAll("#spent .used-up progress")].map((bar) => bar.ariaLabel).join() === "Tokens"`)
	b.write("#resume [name=max_tokens]", "500000")
	b.shoot("talk-reopen")
	b.click("#resume button", "Resume")
	answer(fakemodel.Reply{Text: "The cart counts in cents."})
	b.sees("#attempts", "turn 3")
	b.audit("talk-timeline")

	b.visit("/threads/" + id)
	b.hasEvents("turn paused resumed turn interrupted stopped resumed limit resumed turn")
	b.sees("#turn-3 header", "in 5 attempts")
	b.until(`["Tokens", "Cost"].every((name) => document.querySelector("#turn-3 header").innerText.includes(document.querySelector("#budget [data-gauge=" + name + "] span").innerText))`)
	b.until(`/^\d\d:\d\d \S+$/.test(document.querySelector("#turn-3 .facts a").innerText)`)

	b.click("#turn-3 button", "Fork")
	b.click("#fork button", "Fork")
	answer(fakemodel.Reply{Text: "PASS"})
	b.sees("#turn-3 header", "from before the fork")
	b.sees(".event", "coder had nothing to add")
	fork := value[string](b, `document.querySelector("[data-thread]").dataset.thread`)
	b.timelineEqualsBudget(p, fork, "nothing to add")
	b.sees("#totals tfoot", "110")

	b.visit("/")
	b.sees("#thread-"+fork, "fork of "+id+" at turn 3")
	b.counts(".pill.fork", 1)
}

// startByAPI starts a thread as the form does, but with no tab open.
func (s *server) startByAPI(p *project, body string) string {
	p.Helper()
	origin, token, _ := strings.Cut(s.address, "/?token=")
	request, err := http.NewRequestWithContext(p.Context(), http.MethodPost, origin+"/api/threads", strings.NewReader(body))
	p.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	p.must(err)
	defer response.Body.Close()
	var reply struct {
		Thread struct{ ID string }
		Error  string
	}
	p.must(json.NewDecoder(response.Body).Decode(&reply))
	if reply.Error != "" {
		p.Fatal(reply.Error)
	}
	return reply.Thread.ID
}

func TestADenialAFailureAndARestAreShown(t *testing.T) {
	const lint = "  lint: {runner: script, command: [sh, -c, 'cat mended']}\n"
	p := newProject(t, lines(map[string][]fakemodel.Reply{
		"coder": {
			call("", "run_shell", "command", "touch notes.txt"),
			call("", "write_file", "path", "cart.txt", "content", "cents\n"),
			{Text: "I have left the notes alone."},
		},
	}), map[string]string{".rota/config.yaml": strings.Replace(settings, "  reviewer: {}\n", "  reviewer: {}\n"+lint, 1)})
	up := p.serve("up")
	failing := up.startByAPI(p, `{"text": "Lint the cart", "agents": ["lint"], "rounds": 1}`)
	id := up.startByAPI(p, `{"text": "Tidy up", "agents": ["coder"], "rounds": 1, "isolate": true, "wait_approval": true, "until": "echo 2 totals are wrong; false"}`)
	for began := time.Now(); !strings.Contains(p.rota("approvals"), "touch notes.txt"); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatal("no request waits while no tab is open")
		}
	}

	b := p.open(up.address)
	b.sees("#thread-"+id+" .status", "needs approval")
	b.visit("/threads/" + id)
	b.sees(".live", "waiting for your approval")
	b.click(".request summary")
	b.write(".request [name=text]", "We keep <no> notes")
	b.click("button", "Deny")
	b.sees(".stream summary .pill", "denied")
	b.sees(".request", "cart.txt")
	b.click("button", "Approve")
	b.sees("#thread-head .status", "check failing")
	b.sees("[data-kind=denied]", "We keep <no> notes")
	b.click("#events-2 summary")
	b.sees("#events-2 pre", "2 totals are wrong")
	b.click("#turn-2 .calls > summary")
	b.click("#turn-2 .call summary", "denied")
	b.sees("#turn-2 .denial", "denied it: We keep <no> notes")
	b.counts("#turn-2 .pill.bad, [data-undo]", 0)
	p.rota("thread", "merge", id, "--force")
	b.hasEvents("turn check denied approved turn check limit merged")
	b.counts("#events-2 [open]", 1)
	b.counts("#candidates", 0)
	b.audit("talk-events")
	p.holds(p.rota("thread", "show", id), "You denied a call by coder: run_shell touch notes.txt\n    We keep <no> notes")

	b.do(chromedp.EmulateViewport(375, 720))
	b.sees(".glance", "fails")
	b.until(`document.querySelector("#thread-head").offsetHeight < 110`)
	b.do(chromedp.EmulateViewport(1280, 800))

	b.visit("/")
	b.sees("#thread-"+failing+" .status", "failed")
	b.shoot("talk-list")
	b.visit("/threads/" + failing)
	b.hasEvents("turn failed failed failed")
	b.sees(".event:last-child", "rota doctor")
	b.click("#thread-head button", "Reopen")
	b.click("#resume button", "Resume")
	// The reopening has ended the first rest, so these attempts come at once. The next thread meets the second.
	b.hasEvents("turn failed failed failed stopped resumed failed failed failed")
	b.visit("/threads/" + up.startByAPI(p, `{"text": "Lint it again", "agents": ["lint"], "rounds": 1}`))
	b.sees(".holdup", "resting until")
	b.shoot("talk-resting")
	testenv.WriteFile(t, filepath.Join(p.root, "mended"), "All is well.\n")
	b.click("button", "Try now")
	b.sees("#turn-2", "All is well.")
	// The rest lasts a minute, which the wait above would have outlasted.
	b.until(`performance.now() < 45000`)
}

func TestALinkedAgentsCallsAreShown(t *testing.T) {
	p := newProject(t, lines(map[string][]fakemodel.Reply{
		"frontend": {call("", "read_file", "path", "page.txt"), {Text: "The page shows dollars."}},
	}), nil)
	web := p.sibling("shop-web", map[string]string{".rota/config.yaml": "model: gpt-4o\nagents:\n  frontend: {}\n", "page.txt": "in dollars\n"})
	p.rota("link", web.root)
	web.serve("up", "--expose")
	up := p.serve("up")
	id := up.startByAPI(p, `{"text": "What does the page show?", "agents": ["shop-web/frontend"], "rounds": 1}`)
	b := p.open(up.address)
	b.visit("/threads/" + id)
	b.sees("#turn-2 .calls", "read_file")
}
