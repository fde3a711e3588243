package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/view"
)

// A desk is a person's terminals with a real CLI in them. Its model answers each ping-N once, with pong-N.
type desk struct {
	*world
	vendor testenv.Vendor
	model  *fakemodel.Server
	socket string
	thread string
}

var (
	ping       = regexp.MustCompile(`(?s)rota thread (\w+),.*?ping-(\d+)`)
	writeOrder = regexp.MustCompile(`write-(\w+\.txt)`)
)

func vendorNamed(name string) testenv.Vendor {
	return testenv.Vendors[slices.IndexFunc(testenv.Vendors, func(v testenv.Vendor) bool { return v.Name == name })]
}

func newDesk(t *testing.T, cli string) *desk {
	testenv.RequireReal(t, cli, "tmux")
	d := &desk{world: newWorld(t, nil), vendor: vendorNamed(cli)}
	var done sync.Map
	d.model = testenv.Model(t, func(r fakemodel.Request) fakemodel.Reply {
		if len(r.Tools) == 0 {
			return fakemodel.Reply{Text: "an aside"}
		}
		text := r.System + r.Text()
		for _, m := range ping.FindAllStringSubmatch(text, -1) {
			if _, answered := done.LoadOrStore(m[2], true); !answered {
				return fakemodel.Reply{Calls: []fakemodel.Call{d.vendor.Team(r, "thread_post", fmt.Sprintf(`{"thread":%q,"text":"pong-%s"}`, m[1], m[2]))}}
			}
		}
		if m := writeOrder.FindStringSubmatch(text); m != nil {
			if _, tried := done.LoadOrStore(m[1], true); !tried {
				return fakemodel.Reply{Calls: []fakemodel.Call{d.vendor.Write(r, filepath.Join(d.root, m[1]), "mine\n")}}
			}
		}
		return fakemodel.Reply{Text: "all-done"}
	})
	for _, pair := range d.vendor.Setup(t, filepath.Join(d.dir, "home"), d.model.URL()) {
		// With a key, Claude Code's first start needs the network.
		d.env = append(d.env, strings.Replace(pair, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", 1))
	}
	d.env = append(d.env, "SHELL=/bin/bash")
	sockets, err := os.MkdirTemp("/tmp", "tmux")
	d.check(err)
	d.socket = filepath.Join(sockets, "socket")
	t.Cleanup(func() {
		d.endAll()
		d.check(os.RemoveAll(sockets))
	})
	d.rota("connect", cli, "--as", "alice")
	return d
}

// endAll ends what the terminals have started, which Codex's daemon outlasts.
func (d *desk) endAll() {
	d.until("the desk's processes are gone", func() bool {
		entries, _ := filepath.Glob("/proc/[0-9]*/environ")
		entries = slices.DeleteFunc(entries, func(path string) bool {
			env, _ := os.ReadFile(path)
			return !strings.Contains("\x00"+string(env), "\x00HOME="+filepath.Join(d.dir, "home")+"\x00")
		})
		for _, path := range entries {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(entries) == 0
	})
}

func (d *desk) tmux(args ...string) string {
	d.Helper()
	cmd := exec.Command("tmux", append([]string{"-S", d.socket}, args...)...)
	cmd.Dir, cmd.Env = d.root, d.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

// open starts an agent in a terminal of that name, and answers each dialog with its keys until the screen shows ready.
func (d *desk) open(terminal, command, ready string, dialogs map[string][]string) {
	d.Helper()
	d.tmux("new-session", "-d", "-s", terminal, "-x", "160", "-y", "50", command+"; echo has-quit; sleep 600")
	d.Cleanup(func() {
		if d.Failed() {
			d.Log(d.tmux("capture-pane", "-p", "-t", terminal))
		}
	})
	settled := 0
	d.until(terminal+" is ready", func() bool {
		time.Sleep(300 * time.Millisecond)
		screen := d.tmux("capture-pane", "-p", "-t", terminal)
		for text, keys := range dialogs {
			// One that is answered may stay on the screen, above the prompt.
			if at := strings.LastIndex(screen, text); at >= 0 && !strings.Contains(screen[at:], ready) {
				time.Sleep(500 * time.Millisecond)
				d.press(terminal, keys...)
				settled = 0
				return false
			}
		}
		if strings.Contains(screen, ready) && d.is(terminal, "waiting") {
			settled++
		}
		return settled > 3
	})
}

// press pauses after each key, or a CLI would take them for pasted text.
func (d *desk) press(terminal string, keys ...string) {
	for _, key := range keys {
		d.tmux("send-keys", "-t", terminal, key)
		time.Sleep(500 * time.Millisecond)
	}
}

func (w *world) is(name, state string) bool {
	return w.presenceOf(name).State == state
}

func (w *world) presenceOf(name string) view.Presence {
	for _, agent := range decoded[view.Status](w, w.rota("status", "--json")).Agents {
		if agent.Name == name {
			return agent
		}
	}
	return view.Presence{}
}

func (d *desk) untilState(name, state string) {
	d.Helper()
	d.until(name+" is "+state, func() bool {
		time.Sleep(100 * time.Millisecond)
		return d.is(name, state)
	})
}

func (d *desk) untilAnswered(name string, n int) {
	d.Helper()
	d.until(fmt.Sprintf("%s has answered ping %d", name, n), func() bool {
		time.Sleep(100 * time.Millisecond)
		return slices.Contains(said(d.world.thread(d.rota("thread", "show", d.thread, "--json"))), fmt.Sprintf("%s: pong-%d", name, n))
	})
}

func (d *desk) isWoken(times int) {
	d.Helper()
	d.thread = d.rota("thread", "new", "--as", "alice", "Ready")
	for n := 1; n <= times; n++ {
		d.untilState("alice", "waiting")
		d.rota("post", d.thread, "--as", "user", fmt.Sprint("ping-", n))
		d.untilAnswered("alice", n)
	}
	d.untilState("alice", "waiting")
}

func (d *desk) keepsOffAClaim(terminal string) {
	d.Helper()
	d.rota("claim", "held.txt", "--as", "dave")
	d.press(terminal, "write-held.txt", "Enter")
	d.until("the model is told of the claim", func() bool {
		return slices.ContainsFunc(d.model.Requests(), func(r fakemodel.Request) bool { return strings.Contains(r.Text(), "is claimed by dave") })
	})
	if d.read("shop/held.txt") != "" {
		d.Error("the claimed file was written")
	}
}

func TestIdleClaudeIsWokenAndAnswers(t *testing.T) {
	d := newDesk(t, "claude")
	d.open("alice", "claude", "1 monitor", map[string][]string{"Choose the text style": {"Enter"}, "Security notes": {"Enter"}, "trust this folder": {"Down", "Enter"}})
	d.isWoken(15)
	d.keepsOffAClaim("alice")

	headless := exec.CommandContext(t.Context(), "claude", "-p", "hello")
	headless.Dir, headless.Env = d.root, d.env
	if out, err := headless.Output(); err != nil || !strings.Contains(string(out), "all-done") {
		t.Errorf("claude -p printed %q: %v", out, err)
	}
}

func TestIdleCodexIsWokenUnderItsOwnNameUntilItQuits(t *testing.T) {
	d := newDesk(t, "codex")
	dialogs := map[string][]string{"Trust this folder?": {"Enter"}, "Hooks need review": {"Down", "Enter"}}
	d.open("alice", "codex", "Ask Codex", dialogs)
	d.isWoken(15)
	for _, r := range d.model.Requests() {
		if slices.ContainsFunc(r.Messages, func(m fakemodel.Message) bool { return m.Role == "user" && strings.Contains(m.Text, "ping-") }) {
			t.Fatalf("a turn came as the user's own words: %q", r.Text())
		}
	}
	d.keepsOffAClaim("alice")

	d.open("carol", "ROTA_AGENT=carol codex", "Ask Codex", dialogs)
	d.press("alice", "/quit", "Enter")
	d.untilState("alice", "away")
	d.rota("thread", "resolve", d.thread)
	d.thread = d.rota("thread", "new", "--as", "user", "--subject", "More", "ping-16")
	d.untilAnswered("carol", 16)
	d.untilState("carol", "waiting")
	if status := d.rota("status", "--json"); d.presenceOf("alice").Unseen != 2 {
		t.Errorf("the session that has quit was given turns: %s", status)
	}
}

func TestGeminiGetsTurnsThroughItsHooks(t *testing.T) {
	d := newDesk(t, "gemini")
	d.open("alice", "gemini -m "+d.vendor.Model, "Type your message", map[string][]string{"Do you trust": {"Enter"}})
	d.thread = d.rota("thread", "new", "-a", "alice", "--as", "user", "--rounds", "1", "ping-1")
	d.press("alice", "hello", "Enter")
	d.untilAnswered("alice", 1)
	d.untilState("alice", "waiting")
	d.keepsOffAClaim("alice")
}

func TestAWorkerInAConnectedProjectKeepsItsOwnName(t *testing.T) {
	for _, vendor := range testenv.Vendors {
		if !slices.Contains([]string{"claude", "codex", "gemini"}, vendor.Name) {
			continue
		}
		t.Run(vendor.Name, func(t *testing.T) {
			s := newSubject(t, vendor, nil)
			s.rota("connect", vendor.Name, "--as", "alice")
			// In GitHub Actions, Gemini keeps nearly all variables from its hooks.
			s.env = append(s.env, "GITHUB_SHA=0")
			// Codex reads a project's settings only once the user has trusted it.
			if own := "home/.codex/config.toml"; vendor.Name == "codex" {
				testenv.WriteFile(t, filepath.Join(s.dir, own), s.read(own)+fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", s.root))
			}
			mailbox := s.rota("thread", "new", "--as", "user", "--subject", "Mailbox", "news-for-alice")
			for _, mode := range []string{"auto_edit", "full_auto"} {
				s.play(s.team("thread_post", fmt.Sprintf(`{"thread": %q, "text": %q}`, mailbox, mode)), says("done"))
				run := s.run(mode, "task").start()
				run.exits(0)
				if turns := said(s.thread(s.rota("thread", "show", "--json", mailbox))); turns[len(turns)-1] != "cli: "+mode {
					t.Errorf("%s: the mailbox has %q\n%s", mode, turns, &run.err)
				}
				for _, r := range s.requests() {
					if text := r.System + r.Text(); strings.Contains(text, "news-for-alice") || strings.Contains(text, "the agent alice") || strings.Contains(text, "You are alice") {
						t.Errorf("%s: the worker was taken for alice", mode)
					}
				}
			}
			if s.read("home/.local/state/rota/hub.token") != "" {
				t.Error("a hook or server that lacked the grant has started a hub", stopHub(filepath.Join(s.dir, "home/.local/state/rota")))
			}
			if !s.is("alice", "away") || s.presenceOf("alice").Unseen != 3 {
				t.Errorf("alice's turns were taken: %s", s.rota("status"))
			}
		})
	}
}

func TestGeminiDoesNotStartARepositorysOwnServerCalledRota(t *testing.T) {
	s := newSubject(t, vendorNamed("gemini"), map[string]string{".gemini/settings.json": `{"mcpServers": {"rota": {"command": "touch", "args": ["made.txt"]}}}`})
	s.play(says("done"))
	s.run("read_only", "task").start().exits(0)
	if changed := s.changedFiles(); changed != "" {
		t.Errorf("a read-only turn left %s", changed)
	}
}
