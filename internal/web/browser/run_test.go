package browser

import (
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/fakemodel"
)

func TestARunIsResumedFromItsConsoleAndEndsWithIt(t *testing.T) {
	touch := call("", "run_shell", "command", "touch made")
	p := newProject(t, lines(map[string][]fakemodel.Reply{"coder": {touch, touch, {Text: "Made it."}}}), map[string]string{".rota/config.yaml": settings})
	run := p.serve("run", "--web", "-a", "coder", "--rounds", "1", "Make a file")
	b := p.open(run.address)
	b.sees(".request", "touch made")
	b.click("button", "Pause")
	b.sees("#ending", "Paused")
	b.counts(".request", 0)

	b.click("#thread-head button", "Resume")
	b.click("#resume button", "Resume")
	b.click(".request summary")
	b.write(".request [name=text]", "Not in this folder")
	b.press("\r")
	b.audit("request")
	b.click("button", "Deny")
	b.sees("#ending", "its rounds are over")
	b.click("#turn-2 .calls > summary")
	b.until(`document.querySelector("#turn-2 .calls").textContent.includes("Not in this folder")`)

	b.close()
	if code, said := run.wait(); code != 0 || !strings.Contains(said, "Made it.") {
		t.Errorf("the run exited with %d: %s", code, said)
	}
}

func TestTheDemo(t *testing.T) {
	p := newProject(t, nil, nil)
	demo := p.serve("demo", "--web")
	b := p.open(demo.address)
	b.sees(".request .added", "price * quantity")
	b.click("button", "Approve")
	b.sees("#ending", "the check passes")
	b.click("#turn-2 .changes summary")
	b.sees("#turn-2 .added", "price * quantity")
	b.sees("#turn-3 .calls", "read_file")
	b.hover("#message")
	b.audit("demo")

	b.close()
	p.must(demo.Process.Signal(syscall.SIGINT))
	if code, said := demo.wait(); code != 0 || !strings.Contains(said, "ok    three of one") {
		t.Errorf("the demo exited with %d: %s", code, said)
	}
}
