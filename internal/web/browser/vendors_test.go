package browser

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func TestRealCLIsInTheConsole(t *testing.T) {
	testenv.RequireLong(t)
	for _, vendor := range testenv.Vendors {
		if slices.Contains([]string{"claude", "codex"}, vendor.Name) {
			t.Run(vendor.Name, func(t *testing.T) { showRealCLI(t, vendor) })
		}
	}
}

// showRealCLI has one call approved and one denied, and then looks at the usage and the session.
func showRealCLI(t *testing.T, vendor testenv.Vendor) {
	testenv.RequireReal(t, vendor.Name)
	p := newProject(t, nil, nil)
	var asked atomic.Int32
	model := testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
		switch asked.Add(1) {
		case 1:
			return fakemodel.Reply{Calls: []fakemodel.Call{vendor.Write(r, filepath.Join(p.root, "approved.txt"), "written\n")}}
		case 2:
			return fakemodel.Reply{Calls: []fakemodel.Call{vendor.Shell(r, "echo ran > denied.txt")}}
		}
		return fakemodel.Reply{Text: "One of **two** is done."}
	})
	p.env = append(p.env, vendor.Setup(t, filepath.Dir(p.home), model.URL())...)
	b := p.open(p.serve("up", "-a", "cli="+vendor.Name, "--approval", "ask").address)
	id := p.rota("thread", "new", "--as", "user", "-a", "cli="+vendor.Name, "--approval", "ask", "--role", "cli=Mind the cart", "--rounds", "1", "Write two files")

	b.visit("/inbox")
	b.sees(".request", "approved.txt")
	b.sees(".request .source", "Write two files")
	b.audit("inbox-" + vendor.Name)
	b.click("button", "Approve")
	b.sees(".request", "echo ran > denied.txt")
	b.click(".request .source")
	b.untilLive()
	b.click(".request button", "Deny")
	b.sees("#turn-2 strong", "two")
	p.holds(p.file("approved.txt"), "written")
	if left, _ := filepath.Glob(filepath.Join(p.root, "denied*")); len(left) > 0 {
		t.Errorf("the denied command has left %q", left)
	}

	// The model bills 110 tokens for each of its three answers.
	b.sees("#turn-2 header", "330")
	b.sees("#budget", "330")
	b.sees("#budget", fmt.Sprintf("$%.4f", *p.thread(id).Usage.CostUSD))
	b.audit("thread-" + vendor.Name)

	b.click("#sections a", "Sessions")
	b.click("#list a", vendor.Name)
	b.click(".step.system summary")
	b.sees(".step.system pre", "Mind the cart")
	b.sees(".step.user .gist", "user: Write two files")
	b.sees(".step .call", "denied.txt")
	b.sees(".step .pill", "denied")
	b.sees(".step strong", "two")
	b.audit("session-" + vendor.Name)
}
