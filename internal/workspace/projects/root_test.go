package projects

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/paths"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder returns a new folder with the given folders in it.
func folder(t *testing.T, inside ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, path := range inside {
		must(t, os.MkdirAll(filepath.Join(dir, path), 0o755))
	}
	return dir
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	options := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func initRepository(t *testing.T, dir string) string {
	t.Helper()
	git(t, dir, "init")
	git(t, dir, "commit", "--allow-empty", "-m", "Start")
	return dir
}

func TestFindRoot(t *testing.T) {
	top := folder(t, ".rota", "notes/stray/.git", "repo/src/deep", "repo/service/.rota", "repo/service/src")
	git(t, initRepository(t, top+"/repo"), "worktree", "add", top+"/repo/tree")
	must(t, os.Symlink(top+"/repo/src/deep", top+"/link"))
	must(t, os.WriteFile(top+"/repo/src/.rota", nil, 0o644))
	for _, tc := range []struct{ name, cwd, override, want string }{
		{"under .rota", "notes", "", ""},
		{"an empty .git is no repository", "notes/stray", "", ""},
		{"a .rota above does not capture a repository", "repo/src/deep", "", "repo"},
		{".rota inside a repository", "repo/service/src", "", "repo/service"},
		{"work tree", "repo/tree", "", "repo/tree"},
		{"through a link", "link", "", "repo"},
		{"relative override", "repo", "src", "repo/src"},
		{"override above a link", "link", "..", "repo/src"},
		{"absolute override", "notes", top + "/link", "repo/src/deep"},
	} {
		got, err := FindRoot(filepath.Join(top, tc.cwd), tc.override)
		if want := filepath.Join(top, tc.want); got != want || err != nil {
			t.Errorf("%s: got %s, %v, want %s", tc.name, got, err, want)
		}
	}
	for override, want := range map[string]string{"nowhere": "does not exist", "repo/src/.rota": "is not a folder"} {
		if _, err := FindRoot(top, override); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--root") {
			t.Errorf("--root %s gives %v, want %q", override, err, want)
		}
	}
}

func TestFindRootFallsBackToTheCurrentFolder(t *testing.T) {
	top := folder(t, "plain")
	if above, _ := FindRoot(filepath.Dir(top), ""); isWorkTree(above) || paths.IsDir(filepath.Join(above, Dir)) {
		t.Skipf("temporary folders are inside the project %s", above)
	}
	if got, err := FindRoot(top+"/plain", ""); got != top+"/plain" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEnsureDirShowsGitOnlyTheConfiguration(t *testing.T) {
	// As in a clone, the folder is there without its .gitignore.
	root := initRepository(t, folder(t, ".rota/threads"))
	must(t, EnsureDir(root))
	for _, name := range []string{"id", "config.yaml", "threads/a.md", "threads/config.yaml"} {
		must(t, os.WriteFile(filepath.Join(root, Dir, name), nil, 0o644))
	}
	if got := git(t, root, "status", "--porcelain", "-uall"); got != "?? .rota/config.yaml\n" {
		t.Errorf("git status shows %q", got)
	}
	must(t, os.WriteFile(root+"/.rota/.gitignore", []byte("mine"), 0o644))
	must(t, EnsureDir(root))
	if data, _ := os.ReadFile(root + "/.rota/.gitignore"); string(data) != "mine" {
		t.Errorf("the user's .gitignore became %q", data)
	}
}

func TestEnsureDirDoesNotFollowALink(t *testing.T) {
	root, elsewhere := folder(t), folder(t)
	must(t, os.Symlink(elsewhere, root+"/.rota"))
	if err := EnsureDir(root); err == nil || !strings.Contains(err.Error(), "symbolic link") {
		t.Errorf("got %v", err)
	}
	if paths.IsFile(elsewhere + "/.gitignore") {
		t.Error("wrote outside the project")
	}
}
