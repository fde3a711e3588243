package browser

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

const troubledTeam = `
model: gpt-4o
agents:
  coder: {}
  writer: {runner: script, command: [sh, writer.sh]}
`

// writer does what the latest words of its prompt call for.
const writer = `case $(cat) in
*"use the post"*) echo posted > mail.txt ;;
*"Send the mail"*) echo "STUCK: no mail server"; exit ;;
*"Gut the test"*) echo true > check_test.sh ;;
*"Add the model"*) echo model > model.txt ;;
*) echo draft > draft.txt ;;
esac
echo DONE
`

// ended runs a thread or a plan to whatever end, and returns its id.
func (p *project) ended(args ...string) string {
	p.Helper()
	var said strings.Builder
	cmd := p.command(append(args, "--json")...)
	cmd.Stderr = &said
	out, _ := cmd.Output()
	var result struct{ ID string }
	if json.Unmarshal(out, &result) != nil || result.ID == "" {
		p.Fatalf("rota %q printed %s%s", args, out, &said)
	}
	return result.ID
}

func (p *project) nameTheUser() {
	git := exec.Command("sh", "-c", "git config user.name test && git config user.email test@example.invalid")
	git.Dir, git.Env = p.root, p.env
	p.must(git.Run())
}

// deals presses a button on the card with these words, and waits for that card to go.
func (b *tab) deals(words, button string) {
	b.Helper()
	card := b.card(words)
	b.click(card+" button", button)
	b.counts(card, 0)
}

// card returns the selector of the Inbox's card with these words.
func (b *tab) card(words string) string {
	b.Helper()
	b.sees(".need", words)
	return "#" + value[string](b, `[...document.querySelectorAll(".need")].find((e) => e.innerText.includes(`+js(words)+`)).id`)
}

func TestEachCardOfTheInboxDealsWithItsNeed(t *testing.T) {
	testenv.RequireLong(t)
	var hasKey atomic.Bool
	p := newProject(t, func(r fakemodel.Request) fakemodel.Reply {
		switch {
		case strings.Contains(r.Text(), "Needs a key") && !hasKey.Load():
			return fakemodel.Reply{Fault: fakemodel.Unauthorized}
		case strings.Contains(r.Text(), "Read a lot") && len(r.Messages) < 3:
			return call("", "read_file", "path", "writer.sh")
		}
		return fakemodel.Reply{Text: "DONE"}
	}, map[string]string{
		".rota/config.yaml": troubledTeam, "writer.sh": writer, "check_test.sh": "false\n",
		"plan.md": "# Refunds\n\n- [ ] Model\n  Add the model.\n- [ ] Mail by plan\n  Send the mail.\n",
	})
	p.nameTheUser()
	run := func(args ...string) string { return p.ended(append([]string{"run", "--rounds", "1"}, args...)...) }
	failed := run("-a", "coder", "Needs a key")
	costly := run("-a", "coder", "--max-tokens", "100", "Read a lot")
	stuck := run("-a", "writer", "Send the mail today")
	run("-a", "writer", "--isolate", "Draft one")
	run("-a", "writer", "--isolate", "Draft two")
	plan := p.ended("plan", "run", "plan.md", "-a", "writer", "--into", "night", "--until", "true", "--rounds", "1")
	gutted := run("-a", "writer", "--until", "sh check_test.sh", "Gut the test")

	// The writer is not served, so its threads need runs of their own.
	b := p.open(p.serve("up", "-a", "coder").address)
	b.until(`document.title.startsWith("(8) ")`)
	b.visit("/inbox")
	var status view.Status
	p.must(json.Unmarshal([]byte(p.rota("status", "--json")), &status))
	b.counts(".need", len(status.Needs))
	b.sees(b.card("Needs a key")+` a[href="/threads/`+failed+`"]`, "Needs a key")
	b.sees(b.card("Read a lot"), "of 100 are spent")
	b.sees(b.card("by plan"), "no mail server")
	b.audit("inbox-needs")

	b.deals("Gut the test", "Accept the tests")
	b.deals("Needs a key", "Put aside")
	b.until(`document.title.startsWith("(6) ")`)
	p.holds(p.rota("status"), "Put aside in the console's Inbox: 1")
	if accepted := p.thread(gutted); !accepted.Verified || accepted.Rounds != 1 {
		t.Errorf("after accepting: %+v", accepted)
	}
	b.click("#aside summary")
	b.click("#aside button", "Bring back")
	hasKey.Store(true)
	b.deals("Needs a key", "Try again")
	b.write(b.card("Read a lot")+" [name=max_tokens]", "9000")
	b.deals("Read a lot", "Resume with more")
	b.write(b.card("mail today")+" textarea", "Then use the post")
	b.deals("mail today", "Reply")
	b.write(b.card("by plan")+" textarea", "Then use the post")
	b.deals("by plan", "Retry")
	for _, id := range []string{failed, costly, stuck, plan} {
		p.rota("attach", id)
	}

	b.click(b.card("Draft two")+" summary", "Discard")
	b.deals("Draft two", "Delete for good")
	b.deals("Draft one", "Merge")
	p.holds(p.file("draft.txt"), "draft")
	// The plan has the same file as the user's folder, where git does not know it.
	b.allow("status of 409")
	b.click(b.card("Refunds")+" button", "Merge into my branch")
	b.sees(".need .problem", "Nothing was merged")
	p.must(os.Remove(filepath.Join(p.root, "mail.txt")))
	b.deals("Refunds", "Merge into my branch")
	p.holds(p.file("model.txt")+p.file("mail.txt"), "model\nposted")
	b.sees(".empty", "Nobody is waiting")
	b.until(`document.title.startsWith("Inbox")`)

	b.visit("/threads/" + gutted)
	b.click("#thread-head button", "Reopen")
	b.write("#resume textarea", "Once more")
	b.write("#resume [name=rounds]", "1")
	b.click("#resume button", "Resume")
	b.sees("#turn-4 header", "writer")
	b.sees("#thread-head button", "Reopen")
}

func TestALateDenialSaysThatTheCommandRan(t *testing.T) {
	p := newProject(t, lines(map[string][]fakemodel.Reply{"coder": {
		call("", "ask_human", "question", "Is **this** <b>right</b>?"), call("", "run_shell", "command", "touch ran"), {Text: "Done."},
	}}), map[string]string{".rota/config.yaml": settings, "AGENTS.md": "Count in cents. The key is " + aKey + ".\n"})
	b := p.open(p.serve("up").address)
	b.visit("/agents")
	b.sees("#agent-coder .pill", "idle")
	id := p.rota("thread", "new", "--as", "user", "-a", "coder", "--role", "coder=Mind the cart", "--rounds", "1", "Touch a file")
	b.sees("#agent-coder .pill", "has a question")

	b.visit("/inbox")
	b.sees(`.request a[href="/threads/`+id+`"]`, "Touch a file")
	b.sees(".question strong", "this")
	b.sees(".question", "<b>right</b>")
	b.write(".request textarea", "Yes")
	b.click("button", "Answer")
	b.sees(".request", "touch ran")

	// The denial is held on its way, until the approval has got there.
	b.allow("status of 409")
	value[bool](b, `{ const real = fetch, held = new Promise((done) => window.release = done);
		window.fetch = async (path, options) => (options?.method === "POST" && await held, real(path, options)); true }`)
	b.click("button", "Deny")
	request := strings.TrimPrefix(value[string](b, `document.querySelector(".request").id`), "request-")
	p.rota("approve", request)
	b.counts(".request", 0)
	value[bool](b, "release(), true")
	b.sees(".toast.bad", "it was approved first, so the command ran")
	late, _ := p.command("deny", request).CombinedOutput()
	p.holds(string(late), "so the command ran")

	p.rota("attach", id)
	b.visit("/sessions")
	b.write("[type=search]", aKey)
	b.sees(".empty", "No session matches")
	b.write("[type=search]", "CENTS ran")
	b.sees("#list .gist", "Count in cents")
	b.audit("sessions-search")
	b.click("#list a")
	b.untilLive()
	b.click(".step.system summary")
	b.sees(".step.system pre", "Mind the cart")
	b.sees(".step.system pre", "Count in cents")
	b.until(`!document.body.innerText.includes(%s)`, aKey)
	b.write("[type=search]", " ")
	b.sees(".step.system .gist", "Mind the cart")
	b.sees(".step.user .gist", "user: Touch a file")
	b.audit("session-told")
	p.holds(p.rota("sessions", "search", "mind", "cart"), "Mind the cart")
}

const aKey = "ghp_" + "aB3dE6aB3dE6aB3dE6aB3dE6aB3dE6aB3dE6"

func TestProjectsMarksWhatIsNotSure(t *testing.T) {
	p := newProject(t, nil, nil)
	const app = "import express from 'express'\nconst app = express()\nconst cart = express.Router()\ncart.get('/items', show)\napp.use(prefix(), cart)\n"
	web := p.sibling("shop-web", map[string]string{"package.json": `{"dependencies": {"express": "5"}}`, "app.ts": app})
	p.rota("link", web.root)
	b := p.open(p.serve("up").address)
	b.visit("/projects")
	b.sees(".entries li", "prefix unknown")
	b.counts(".stale", 0)

	testenv.WriteFile(t, filepath.Join(web.root, "app.ts"), app+"app.post('/refunds', add)\n")
	b.visit("/projects")
	b.sees(".project:nth-child(2) .stale", "its source has changed")
	b.audit("projects-stale")
	b.click(".stale button")
	b.sees(".entries li", "/refunds")
	b.counts(".stale", 0)
}
