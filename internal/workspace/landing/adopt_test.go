package landing_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/workspace/gitcmd"
	"github.com/rota-agents/rota/internal/workspace/landing"
)

func TestABranchIsAdoptedWholeOrNotAtAll(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	top := t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		out, err := gitcmd.Output(t.Context(), top, args...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func(name, text string) {
		testenv.WriteFile(t, filepath.Join(top, name), text)
		git("add", name)
		git("commit", "-m", text)
	}
	adopt := func() ([]string, error) {
		branch, err := landing.Open(t.Context(), top, "night")
		if err != nil {
			t.Fatal(err)
		}
		return branch.Adopt(t.Context())
	}
	git("init", "-b", "main")
	git("config", "user.name", "test")
	git("config", "user.email", "test@example.invalid")
	commit("a", "start")
	git("checkout", "-b", "night")
	commit("a", "theirs")
	git("checkout", "main")
	commit("a", "mine")

	if conflicts, err := adopt(); err != nil || !slices.Equal(conflicts, []string{"a"}) || git("status", "--porcelain") != "" {
		t.Errorf("with a conflict: %q, %v", conflicts, err)
	}
	commit("a", "start")
	before := git("rev-parse", "HEAD")
	testenv.WriteFile(t, filepath.Join(top, "a"), "not committed")
	_, err := adopt()
	if text, _ := os.ReadFile(filepath.Join(top, "a")); err == nil || string(text) != "not committed" || git("rev-parse", "HEAD") != before {
		t.Errorf("over uncommitted work: %v, and the file has %q", err, text)
	}
	if _, isUnmerged := landing.Unmerged(t.Context(), top)["night"]; !isUnmerged {
		t.Error("the branch counts as merged")
	}

	git("checkout", "a")
	conflicts, err := adopt()
	if text, _ := os.ReadFile(filepath.Join(top, "a")); err != nil || conflicts != nil || string(text) != "theirs" || len(landing.Unmerged(t.Context(), top)) > 0 {
		t.Errorf("in the end: %q, %v, and the file has %q", conflicts, err, text)
	}
}
