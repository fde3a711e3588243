package browser

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func (p *project) note(tag string) string { return p.rota("keeper", "view", tag) }

func (b *tab) closeDialog() {
	b.Helper()
	b.press(kb.Escape)
	b.counts("dialog", 0)
}

// saveNote saves with the keyboard, which leaves the editor open, and then closes that.
func (b *tab) saveNote() {
	b.Helper()
	b.press("s", chromedp.ModifierCtrl)
	b.until(`document.querySelector("#editor[open] #editor-state")?.textContent === "saved"`)
	b.closeDialog()
}

func TestKeepersCommandsInAThread(t *testing.T) {
	prompts, writeDoc := make(chan string, 100), make(chan struct{})
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		if strings.HasPrefix(r.System, "You are ") {
			prompts <- r.Last().Text
			return fakemodel.Reply{Text: "Noted."}
		}
		select {
		case <-writeDoc:
		case <-r.Done:
		}
		return fakemodel.Reply{Text: "# Greetings\n\nThe team said hello."}
	}, map[string]string{".rota/config.yaml": settings, "plan_files/keeper-manual.md": "The manual"})
	id := p.rota("thread", "new", "--as", "user", "-a", "reviewer", "--policy", "open", "--rounds", "50", "A chat")
	b := p.open(p.serve("up").address)
	memory := b.another("/memory")
	b.visit("/threads/" + id)
	b.sees("#turn-2", "Noted.")
	<-prompts
	turns := 2
	// tell says something, and wants the agent to be given these words.
	tell := func(text, notice string, given ...string) {
		t.Helper()
		b.say(text)
		b.sees("#toasts", notice)
		turns += 2
		b.counts("#turns .turn", turns)
		prompt := <-prompts
		for _, words := range given {
			p.holds(prompt, words)
		}
		if strings.Contains(prompt, "save #") || strings.Contains(prompt, "[save]") {
			t.Errorf("the agent was given the command: %s", prompt)
		}
	}
	same := func(tag, want string) {
		t.Helper()
		if got := p.note(tag); got != want {
			t.Errorf("#%s is %.80q, want %.80q", tag, got, want)
		}
	}

	b.write("#message", "hello world save #test")
	b.sees("#composer mark.verb", "save")
	b.sees("#composer mark.tag", "#test")
	b.until(`getComputedStyle(document.querySelector("#composer mark.tag")).color !== getComputedStyle(document.body).color`)
	tell("hello world save #test", "Saved to #test.", "hello world")
	tell("the sky is blue save #test2", "Saved to #test2.", "the sky is blue")
	same("test2", "the sky is blue")
	memory.sees("#note-test", "hello world")
	memory.sees("#note-test2", "the sky is blue")

	memory.click(`[data-edit="test"]`)
	memory.sees("#editor textarea", "hello world")
	memory.write("#editor textarea", "hello again")
	memory.press("s", chromedp.ModifierMeta)
	memory.sees("#note-test", "hello again")
	memory.closeDialog()

	tell("more thoughts append #test", "Appended to #test.", "more thoughts")
	same("test", "hello again\n\n---\n\nmore thoughts")
	tell("read #test", "Sent #test to agent.", "hello again")
	b.until(`!document.querySelector("#turns").innerText.includes("hello again")`)
	b.sees("#turns mark.tag", "#test")

	for _, command := range []string{"update #test", "[update] #test"} {
		b.say(command)
		b.sees("#editor textarea:read-write", "hello again")
		b.closeDialog()
	}
	b.say("view #test")
	b.sees("#editor-view p", "more thoughts")
	b.counts("#editor-view hr", 1)
	b.counts("#editor-save", 0)
	b.audit("viewer")
	b.closeDialog()
	b.say("update #fresh")
	b.write("#editor textarea:read-write", "started in the editor")
	b.saveNote()
	memory.sees("#note-fresh", "started in the editor")

	b.say("doc #greetings")
	b.sees("#write-up", "goes to reviewer (gpt-4o at 127.0.0.1:")
	b.audit("write-up")
	b.click("#write-up [value=write]")
	b.sees("#toasts", "Writing up #greetings")
	close(writeDoc)
	b.sees("#editor textarea:read-write", "The team said hello.")
	b.sees("#editor-about", "tokens in")
	b.closeDialog()
	memory.sees("#note-greetings .ai", "AI")
	b.say("link #test plan_files/keeper-manual.md")
	b.sees("#toasts", "Linked #test.")
	memory.sees("#note-test .links", "plan_files/keeper-manual.md")
	memory.sees("#note-test .facts", "1 link")
	b.say("[instruct]")
	b.counts("#reference dt", 10)
	b.closeDialog()
	b.write("#message", "delete #test2")
	b.press("\r")
	b.sees("#delete", "Delete the note #test2?")
	same("test2", "the sky is blue")
	b.click("#delete button", "Delete")
	memory.counts("#note-test2", 0)

	tell("[save] #project/frontend layout decisions here", "Saved to #project/frontend.", "layout decisions here")
	tell("[save] #project/backend api design here", "Saved to #project/backend.", "api design here")
	tell("[pull] #project", "Sent #project to agent.", "layout decisions here", "api design here")
	tell("save", "", "save")
	long := strings.TrimSpace(strings.Repeat("A long line of a long note. ", 250))
	tell(long+" save #long", "Saved to #long.", long)
	memory.sees("#note-long .facts", "7k characters")
	memory.audit("memory")
	memory.click("[data-edit=long]")
	memory.sees("#editor textarea", long)
	memory.closeDialog()
	memory.click("[value=tree]")
	memory.sees("#branch-project > details > summary", "project")
	memory.counts("#branch-project .leaf", 2)
	memory.audit("memory-tree")

	b.allow("status of 400", "status of 404")
	for command, hint := range map[string]string{"save #empty": "the sky is blue save #empty", "view #nonexistent": "not found", "read #nonexistent": "o memories found"} {
		b.say(command)
		b.sees("#composer .problem", hint)
		b.sees("#message", command)
	}
	b.write("#message", "Totals are in cents save #design/totals")
	b.audit("thread-keeper")
	if thread := p.thread(id); thread.TurnCount != turns || len(prompts) > 0 {
		t.Errorf("a command for Keeper alone reached the agent: %d turns, want %d", thread.TurnCount, turns)
	}
}

func TestTheMemoryView(t *testing.T) {
	// With a model that has no key, doc stores the transcript. With none, it would pick an installed CLI.
	p := newProject(t, nil, map[string]string{".rota/config.yaml": "model: gpt-4o"})
	p.rota("thread", "new", "--as", "user", "Something to write up")
	b := p.open(p.serve("up").address)
	b.click("nav a", "Memory")
	b.sees(".empty", "Keeper holds your own words")
	b.untilLive()
	b.audit("memory-empty")

	b.click("button", "Create first memory")
	b.press("#Design/API v2!")
	b.sees("#editor [name=tag]", "#Design/API v2!")
	b.click("#tag-hint button", "Use design/api-v2")
	b.write("#editor textarea", "one\ntwo\n\nthree\nfour")
	b.audit("editor")
	b.click("#editor-save")
	b.until(`document.querySelector(".note .preview")?.innerText === "one\ntwo\nthree"`)
	b.sees(".note .facts", "just now")
	b.sees(".note .facts", "19 characters")

	// A new note does not replace one that has its tag.
	b.allow("status of 412")
	b.click("#new-note")
	b.write("#editor [name=tag]", "design/api-v2")
	b.write("#editor textarea", "Tabs, not spaces")
	b.press("s", chromedp.ModifierCtrl)
	b.sees("#conflict", "exists already")
	b.write("#editor [name=tag]", "Style")
	b.sees("#tag-hint", "this is #style")
	b.saveNote()
	b.counts(".note", 2)
	p.holds(p.note("design/api-v2"), "four")

	b.write("[name=q]", "#DESIGN")
	b.counts(".note", 1)
	b.click("[value=tree]")
	b.counts(".leaf", 1)
	b.click("#branch-design summary")
	b.counts(".leaf", 0)
	b.click("#branch-design summary")
	b.sees(`.leaf[href="/memory/design/api-v2"]`, "one")
	b.click(`[name=as][value=""]`)
	b.write("[name=q]", "spaces tabs")
	b.sees(".note:only-child", "Tabs")

	b.click("[data-delete]")
	b.sees("#delete", "Delete the note #style?")
	b.click("#delete button", "Delete")
	b.sees(".empty", "No note matches")

	b.click("[data-opens=reference]")
	b.sees("#reference", "Two kinds of note")
	b.audit("reference")

	for _, view := range []string{"/memory", "/agents", "/inbox"} {
		b.visit(view)
		for command, shown := range map[string][2]string{
			"update #design/api-v2": {"#editor textarea:read-write", "four"}, "view #design/api-v2": {"#editor-view", "four"},
			"doc #summary": {"#write-up", "Something to write up"}, "[instruct]": {"#reference", "commands"},
		} {
			b.press("k", chromedp.ModifierCtrl)
			b.write("#command textarea", command)
			b.counts("#command mark.verb", 1)
			if view == "/inbox" && strings.HasPrefix(command, "view") {
				b.audit("command")
			}
			b.press("\r")
			b.sees(shown[0], shown[1])
			b.counts("dialog", 1)
			b.closeDialog()
		}
	}
	if tags := strings.Fields(p.rota("keeper", "tree")); slices.Contains(tags, "#style") {
		t.Errorf("the notes are %s", tags)
	}
}

func TestTwoTabsNeverOverwriteAnEdit(t *testing.T) {
	p := newProject(t, nil, nil)
	p.rota("keeper", "save", "plan", "first")
	one := p.open(p.serve("up").address)
	one.visit("/memory")
	two := one.another("/memory")
	edit := func(b *tab, text string) {
		t.Helper()
		b.click("[data-edit=plan]")
		b.write("#editor textarea", text)
		b.saveNote()
	}

	one.click("[data-edit=plan]")
	one.sees("#editor textarea", "first")
	edit(two, "second")
	one.sees("#editor textarea", "second")
	one.sees(".note", "second")

	one.write("#editor textarea", "mine, unsaved")
	edit(two, "third")
	one.sees("#conflict", "third")
	one.sees("#editor textarea", "mine, unsaved")
	one.audit("editor-conflict")
	one.allow("status of 412")
	one.press("s", chromedp.ModifierCtrl)
	for range 3 {
		one.press(kb.Escape)
	}
	one.sees("#editor textarea", "mine, unsaved")
	p.holds(p.note("plan"), "third")
	one.click("#take-theirs")
	one.sees("#editor textarea", "third")
	one.sees("#set-aside", "mine, unsaved")
	one.press(kb.Escape)
	one.sees("#editor .problem", "set aside is not saved")
	one.shoot("editor-set-aside")
	one.click("#back-to-mine")
	one.sees("#editor textarea", "mine, unsaved")
	edit(two, "fourth")
	one.click("#keep-mine")
	two.sees(".note", "mine, unsaved")

	one.click("[data-edit=plan]")
	one.write("#editor textarea", "outlives the note")
	p.rota("keeper", "delete", "plan")
	one.sees("#conflict", "has been deleted")
	one.click("#keep-mine")
	two.sees(".note", "outlives the note")
}
