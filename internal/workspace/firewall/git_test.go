package firewall

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// openRepository opens a folder of a new repository, and returns a way to run scripts at its top.
func openRepository(t *testing.T, folder string) (*Workspace, func(script string) *View) {
	_, env := testenv.Home(t)
	env = append(env, "GIT_CONFIG_NOSYSTEM=1")
	top := t.TempDir()
	if err := os.MkdirAll(filepath.Join(top, folder), 0o755); err != nil {
		t.Fatal(err)
	}
	w, err := Open(Options{Root: filepath.Join(top, folder), Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	return w, func(script string) *View {
		cmd := exec.Command("sh", "-ec", "git init -q; "+script)
		cmd.Dir, cmd.Env = top, env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		view, err := w.View()
		if err != nil {
			t.Fatal(err)
		}
		return view
	}
}

func TestGlobalExcludes(t *testing.T) {
	_, sh := openRepository(t, "sub")
	for _, c := range []struct{ script, hidden, shown string }{
		{"mkdir -p ~/.config/git; echo one >~/.config/git/ignore", "one", "two"},
		{"echo '/sub/t*' >~/mine; git config --global core.excludesFile '~/mine'", "two", "one"},
		{"echo '!two' >.git/info/exclude", "three", "two"},
	} {
		view := sh(c.script)
		if hidden, shown := view.Check(c.hidden), view.Check(c.shown); hidden == nil || shown != nil {
			t.Errorf("after %s: got %v and %v", c.script, hidden, shown)
		}
	}
}

func TestHooksAreProtectedWhereverTheyAre(t *testing.T) {
	for _, c := range []struct{ folder, script, hook string }{
		{".", "git config core.hooksPath .githooks", ".githooks/pre-commit"},
		{".", "git config core.hooksPath .husky/_", ".husky/pre-commit"},
		{".", `git config --global core.hooksPath "$PWD/tools/hooks"`, "tools/hooks/pre-push"},
		{".", "mkdir -p .git/hooks; ln -s ../../tools/check .git/hooks/pre-commit", "tools/check"},
		{"sub", "git config core.hooksPath sub/hooks", "hooks/pre-commit"},
	} {
		w, sh := openRepository(t, c.folder)
		target, err := sh(c.script).ForWriting(c.hook)
		if err != nil || !strings.Contains(target.NeedsPerson, "git's hooks") || w.Protection("tools/other") != "" {
			t.Errorf("after %s: got %+v, %v", c.script, target, err)
		}
	}
}
