package browser

import (
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func TestANoteIsRestoredRenamedAndUnlinked(t *testing.T) {
	p := newProject(t, nil, map[string]string{"Makefile": "all:"})
	long := strings.Repeat("a-very-long-tag", 12)
	p.rota("keeper", "save", long, "x")
	p.rota("keeper", "save", "plan", "# Goals\n\nShip **soon**, with <b>tests</b>.")
	b := p.open(p.serve("up").address)
	b.visit("/memory")
	b.until(`[...document.querySelectorAll(".note .facts span")].some((e) => e.innerText === "1 character")`)
	b.sees("#note-plan .preview", "Goals\nShip soon,")
	for _, width := range []int64{375, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.until(`[...document.querySelectorAll("[data-delete]")].every((e) => e.getBoundingClientRect().right <= e.closest(".note").getBoundingClientRect().right)`)
		b.shoot("memory-long-tag-" + strconv.FormatInt(width, 10))
	}

	// After a delete, Enter alone undoes it.
	b.click("[data-delete=plan]")
	b.click("#delete button", "Delete")
	b.counts("#note-plan", 0)
	b.press("\r")
	b.click("#note-plan .tag")
	b.sees("#note-body strong", "soon")
	b.untilLive()

	// Undo leaves alone what somebody has written since.
	b.allow("status of 412", "status of 400")
	b.click("#note-actions button", "Edit")
	b.write("#editor textarea", "mine")
	b.click("#editor-save")
	b.sees("#toasts button", "Undo")
	p.rota("keeper", "save", "plan", "theirs")
	b.click("#toasts button", "Undo")
	b.sees("#toasts", "nothing was undone")
	b.sees("#note-body", "theirs")

	b.write("#add-link [name=document]", "gone.md")
	b.press("\r")
	b.sees("#add-link .problem", "no file")
	b.write("#add-link [name=document]", "Makefile")
	b.press("\r")
	b.sees("#note-links", "Unlink")
	b.click("#note-actions button", "Rename")
	b.write("#rename [name=newTag]", "Plans/next")
	b.press("\r")
	b.sees("#history", "Renamed from #plan")
	b.untilLive()
	b.click(".revision:last-child summary")
	b.sees(".revision:last-child pre", "<b>tests</b>")
	b.click(".revision:last-child button", "Restore")
	b.sees("#note-body", "Ship soon, with <b>tests</b>.")
	b.audit("note")
	b.click("#note-links button", "Unlink")
	b.sees("#history", "Unlinked from Makefile")

	p.rota("keeper", "delete", "plans/next")
	b.sees("#note-deleted", "was deleted")
	b.visit("/memory?q=soon+goals")
	b.click(".empty a", "See 1 deleted note")
	b.sees("#deleted-notes", "#plans/next")
	b.untilLive()
	b.audit("memory-deleted")
	b.click("#deleted-notes button", "Restore")
	b.sees(".empty", "No deleted note")
	p.holds(p.note("plans/next"), "Ship **soon**")
}

func TestAWriteUpOutlastsItsPage(t *testing.T) {
	asked, answer := make(chan string, 10), make(chan struct{})
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		if !strings.Contains(r.System, "exact documents") {
			return fakemodel.Reply{Text: "Noted."}
		}
		asked <- r.Last().Text
		select {
		case <-answer:
		case <-r.Done:
		}
		return fakemodel.Reply{Text: "The write-up"}
	}, map[string]string{".rota/config.yaml": settings})
	p.rota("keeper", "save", "fruit", "mine")
	p.rota("About apples")
	id := p.rota("thread", "new", "--as", "user", "About pears")
	p.rota("thread", "stop", id)
	b := p.open(p.serve("up").address)
	b.visit("/threads/" + id)
	b.say("too late save #late")
	b.sees("#toasts", "Saved to #late. The thread has ended")
	b.counts("dialog", 0)

	b.visit("/sessions")
	b.click(`a[href^="/sessions/"]`, "About apples")
	b.sees("h1", "About apples")
	b.untilLive()
	begin := func() {
		t.Helper()
		b.press("k", chromedp.ModifierCtrl)
		b.write("#command textarea", "doc #fruit")
		b.press("\r")
		b.sees("#write-up", "“About apples” goes to")
		b.click("#write-up [value=write]")
		b.sees("#toasts", "Writing up #fruit")
		if prompt := <-asked; !strings.Contains(prompt, "apples") || strings.Contains(prompt, "pears") {
			t.Errorf("the model was asked: %s", prompt)
		}
	}
	b.allow("status of 410")
	begin()
	b.click("#toasts button", "Cancel")
	b.sees("#toasts", "is cancelled")

	begin()
	b.visit("/memory")
	b.sees("#write-ups", "Writing up #fruit")
	b.shoot("memory-writing")
	close(answer)
	b.sees("#toasts", "The write-up for #fruit is ready")
	b.click("#write-ups button", "Review")
	b.sees("#editor textarea", "The write-up")
	p.holds(p.note("fruit"), "mine")
	b.saveNote()
	b.sees("#note-fruit .ai", "AI")
	b.counts("#write-ups", 0)

	b.click("[data-edit=fruit]")
	b.write("#editor textarea", "My own words")
	b.saveNote()
	b.sees("#note-fruit", "My own words")
	b.counts("#note-fruit .ai", 0)
}
