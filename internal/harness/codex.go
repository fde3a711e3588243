package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/clip"
	"github.com/rota-agents/rota/internal/proc"
)

// Codex runs hooks and MCP servers in a daemon that all its sessions share. That has the first one's
// environment, and goes on for a minute after a session has quit. So the process that the person
// has in their terminal must be found: it has the session's own name, and says whether it is still open.

// A CodexSession ties one of Codex's threads to the process in the terminal.
type CodexSession struct {
	// Thread is empty until it is known.
	Thread string `json:"thread"`
	PID    int    `json:"pid"`
	// Started tells that process from a later one with the same id.
	Started int64 `json:"started"`
	// Name is its ROTA_AGENT, which may be empty.
	Name string `json:"name"`

	active time.Time
}

// CodexSessions is the folder that holds a file for each.
type CodexSessions string

var codexThread = regexp.MustCompile(`^[0-9a-f-]{36}$`)

func (dir CodexSessions) file(s CodexSession) string {
	return filepath.Join(string(dir), "codex-"+cmp.Or(s.Thread, fmt.Sprint(s.PID))+".json")
}

func (s CodexSession) open() bool {
	p, ok := inspect(s.PID)
	return ok && p.started == s.Started
}

// all returns the latest to be active first. It forgets those that have long quit.
func (dir CodexSessions) all() (sessions []CodexSession) {
	files, _ := filepath.Glob(filepath.Join(string(dir), "codex-*.json"))
	for _, file := range files {
		var s CodexSession
		data, _ := os.ReadFile(file)
		info, err := os.Stat(file)
		if err != nil || json.Unmarshal(data, &s) != nil {
			continue
		}
		if s.active = info.ModTime(); time.Since(s.active) > time.Hour && !s.open() {
			_ = os.Remove(file)
			continue
		}
		sessions = append(sessions, s)
	}
	slices.SortFunc(sessions, func(a, b CodexSession) int { return b.active.Compare(a.active) })
	return sessions
}

func (dir CodexSessions) save(s CodexSession) {
	data, _ := json.Marshal(s)
	_ = os.MkdirAll(string(dir), 0o700)
	if draft := fmt.Sprintf("%s.%d.tmp", dir.file(s), os.Getpid()); os.WriteFile(draft, data, 0o600) == nil {
		_ = os.Rename(draft, dir.file(s))
	}
}

// Find returns the session of a thread, and notes that it is active. An empty thread is for a
// process that starts with its session, before any hook has named that.
func (dir CodexSessions) Find(root, thread string) (CodexSession, bool) {
	if thread != "" && !codexThread.MatchString(thread) {
		return CodexSession{}, false
	}
	known := dir.all()
	if i := slices.IndexFunc(known, func(s CodexSession) bool { return s.Thread == thread && thread != "" && s.open() }); i >= 0 {
		now := time.Now()
		_ = os.Chtimes(dir.file(known[i]), now, now)
		return known[i], true
	}
	terminal, ok := findCodexTerminal(root, known, thread != "")
	if !ok {
		return CodexSession{}, false
	}
	s := CodexSession{Thread: cmp.Or(thread, newThreadOf(terminal, known)), PID: terminal.pid, Started: terminal.started, Name: terminal.getenv("ROTA_AGENT")}
	dir.save(s)
	return s, true
}

// findCodexTerminal takes an ancestor, as without the daemon. Otherwise it takes the one in the project
// that has nothing like this tied to it yet, and among equals the one that was last typed in.
func findCodexTerminal(root string, known []CodexSession, withThread bool) (process, bool) {
	inDaemon := false
	for p, ok := inspect(os.Getppid()); ok && p.pid > 1 && !inDaemon; p, ok = inspect(p.parent) {
		if inDaemon = p.isCodex() && slices.Contains(p.args, "app-server"); p.isCodex() && !inDaemon {
			return p, p.isCodexTerminal()
		}
	}
	found := slices.DeleteFunc(processes(), func(p process) bool {
		return !inDaemon || !p.isCodexTerminal() || !strings.HasPrefix(p.codexDir()+"/", root+"/")
	})
	tied := func(p process) int {
		return slices.IndexFunc(known, func(s CodexSession) bool {
			return s.PID == p.pid && s.Started == p.started && (s.Thread != "" || !withThread)
		})
	}
	if len(found) == 0 {
		return process{}, false
	}
	return slices.MaxFunc(found, func(a, b process) int {
		return cmp.Or(min(tied(b), 0)-min(tied(a), 0), a.typedIn().Compare(b.typedIn()), cmp.Compare(a.started, b.started))
	}), true
}

func (p process) isCodex() bool { return len(p.args) > 0 && filepath.Base(p.args[0]) == "codex" }

func (p process) isCodexTerminal() bool {
	headless := []string{"app-server", "exec", "e", "review", "queue", "mcp-server", "sandbox"}
	return p.isCodex() && p.terminal && !slices.ContainsFunc(p.args[1:], func(arg string) bool { return slices.Contains(headless, arg) })
}

func (p process) codexDir() string {
	dir := p.dir()
	for i := 1; i+1 < len(p.args); i++ {
		if other := p.args[i+1]; p.args[i] == "-C" || p.args[i] == "--cd" {
			if dir = filepath.Join(dir, other); filepath.IsAbs(other) {
				dir = other
			}
		}
	}
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}

func (p process) getenv(name string) string {
	value, _ := proc.LookupEnv(p.environ(), name)
	return value
}

// newThreadOf tells a session's thread by the lock that Codex has just taken for it, if there is only one such.
func newThreadOf(terminal process, known []CodexSession) string {
	const just = 3 * time.Second
	home := cmp.Or(terminal.getenv("CODEX_HOME"), filepath.Join(terminal.getenv("HOME"), ".codex"))
	entries, _ := os.ReadDir(filepath.Join(home, "thread-writer-locks"))
	var fresh []string
	for _, entry := range entries {
		thread := strings.TrimSuffix(entry.Name(), ".lock")
		taken := slices.ContainsFunc(known, func(s CodexSession) bool { return s.Thread == thread && s.open() })
		if info, err := entry.Info(); err == nil && codexThread.MatchString(thread) && !taken && time.Since(info.ModTime()) < just {
			fresh = append(fresh, thread)
		}
	}
	if len(fresh) != 1 {
		return ""
	}
	return fresh[0]
}

// Waker wakes whichever thread that session's terminal was last active in.
func (dir CodexSessions) Waker(s CodexSession) Session {
	return Session{Open: s.open, Wake: func(ctx context.Context) error {
		all := dir.all()
		i := slices.IndexFunc(all, func(other CodexSession) bool {
			return other.PID == s.PID && other.Started == s.Started && other.Thread != ""
		})
		terminal, open := inspect(s.PID)
		if i < 0 || !open || terminal.started != s.Started {
			return errors.New("it is not known which of Codex's threads to wake: that changes with your first prompt")
		}
		var env []string
		for _, name := range []string{"HOME", "CODEX_HOME", "PATH", "TMPDIR", "XDG_RUNTIME_DIR"} {
			if value := terminal.getenv(name); value != "" {
				env = append(env, name+"="+value)
			}
		}
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		said := clip.NewBuffer(400)
		argv := []string{terminal.program(), "queue", "--thread", all[i].Thread, "--message", Nudge}
		if err := proc.Run(ctx, proc.Command{Argv: argv, Dir: terminal.dir(), Env: env, Stderr: said}); err != nil {
			return fmt.Errorf("codex queue: %w: %s", err, said)
		}
		return nil
	}}
}
