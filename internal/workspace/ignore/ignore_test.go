package ignore

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		testenv.WriteFile(t, filepath.Join(root, name), text)
	}
	return root
}

// expect checks how each path's rule is described. "" stands for none, and a last slash for a folder.
func expect(t *testing.T, options Options, wants map[string]string) {
	t.Helper()
	m, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range wants {
		clean, isDir := strings.CutSuffix(name, "/")
		rule, err := m.Match(clean, isDir)
		if err != nil || (rule == nil) != (want == "") || rule != nil && !strings.HasSuffix(rule.String(), want) {
			t.Errorf("%s: got %v, %v; want %q", name, rule, err, want)
		}
	}
}

func TestBuiltInRules(t *testing.T) {
	expect(t, Options{Root: t.TempDir()}, map[string]string{
		".env": `rule ".env" from the built-in list of secrets`, "a/.ENV.Local": "secrets", "tls/Server.PEM": "secrets",
		"id_ed25519": "secrets", "credential\u017f.json": "secrets", ".env/x.example": "secrets", ".env.example.bak": "secrets",
		".env.example": "", ".ENV.Sample": "", ".env.local.example": "", "id_rsa.pub": "", "environment.go": "",
		"web/node_modules/x/index.js": "generated files", ".git/config": "own files", "sub/.GIT": "own files",
		"build/main.go": "", "src/target/mod.rs": "", "dist/": "", "Lib/venv/x.py": "", ".github/ci.yml": "", ".gitignore": "",
	})
}

func TestNoTierCanUndoAnother(t *testing.T) {
	root := writeTree(t, map[string]string{
		".gitignore":        "!.env\n*.log\n!keep.log\n!notes.tmp\n!data\n",
		".git/info/exclude": "# mine\n*.tmp\n",
		"sub/.gitignore":    "!debug.log\n/local\n",
		".rotaignore":       "!*.log\ndata/*\n!data/README\n!*.bak\n",
		"sub/.rotaignore":   "private/\n",
	})
	user := filepath.Join(writeTree(t, map[string]string{"ignore": "!data/raw\n/*.bak\n"}), "ignore")
	expect(t, Options{Root: root, UserFile: user}, map[string]string{
		".env": "secrets", "a.log": `rule "*.log" from .gitignore:2`, "keep.log": "", "sub/debug.log": "",
		"a.tmp": "from .git/info/exclude:2", "notes.tmp": "", "sub/local/x": "from sub/.gitignore:2", "local": "",
		"data/raw": "from .rotaignore:2", "data/README": "", "sub/private/x": "from sub/.rotaignore:1", "sub/private": "",
		"a.bak": user + ":2", "sub/a.bak": "", "A.LOG": "",
	})
	expect(t, Options{Root: root, FoldCase: true}, map[string]string{"A.LOG": ".gitignore:2", "DATA/raw": ".rotaignore:2"})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, text := range []string{
		"\ufeffa\r\nb/\r\n", "a\nb/", "\xff\xfea\x00\r\x00\n\x00b\x00/\x00", "\ufeffa\nb/\n# caf\xe9\n",
	} {
		for _, file := range []string{".gitignore", ".rotaignore"} {
			root := writeTree(t, map[string]string{file: text})
			expect(t, Options{Root: root}, map[string]string{"a": file + ":1", "b/": file + ":2", "c": ""})
		}
	}
}

func TestRootBelowTheTopOfTheRepository(t *testing.T) {
	top := writeTree(t, map[string]string{
		".git/info/exclude": "/svc/api/x\n", ".gitignore": "*.log\n/y\nscratch/\n", "svc/.gitignore": "api/gen/\n",
		"scratch/.gitignore": "z\n",
	})
	expect(t, Options{Root: filepath.Join(top, "svc/api")}, map[string]string{
		"x": "../../.git/info/exclude:1", "a.log": "../../.gitignore:1", "y": "", "gen/a": "from ../.gitignore:1",
	})
	expect(t, Options{Root: filepath.Join(top, "scratch")}, map[string]string{"main.go": "", "z": "from .gitignore:1"})
}

func TestLinkedWorkTreeUsesTheSharedExcludeFile(t *testing.T) {
	top := writeTree(t, map[string]string{
		"main/.git/info/exclude": "x\n", "main/.git/worktrees/w/commondir": "../..\n", "w/.git": "gitdir: ../main/.git/worktrees/w\n",
		"main/.git/worktrees/w/HEAD": "ref: refs/heads/w\n",
	})
	expect(t, Options{Root: filepath.Join(top, "w")}, map[string]string{"x": "main/.git/info/exclude:1"})
}

func TestOddIgnoreFiles(t *testing.T) {
	root := writeTree(t, map[string]string{"rules": "x\n", "a/keep": "", "b/keep": "", "c/keep": ""})
	for _, err := range []error{
		os.Symlink("../rules", root+"/a/.gitignore"), os.Symlink("../rules", root+"/b/.rotaignore"),
		syscall.Mkfifo(root+"/c/.gitignore", 0o644), os.Mkdir(root+"/c/.rotaignore", 0o755),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	expect(t, Options{Root: root, UserFile: root + "/none"}, map[string]string{"a/x": "", "b/x": "b/.rotaignore:1", "c/x": ""})
}

func TestAnUnreadableIgnoreFileIsAnError(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any file")
	}
	root := writeTree(t, map[string]string{".rotaignore": "x\n"})
	if err := os.Chmod(root+"/.rotaignore", 0); err != nil {
		t.Fatal(err)
	}
	if _, err := New(Options{Root: root}); err == nil || !strings.Contains(err.Error(), ".rotaignore: permission denied") {
		t.Errorf("got %v", err)
	}
}

func TestManyStarsDoNotBacktrackForEver(t *testing.T) {
	root := writeTree(t, map[string]string{".gitignore": strings.Repeat("*a", 40) + "b*\n" + strings.Repeat("**/a/", 30) + "b\n"})
	expect(t, Options{Root: root}, map[string]string{strings.Repeat("a", 200): "", strings.Repeat("a/", 100): ""})
}
