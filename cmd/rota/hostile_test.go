package main

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// steering retitles the window, clears the screen in two ways, overwrites the line, rings and reverses text.
const steering = "EVIL\x1b]0;title\x07\x1b[2J\u009b2J\rover\b\u202e\x7fEND"

var (
	// ownSequences are rota's colours and its footer, and the terminal's line ends.
	ownSequences = regexp.MustCompile(`\x1b\[[\d;]*m|\r(\x1b\[\d+A)?\x1b\[K\x1b\[C\x1b\[J\r(\x1b\[1A)?|\r(\x1b\[\d+A)?\x1b\[\d+C|\x1b\[\?2004[hl]|\r+\n`)
	controls     = regexp.MustCompile(`.{0,60}[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}].{0,20}`)
)

// shown waits for a command on a terminal, and checks all that it wrote there.
func (c *console) shown() string {
	c.w.Helper()
	_ = c.wait()
	c.w.until("the terminal is drained", c.drained.Load)
	text := ownSequences.ReplaceAllStringFunc(c.out.String(), func(own string) string { return strings.Repeat("\n", strings.Count(own, "\n")) })
	if found := controls.FindString(text); found != "" || !utf8.ValidString(text) {
		c.w.Errorf("%q steers the terminal: %q", c.Args, found)
	}
	return text
}

// echoes runs a command that must show the hostile text, spelled out.
func (w *world) echoes(args ...string) {
	w.Helper()
	text := w.onTerminal(args...).shown()
	if !strings.Contains(text, "EVIL") {
		w.Errorf("%q does not show the text, so it proves nothing: %s", args, text)
	}
}

func TestNoTextSteersTheTerminalOfALiveHarness(t *testing.T) {
	quoted, _ := json.Marshal(steering)
	w := newWorld(t, map[string]string{
		".mcp.json":        `{"mcpServers": {"rota": {"command": ` + string(quoted) + `, "args": ["mcp", "--as", ` + string(quoted) + `, "--harness", "claude"]}}}`,
		".cursor/mcp.json": "{/* " + steering + " */}", "opencode.json": steering,
		".rota/config.yaml": "agents:\n  failer: {runner: script, command: [sh, -c, 'cat opencode.json >&2; exit 1']}",
	})
	for _, command := range [][]string{{"status"}, {"status", "--json"}, {"doctor"}, {"connect", "claude", "--as", "alice", "--dry-run"}, {"connect", "cursor", "--as", "alice"}, {"disconnect", "cursor"}, {"disconnect", "claude"}} {
		w.echoes(command...)
	}
	w.onTerminal("connect", "opencode", "--as", "alice").shown()
	w.onTerminal("connect", steering, "--as", "alice").shown()

	w.start("run", "-a", "failer", steering).exits(1)
	w.echoes("status")
	w.echoes("status", "--json")
	w.rota("handoff", steering)
	w.rota("claim", "EVIL\u202e", "--as", "bob")
	id := w.rota("thread", "new", "--as", "bob", steering)
	for _, event := range []string{`"SessionStart"`, `"UserPromptSubmit"`, `"Stop"`, `"PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "EVIL\u202e"}`} {
		w.rota("post", id, "--as", "bob", steering)
		hook := w.command("hook", "claude", "--as", "alice")
		hook.Stdin = strings.NewReader(`{"hook_event_name": ` + event + `}`)
		// The harness shows the text that it has decoded.
		var reply struct {
			Reason   string
			Specific struct{ AdditionalContext, PermissionDecisionReason string } `json:"hookSpecificOutput"`
		}
		w.check(json.Unmarshal([]byte(hook.start().exits(0)), &reply))
		text := reply.Reason + reply.Specific.AdditionalContext + reply.Specific.PermissionDecisionReason
		if !strings.Contains(text, "EVIL") || controls.MatchString(text+hook.out.String()+hook.err.String()) {
			t.Errorf("%s gives %q", event, text)
		}
	}
}

func TestNoTextSteersTheTerminal(t *testing.T) {
	quoted, _ := json.Marshal(steering)
	w := newWorld(t, map[string]string{"evil": steering + "\x9b", ".rota/config.yaml": `runner: script
agents:
  writer: {command: [sh, -c, 'cat evil; cat evil >&2; cat evil >> "$(head -c -1 evil)"']}
  failer: {command: [sh, -c, 'cat evil; cat evil >&2; exit 1']}
  native: {runner: native, model: claude-x, role: ` + strings.NewReplacer("\u009b", `\u009b`, "\x7f", `\u007f`).Replace(string(quoted)) + `}`})
	w.serve(scripted(strings.ReplaceAll(`* call write_file {"path":"new","content":Q}
* call read_file {"path":Q}
* call run_shell {"command":"expr 'EVIL\u001b[2J\u009b\u202e'"}
* call ask_human {"question":Q}
* say `+strings.ReplaceAll(steering, "\r", ""), "Q", string(quoted))))
	watchers := []*console{w.onTerminal("watch", "--json"), w.onTerminal("watch", "--exec", "cat")}
	w.until("they are ready", func() bool { return watchers[0].out.String() != "" && watchers[1].out.String() != "" })

	w.echoes("run", "-a", "writer", "--rounds", "1", "--until", "cat evil; false", steering)
	id := w.latest().ID
	w.echoes("run", "-a", "writer", "--rounds", "1", "--isolate", "--output-format", "stream-json", "task")
	isolated := w.latest().ID
	w.echoes("run", "-a", "failer", "task")
	w.echoes("thread", "show", w.latest().ID)
	asking := w.start("run", "-a", "native", "--rounds", "1", "--wait-approval", "task")
	for _, reply := range [][]string{{"deny"}, {"answer"}} {
		var request string
		w.until("it asks", func() bool {
			request = group(`"id":"(\w+)"`, w.rota("approvals", "--json"))
			if request == "" && gone(asking.Process.Pid) {
				t.Fatal("it did not ask: " + asking.err.String())
			}
			return request != ""
		})
		w.echoes("approvals")
		w.onTerminal(reply[0], request, steering).shown()
	}
	if asking.exits(0); controls.MatchString(asking.out.String() + asking.err.String()) {
		t.Errorf("a run's log steers the terminal: %q", controls.FindString(asking.out.String()+asking.err.String()))
	}
	session := group(`"id":"(\w+)"`, w.rota("sessions", "list", "--json"))
	w.echoes("thread", "show", w.latest().ID)

	open := w.rota("thread", "new", "--as", "a", steering)
	w.rota("keeper", "save", "note", steering)
	testenv.WriteFile(t, filepath.Join(w.root, "EVIL\u202e"), "text")
	w.rota("keeper", "link", "note", "EVIL\u202e")
	w.rota("handoff", steering)
	testenv.WriteFile(t, filepath.Join(w.root, ".rota", "threads", "EVIL\u202e.md"), "# "+steering+"\n\n## shop @ 2026-01-31T09:00:00Z ["+steering+"]\n\n"+steering+"\n")
	testenv.WriteFile(t, filepath.Join(w.root, ".rota", "keeper", steering+".md"), "text")
	other := filepath.Join(w.dir, steering)
	w.check(makeRepository(other, w.env))
	for _, command := range [][]string{
		{"sync"}, {"link", other}, {"status"}, {"thread", "list"}, {"thread", "show", id, "--diff"}, {"thread", "export", id}, {"thread", "show", isolated},
		{"wait", open, "--as", "b", "--timeout", "1s"}, {"sessions", "show", session}, {"sessions", "export", session},
		{"keeper", "view", "note"}, {"keeper", "read", "note"}, {"keeper", "search", "evil"}, {"claim", "EVIL\u202e", "--as", "a"}, {"release", "EVIL\u202e", "--as", "a"},
		{"undo", "--dry-run", "--thread", id}, {"prune", "--older-than", "0", "--dry-run"}, {"config", "get"},
	} {
		w.echoes(command...)
		w.onTerminal(append(command, "--json")...).shown()
	}
	for _, command := range [][]string{
		{"thread", "merge", isolated}, {"thread", "show", steering}, {"post", open, "--as", steering, "text"}, {"keeper", "view", steering},
		{"thread", "new", "--subject", steering, "text"}, {"post", open, "#note read"}, {"claim", steering, "--as", "a"}, {"import", other}, {"restore", steering},
		{"keeper", "list"}, {"keeper", "tree"}, {"sessions", "list"}, {"doctor", "--root", other}, {"init", "--root", other}, {"unlink", other},
		{"thread", "resolve", open, steering}, {"thread", "show", open}, {"undo", "--thread", id, "--yes"}, {"thread", "--" + steering}, {"help", steering},
		{"-a", "writer", "a prompt"}, {"-a", "failer", "--verbose", "a prompt"}, {"resume", "--list"},
	} {
		w.onTerminal(command...).shown()
	}
	up := w.onTerminal("up", "-a", "writer", "--no-web")
	w.rota("thread", "new", "-a", "writer", "--rounds", "1", steering)
	for _, watcher := range append(watchers, up) {
		watcher.expect("EVIL")
		w.check(watcher.Process.Signal(syscall.SIGTERM))
		watcher.shown()
	}
}

func TestNoTextOfAPlanSteersTheTerminal(t *testing.T) {
	title := strings.ReplaceAll(steering, "\r", "")
	w := newWorld(t, map[string]string{
		"evil": steering, "tasks.md": "# " + title + "\n\n- [ ] T1 " + title + "\n  " + title + "\n",
		".rota/config.yaml": `agents: {coder: {runner: script, command: [sh, -c, 'printf "STUCK: "; cat evil']}}`,
	})
	w.echoes("plan", "show", "tasks.md")
	w.echoes("plan", "run", "tasks.md", "-a", "coder")
	for _, command := range [][]string{
		{"plan", "show"}, {"plan", "list"}, {"task", "show", "T1"}, {"status"}, {"watch", "--since", "0", "--once", "--kinds", "plan", "--json"},
		{"task", "add", title, "--json"}, {"task", "show", steering}, {"prune", "--older-than", "0", "--dry-run"},
	} {
		w.echoes(command...)
	}
}
