package gitcmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

func mustRun(t *testing.T, dir string, args ...string) {
	t.Helper()
	if _, err := Output(t.Context(), dir, args...); err != nil {
		t.Fatal(err)
	}
}

func TestTrackedStartsGitOnlyAfterAChange(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, dir, "init")
	expect := func(want string) {
		t.Helper()
		if got, err := Tracked(t.Context(), dir); got != want || err != nil {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
	expect("")
	testenv.WriteFile(t, filepath.Join(dir, "a"), "")
	mustRun(t, dir, "add", "a")
	expect("a\x00")
	mustRun(t, dir, "mv", "a", "b")
	expect("b\x00")
	t.Setenv("PATH", "")
	expect("b\x00")
}

func TestExcludesFileFollowsTheSettingsAtOnce(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	mustRun(t, dir, "init")
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	expect := func(want string) {
		t.Helper()
		if got := ExcludesFile(dir, env); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	expect(filepath.Join(home, ".config/git/ignore"))
	testenv.WriteFile(t, filepath.Join(home, ".config/git/config"), "[core]\nexcludesFile = ~/first\n")
	expect(filepath.Join(home, "first"))
	testenv.WriteFile(t, filepath.Join(home, ".gitconfig"), "[core]\nexcludesFile = /second\n")
	expect("/second")
	mustRun(t, dir, "config", "core.excludesFile", "/third")
	expect("/third")
	env = append(env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.excludesFile", "GIT_CONFIG_VALUE_0=/fourth")
	expect("/fourth")
}
