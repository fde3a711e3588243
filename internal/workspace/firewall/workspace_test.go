package firewall

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// open makes a workspace in a folder called root. A content of "-> x" is a link, and $ is the
// folder above the root.
func open(t *testing.T, files map[string]string) (ws *Workspace, above string) {
	t.Helper()
	above = t.TempDir()
	root := filepath.Join(above, "root")
	must(t, os.Mkdir(root, 0o755))
	for name, content := range files {
		name = filepath.Join(root, name)
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.MkdirAll(filepath.Dir(name), 0o755))
			must(t, os.Symlink(strings.ReplaceAll(target, "$", above), name))
		} else {
			testenv.WriteFile(t, name, content)
		}
	}
	ws, err := Open(Options{Root: root, UserIgnoreFile: root + "/mine", Hidden: []string{root + "/state/rota", above}})
	must(t, err)
	t.Cleanup(func() { must(t, ws.Close()) })
	return ws, above
}

func view(t *testing.T, ws *Workspace) *View {
	t.Helper()
	v, err := ws.View()
	must(t, err)
	return v
}

func TestOpenRefusesBadOptions(t *testing.T) {
	_, err := Open(Options{Root: filepath.Join(t.TempDir(), "none")})
	wantError(t, err, "no such file")
	_, err = Open(Options{Root: t.TempDir(), Hidden: []string{"state"}})
	wantError(t, err, "not an absolute path")
}

func TestNamesThatLeadInside(t *testing.T) {
	ws, above := open(t, map[string]string{
		"src/deep/f": "", "rel": "-> src/deep", "abs": "-> $/root/src", "back": "-> ../root/src", "up": "-> rel/../g",
		"dangling": "-> src/new", "../alias": "-> root", "aliased": "-> $/alias/src",
	})
	v := view(t, ws)
	for name, want := range map[string]string{
		"./src//deep/../deep/f": "src/deep/f", above + "/root/src": "src", above + "/alias/rel/f": "src/deep/f", "../root/x": "x",
		"rel/f": "src/deep/f", "abs/deep/f": "src/deep/f", "back/a/b": "src/a/b", "up": "src/g", "dangling": "src/new",
		"aliased/g": "src/g", "..x": "..x", "state/rotation": "state/rotation",
	} {
		for _, admit := range []func(string) (Target, error){v.ForReading, v.ForWriting} {
			if got, err := admit(name); err != nil || got.Path != want || got.NeedsPerson != "" {
				t.Errorf("%s: got %+v, %v; want %s", name, got, err, want)
			}
		}
	}
}

func TestNamesThatAreRefused(t *testing.T) {
	ws, above := open(t, map[string]string{
		"../other/f": "", "../other/home": "-> ../root", "out": "-> ../other", "abs": "-> $/other/f", "gone": "-> $/none", "loop": "-> loop",
		"plain": "", ".env": "-> plain", "notes": "-> a.pem", ".rotaignore": "private/\n", "private/f": "", "door": "-> private",
		"state/rota/key": "", "shortcut": "-> state", "mine": "*.bak\n",
	})
	v := view(t, ws)
	for name, want := range map[string]string{
		"../other/f": "outside the workspace", above + "/other/f": "outside", above + "/root2/f": "outside", "a/../../f": "outside",
		"out/f": "out is a symbolic link that leads outside", "out/home/plain": "leads outside", "abs": "leads outside", "gone": "leads outside",
		"loop": "too many levels", "a\x00b": "NUL", strings.Repeat("a/", 3000) + "f": "longer than",
		".env": `rule ".env"`, "notes": "notes leads through a symbolic link, and a.pem is ignored", "door/f": ".rotaignore:1",
		"state/rota/key": "rota's own folder", "shortcut/rota/new": "rota's own folder", "x.bak": "mine:1",
	} {
		_, err := v.ForReading(name)
		wantError(t, err, want)
		_, err = v.ForWriting(name)
		wantError(t, err, want)
	}
}

func TestProtectedPaths(t *testing.T) {
	ws, _ := open(t, map[string]string{
		".gitignore": "*.local.json\n.rota/\n", ".rotaignore": ".gemini/\n", "hooks": "-> .git/hooks",
		".cursor": "-> shared/cursor", "sub/.mcp.json": "-> plain.json",
	})
	v := view(t, ws)
	for name, unreadable := range map[string]bool{
		".git/config": true, "sub/.git": true, "a/.GIT/hooks/x": true, "hooks/pre-commit": true, ".rota/config.yaml": true,
		".claude/settings.local.json": true, ".rotaignore": false, "a/b/.Codex/x": false, "OpenCode.json": false,
		".mcp.j\u017fon": false, "shared/cursor/mcp.json": false, "sub/.mcp.json": false, "mine": false,
	} {
		if got, err := v.ForWriting(name); err != nil || got.NeedsPerson == "" || got.Unreadable != unreadable {
			t.Errorf("writing %s: got %+v, %v", name, got, err)
		}
		if _, err := v.ForReading(name); (err != nil) != unreadable {
			t.Errorf("reading %s: got %v", name, err)
		}
	}
	for _, name := range []string{".gitignore", ".github/workflows/ci.yml", "claude/x", "my.mcp.json", "config.yaml"} {
		if got, err := v.ForWriting(name); err != nil || got.NeedsPerson != "" {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, name := range []string{".claude/.env", ".gemini/settings.json", ".rota/threads/a.md"} {
		_, err := v.ForWriting(name)
		wantError(t, err, "is ignored")
	}
}

func TestEachViewSeesTheRulesOfItsTime(t *testing.T) {
	for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude", ".rotaignore", "mine"} {
		ws, _ := open(t, nil)
		for _, rule := range []string{"g", "f", "h"} {
			testenv.WriteFile(t, filepath.Join(ws.Root(), file), rule)
			if _, err := view(t, ws).ForReading("a/f"); (err != nil) != (rule == "f") {
				t.Errorf("%s with %s: got %v", file, rule, err)
			}
		}
	}
}

func TestWhereCaseIsFoldedOtherSpellingsAreHiddenToo(t *testing.T) {
	ws, _ := open(t, map[string]string{".rotaignore": "private/\n"})
	_, err := os.Stat(filepath.Join(ws.Root(), ".ROTAIGNORE"))
	if ws.foldCase != (err == nil) {
		t.Errorf("foldCase is %v, but another spelling gives %v", ws.foldCase, err)
	}
	ws.foldCase = true
	for _, name := range []string{"PRIVATE/f", "State/Rota/key"} {
		_, err := view(t, ws).ForReading(name)
		wantError(t, err, "is ignored")
	}
}

func TestAPipeNeverBlocks(t *testing.T) {
	ws, _ := open(t, nil)
	must(t, syscall.Mkfifo(filepath.Join(ws.Root(), "pipe"), 0o644))
	_, err := ws.Load("pipe")
	wantError(t, err, "not a regular file")
	_, _, err = view(t, ws).List(Target{Name: "pipe", Path: "pipe"})
	wantError(t, err, "a folder is needed")
	wantError(t, ws.Apply([]Change{{Path: "pipe", After: &File{Mode: 0o644}}}), "not a regular file")
}

func TestALinkThatAppearsAfterAdmissionCannotLeadOutside(t *testing.T) {
	ws, above := open(t, map[string]string{"../other/f": "theirs", "dir": "-> ../other"})
	_, err := ws.Load("dir/f")
	wantError(t, err, "escapes")
	wantError(t, ws.Apply([]Change{{Path: "dir/g", After: &File{Mode: 0o644}}}), "escapes")
	if _, err := os.Stat(above + "/other/g"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestPermissionErrorsNameTheModeAtFault(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any file")
	}
	ws, _ := open(t, map[string]string{"f": "", "dir/f": ""})
	for name, want := range map[string]string{"f": "f has mode 0200", "dir/f": "dir has mode 0200"} {
		locked := filepath.Join(ws.Root(), strings.TrimSuffix(name, "/f"))
		must(t, os.Chmod(locked, 0o200))
		_, err := ws.Load(name)
		wantError(t, err, want)
		must(t, os.Chmod(locked, 0o700))
	}
}

func TestEachVendorsOwnSettingsAreProtected(t *testing.T) {
	ws, _ := open(t, nil)
	for _, name := range []string{
		".claude/settings.json", ".mcp.json", ".codex/config.toml", ".gemini/settings.json", ".grok/config.toml",
		".opencode/plugin/a.js", "opencode.json", ".kimi-code/mcp.json", ".qwen/settings.json",
	} {
		if ws.Protection(name) == "" {
			t.Errorf("%s can be written unasked", name)
		}
	}
}
