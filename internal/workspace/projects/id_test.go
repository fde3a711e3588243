package projects

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/base/paths"
)

// TestMain makes the test binary print a folder's id, once its input is closed.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "print-id" {
		_, _ = io.Copy(io.Discard, os.Stdin)
		id, err := ID(os.Args[2])
		fmt.Println(id, err)
		return
	}
	m.Run()
}

func idOf(t *testing.T, root string) string {
	t.Helper()
	id, err := ID(root)
	if err != nil || !validID.MatchString(id) {
		t.Fatalf("ID(%s) = %q, %v", root, id, err)
	}
	return id
}

func TestIDFollowsTheRepository(t *testing.T) {
	top := folder(t, "repo/service", "apart")
	repo := initRepository(t, top+"/repo")
	git(t, repo, "worktree", "add", top+"/tree")
	id := idOf(t, top+"/tree")
	if got := idOf(t, repo); got != id {
		t.Errorf("the repository is %s, and its work tree %s", got, id)
	}
	if paths.IsDir(repo+"/.rota") || paths.IsDir(top+"/tree/.rota") {
		t.Error("the id left a .rota in a checkout")
	}
	git(t, top, "clone", "repo", "clone")
	if idOf(t, top+"/clone") == id || idOf(t, repo+"/service") == id {
		t.Error("a clone or a project in a subfolder has the repository's id")
	}
	must(t, os.Rename(repo, top+"/moved"))
	if got := idOf(t, top+"/moved"); got != id {
		t.Errorf("a move changed %s to %s", id, got)
	}
}

func TestIDFollowsARelativeGitFile(t *testing.T) {
	top := folder(t, "module")
	git(t, top+"/module", "init", "--separate-git-dir", top+"/store")
	must(t, os.WriteFile(top+"/module/.git", []byte("gitdir: ../store\r\n"), 0o644))
	id := idOf(t, top+"/module")
	if stored, err := readID(filepath.Join(top, "store", idInGit)); stored != id {
		t.Errorf("git's directory holds %q (%v), want %s", stored, err, id)
	}
}

func TestIDSurvivesGitInit(t *testing.T) {
	root, tree := folder(t), folder(t)+"/tree"
	id := idOf(t, root)
	git(t, initRepository(t, root), "worktree", "add", tree)
	if got := idOf(t, tree); got != id {
		t.Errorf("a work tree has %s, want %s", got, id)
	}
	git(t, root, "clean", "-xfd")
	if got := idOf(t, root); got != id {
		t.Errorf("the folder has %s, want %s", got, id)
	}
}

func TestCloneIgnoresACommittedID(t *testing.T) {
	root, clone := folder(t), folder(t)
	id := idOf(t, root)
	if got := idOf(t, initRepository(t, root)); got != id {
		t.Errorf("git init changed %s to %s", id, got)
	}
	git(t, root, "add", "-f", idInRoot)
	git(t, root, "commit", "-m", "Add all")
	git(t, root, "clone", ".", clone)
	if idOf(t, clone) == id || idOf(t, root) != id {
		t.Error("the id must stay with the original")
	}
}

func TestEditedID(t *testing.T) {
	root := folder(t, Dir)
	path := filepath.Join(root, idInRoot)
	must(t, os.WriteFile(path, []byte("\ufeffABCDEF234567\r\n"), 0o644))
	if got := idOf(t, root); got != "abcdef234567" {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{"", "a.b.c.d.e.f>"} {
		must(t, os.WriteFile(path, []byte(text), 0o644))
		if _, err := ID(root); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestIDWithoutWriteAccess(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write anywhere")
	}
	lock := func(dir string) {
		must(t, os.Chmod(dir, 0o555))
		t.Cleanup(func() { must(t, os.Chmod(dir, 0o755)) })
	}
	root := initRepository(t, folder(t))
	lock(root + "/.git")
	id := idOf(t, root)
	must(t, os.Chmod(root+"/.git", 0o755))
	if got := idOf(t, root); got != id {
		t.Errorf("write access to .git changed %s to %s", id, got)
	}

	a, b := initRepository(t, folder(t)), folder(t)
	lock(a + "/.git")
	lock(a)
	lock(b)
	if first := idOf(t, a); idOf(t, a) != first || idOf(t, b) == first {
		t.Error("read-only folders need steady and distinct ids")
	}
}

func TestRacingProcessesGetOneID(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	for _, root := range []string{folder(t), initRepository(t, folder(t))} {
		gate, open, err := os.Pipe()
		must(t, err)
		racers, printed := make([]*exec.Cmd, 32), make([]strings.Builder, 32)
		for i := range racers {
			racers[i] = exec.Command(self, "print-id", root)
			racers[i].Env, racers[i].Stdin, racers[i].Stdout = []string{"GORACE=atexit_sleep_ms=0"}, gate, &printed[i]
			must(t, racers[i].Start())
		}
		must(t, open.Close())
		for _, racer := range racers {
			must(t, racer.Wait())
		}
		must(t, gate.Close())
		want := idOf(t, root) + " <nil>\n"
		for i := range printed {
			if got := printed[i].String(); got != want {
				t.Errorf("process %d printed %q, want %q", i, got, want)
			}
		}
	}
}
