package browser

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

// markup would add an element, or an attribute, wherever it was not kept as text. It has no slash, so it can name a file.
const markup = `"'><img src=x data-leak onerror=leak()><i data-leak>`

// showsAsText wants the markup of each field, which starts with the field's name, in the page's text and nowhere else.
func (b *tab) showsAsText(fields ...string) {
	b.Helper()
	for _, field := range fields {
		b.until(`(document.title + document.body.textContent + [...document.querySelectorAll("input, textarea")].map((e) => e.value)).includes(%s)`, field+markup)
	}
	const leaks = `[...document.querySelectorAll('[data-leak], [onerror], body script, main img, [href^="javascript" i], [href^="data" i]')].map((e) => e.outerHTML)`
	if found := value[[]string](b, leaks); len(found) > 0 {
		b.Errorf("markup became elements: %s", found)
	}
}

func TestMarkupStaysTextEverywhere(t *testing.T) {
	reply := "---\nkind: " + js("kind"+markup) + "\n---\nreply" + markup + "\n\n<script>leak()</script>\n\n### section:id" + markup + "\n\n- [ ] box" + markup +
		"\n\n| a |\n|---|\n| cell" + markup + " |\n\n```lang" + markup + "\ncode" + markup + "\n```\n\n" +
		"[link](javascript:leak()) <javascript:leak()> [data](data:text/html,x) ![picture](http://127.0.0.1:9/x.png) [fine](https://example.invalid/)"
	script := lines(map[string][]fakemodel.Reply{"coder": {
		call("streamed"+markup, "write_file", "path", "file"+markup, "content", "content"+markup),
		call("", "run_shell", "command", "env cat file* # command"+markup),
		call("", "ask_human", "question", "question"+markup),
		{Text: reply},
	}})
	watching := make(chan struct{})
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		select {
		case <-watching:
		case <-r.Done:
		}
		return script(r)
	}, map[string]string{"problem": "failure" + markup, "link" + markup: "", ".rota/config.yaml": "agents:\n" +
		"  coder: {approval: ask, provider: openai, model: " + js("model"+markup) + "}\n  lint: {runner: script, command: [sh, -c, 'cat problem >&2; exit 1']}\n"})
	peer := p.sibling("peer"+markup, map[string]string{
		"source" + markup + ".ts": "import express from 'express'\nconst app = express()\napp.get(`/route" + markup + "`, show)\nexport interface T { a: `type" + markup + "` }\n",
	})
	p.rota("link", peer.root)
	p.rota("keeper", "save", "note", "note"+markup)
	p.rota("keeper", "link", "note", "link"+markup)
	p.rota("claim", "claim"+markup, "--as", "alice")
	p.rota("thread", "new", "--as", "user", "-a", "lint", "--subject", "failing"+markup, "Lint")
	b := p.open(p.serve("up").address)
	id := p.rota("thread", "new", "--as", "user", "-a", "coder", "--rounds", "1", "--until", "cat file*; false # check"+markup, "--subject", "subject"+markup, "task"+markup)

	b.showsAsText("subject")
	b.visit("/threads/" + id)
	b.until(`document.querySelector(".live .stream")`)
	close(watching)
	b.showsAsText("subject", "task", "model", "check", "streamed", "file", "content")
	inbox := b.another("/inbox")
	inbox.showsAsText("file", "content")
	inbox.click("button", "Approve")
	inbox.showsAsText("command")
	inbox.click("button", "Approve")
	inbox.showsAsText("question")
	b.sees(".stream", "ask_human")
	b.showsAsText("command", "question")
	inbox.write(".request textarea", "answer"+markup)
	inbox.click("button", "Answer")

	b.sees("#checks", "fails")
	b.click("#turn-2 .changes summary")
	b.sees("#turn-2 .added", "content"+markup)
	b.showsAsText("kind", "reply", "id", "box", "cell", "code", "answer", "streamed")
	b.sees("#turn-2", "<script>leak()</script>")
	b.until(`[...document.querySelectorAll("#turn-2 .prose a:not(.anchor)")].map((a) => a.href).join() === "https://example.invalid/"`)
	b.click("[data-undo]")
	b.sees("#undo .plan", "file"+markup)
	b.showsAsText()
	b.closeDialog()
	b.write("#message", "typed"+markup+" save #typed")
	b.sees("#composer .marked div", "typed"+markup)
	b.showsAsText()
	b.allow("status of 400", "status of 404")
	b.say("[view] #<i>")
	b.sees("#composer .problem", "<i>")
	b.click("#thread-head button", "Resolve")
	b.write("#resolve input", "resolution"+markup)
	b.press("\r")
	b.sees("#ending", "resolution"+markup)
	b.audit("markup")

	for path, fields := range map[string][]string{
		"/threads/" + id + "/timeline": {"subject", "model", "check"}, "/sessions": {"subject", "model"},
		"/sessions/" + p.thread(id).Turns[1].Session: {"subject", "task", "streamed", "content", "answer", "reply"},
		"/agents": {"failure", "failing", "claim"}, "/projects": {"peer", "route", "type", "source"}, "/new": {"model"},
		"/?q=" + url.QueryEscape("query"+markup): {"query"}, "/memory?q=" + url.QueryEscape("query"+markup): {"query"}, "/memory?as=tree": {"note"},
	} {
		b.visit(path)
		b.showsAsText(fields...)
	}
	b.visit("/memory")
	b.click("[data-edit=note]")
	b.write("#editor textarea", "mine"+markup)
	p.rota("keeper", "save", "note", "theirs"+markup)
	b.showsAsText("link", "mine", "theirs")
	b.click("#take-theirs")
	b.click("#drop-mine")

	b.do(chromedp.Navigate(b.origin + "/threads/" + url.PathEscape("<i data-leak>")))
	b.sees("main", "<i data-leak>")
	b.showsAsText()
	b.audit("not-found")
	if policy := value[string](b, `fetch("/inbox", {headers: {Accept: "text/html"}}).then((r) => r.headers.get("Content-Security-Policy"))`); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}
