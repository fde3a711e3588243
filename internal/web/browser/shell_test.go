package browser

import (
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// tabTo presses Tab until an element with these words has the focus, and wants that to show.
func (b *tab) tabTo(selector, words string) {
	b.Helper()
	b.until(`[...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))`, selector, words)
	for range 150 {
		if value[bool](b, `((e) => e.matches(`+js(selector)+`) && e.textContent.includes(`+js(words)+`))(document.activeElement)`) {
			b.until(`((e) => e.checkVisibility({opacityProperty: true}) && [e, e.closest(".boxed")].some((e) => e && getComputedStyle(e).outlineStyle !== "none"))(document.activeElement)`)
			return
		}
		b.press("\t")
	}
	b.Fatalf("Tab does not reach %s with %q", selector, words)
}

// enters presses Enter on an element, and waits for the page that follows.
func (b *tab) enters(selector, words, page string) {
	b.Helper()
	b.tabTo(selector, words)
	b.press("\r")
	b.until(`document.body.dataset.page === %s`, page)
	b.untilLive()
}

func TestTheMainJobsByKeyboardAlone(t *testing.T) {
	p := newProject(t, lines(map[string][]fakemodel.Reply{
		"coder":    {call("", "edit_file", "path", "cart.txt", "old_string", "dollars", "new_string", "cents"), {Text: "Changed."}},
		"reviewer": {call("", "ask_human", "question", "Any remarks?")},
	}), map[string]string{".rota/config.yaml": settings, "cart.txt": "unit: dollars\n"})
	b := p.open(p.serve("up").address)

	b.press("\t")
	b.until(`document.activeElement.matches(".skip") && document.activeElement.offsetWidth > 50`)
	b.press("\r\t")
	b.until(`document.activeElement.closest("main")`)
	b.enters("main a", "New thread", "new")
	b.tabTo("#task", "")
	b.press("Count in cents")
	b.enters("button", "Start the thread", "thread")

	b.sees("#sections .count", "1")
	b.enters("#sections a", "Inbox", "inbox")
	b.tabTo(".request button", "Approve")
	b.press("\r")
	b.sees(".request", "Any remarks?")
	b.until(`document.activeElement.id === "list"`)
	p.holds(p.file("cart.txt"), "cents")
	b.enters(".request a", "Count in cents", "thread")
	id := value[string](b, `document.querySelector("[data-thread]").dataset.thread`)
	b.press("/Thank you\r")
	b.sees("#turns", "Thank you")
	b.enters(".tabs a", "Changes", "changes")
	b.tabTo("button.gutter", "")
	b.press("\r")
	b.until(`document.activeElement.matches(".draft textarea")`)
	b.press("Why cents?")
	b.press("\r", chromedp.ModifierCtrl)
	b.counts(".draft", 0)
	p.holds(p.rota("thread", "show", id), "Why cents?")

	for _, section := range []string{"Agents", "Memory", "Sessions", "Projects"} {
		b.enters("#sections a", section, strings.ToLower(section))
	}

	b.do(chromedp.EmulateViewport(375, 720))
	b.counts("#sections a", 2)
	b.until(`document.querySelector(".rail").offsetHeight <= 50`)
	b.tabTo("#menu", "")
	b.press("\r\t")
	b.until(`document.activeElement.matches("#sections a")`)
	b.shoot("menu-phone")
	b.enters("#sections a", "Threads", "threads")
}

func TestAPageFollowsARestartedServerWithWhatWasTyped(t *testing.T) {
	p := newProject(t, nil, nil)
	id := p.rota("thread", "new", "--as", "user", "Before")
	up := p.serve("up")
	b := p.open(up.address)
	b.visit("/threads/" + id)
	b.allow("net::ERR_", "WebSocket connection", "status of 401")
	restart := func(args ...string) {
		p.must(up.Process.Signal(syscall.SIGTERM))
		up.wait()
		b.sees("#connection", "rota has stopped")
		up = p.serve(append([]string{"up"}, args...)...)
	}
	paste := func(address string) {
		b.write("#new-address", address)
		b.press("\r")
	}

	old := up.address
	restart("--listen", strings.TrimPrefix(b.origin, "http://"))
	b.sees("#connection", "started anew")
	b.say("On the same port")
	b.sees("#composer .problem", "Open the address that rota printed")
	b.until(`!document.body.innerText.includes("Bearer")`)
	paste(old)
	b.sees(".toast.bad", "from an earlier start")
	paste(up.address)
	b.untilLive()
	b.counts("#reconnect", 0)
	b.click("#composer .primary")
	b.sees("#turn-2", "On the same port")

	b.write("#message", "On another port")
	restart()
	b.until(`!document.querySelector("#connection").textContent.includes("catch")`)
	b.audit("stopped")
	value[bool](b, `window.open = (address) => { window.opened = String(address) }, true`)
	paste("http://shop.invalid/?token=a")
	b.sees(".toast.bad", "not an address that rota prints")
	paste(up.address)
	b.until(`window.opened`)
	moved := p.open(value[string](b, "opened"))
	moved.sees("#message", "On another port")
	moved.until(`location.pathname + location.search + location.hash === %s`, "/threads/"+id)
	b.sees("#message", "On another port")
}
