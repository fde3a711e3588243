package git

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

func TestCommitMessageIsRedactedText(t *testing.T) {
	f := newRepository(t, nil)
	f.put(tree{"a": ""})
	f.refused("git_commit", commitArgs{" \n", true}, "message is empty")
	f.refused("git_commit", commitArgs{Message: "x"}, "nothing is staged")
	action, err := f.prepare("git_commit", commitArgs{"--amend $(id) sk-key\n\n# kept", true})
	f.must(err)
	f.says(action.Preview, "[redacted]", "!sk-key", "?? a")
	if len(action.Subjects) > 0 || f.git("status", "--short") != "?? a\n" {
		t.Errorf("Prepare staged something, or has the subjects %q", action.Subjects)
	}
	output, err := action.Run(t.Context())
	f.must(err)
	f.says(output, "root-commit")
	f.equal(f.git("log", "--format=%B"), "--amend $(id) [redacted]\n\n# kept\n\n")
	f.refused("git_commit", commitArgs{"x", true}, "nothing to commit")
}

func TestAddAllStagesEverythingButIgnoredFiles(t *testing.T) {
	f := newRepository(t, tree{
		"changed": "1", "gone": "2", "swap": "3", "paws/f": "4", "linked/f": "5", "old": "6\n", "tracked.pem": "7",
		".rotaignore": "private\n", ".gitignore": "*.log\n",
	})
	for _, name := range []string{"gone", "swap", "paws", "linked"} {
		f.must(os.RemoveAll(f.path(name)))
	}
	f.must(os.Symlink("swap", f.path("linked")))
	f.must(os.Rename(f.path("old"), f.path("renamed")))
	f.git("add", "--intent-to-add", "renamed")
	f.git("init", "nested")
	f.put(tree{
		"changed": "one", "swap/f": "a", "swap/.env": "b", "paws": "c", "*": "d", "-n": "e", "tracked.pem": "seven",
		".ENV": "f", "private/x": "g", "x.log": "h", "node_modules/m": "i", ".env.example": "j", "nested/f": "k",
	})
	f.says(f.ok("git_commit", commitArgs{"All", true}), "Not staged: 5 ignored files", "1 folder with a repository")
	f.equal(f.git("status", "--short"), " M tracked.pem\n?? .ENV\n?? nested/\n?? node_modules/\n?? private/\n?? swap/.env\n")
}

func TestCommitTakesWhatIsStaged(t *testing.T) {
	f := newRepository(t, tree{"a": "1", "b": "1"})
	f.put(tree{"a": "2", "b": "2", "test.pem": "2"})
	f.git("add", "a", "test.pem")
	f.says(f.ok("git_commit", commitArgs{Message: "A"}), "Already staged, and so committed: 1 ignored file")
	f.equal(f.git("status", "--short"), " M b\n")
}

func TestCommitHoldsOnlyTheFilesThatWereApproved(t *testing.T) {
	f := newRepository(t, tree{"a": "1"})
	f.put(tree{"a": "2"})
	action, err := f.prepare("git_commit", commitArgs{"A", true})
	f.must(err)
	f.put(tree{"b": ""})
	if output, err := action.Run(t.Context()); err == nil {
		t.Error(output)
	}
	f.equal(f.git("status", "--short"), " M a\n?? b\n")
}

func TestAFailingHookFailsTheCommit(t *testing.T) {
	f := newRepository(t, tree{"a": "1"})
	f.script(".git/hooks/pre-commit", `echo "lint says $VERDICT"; exit 1`)
	f.env = append(f.env, "VERDICT=no")
	f.put(tree{"a": "2"})
	f.refused("git_commit", commitArgs{"A", true}, "lint says no")
	f.equal(f.git("log", "--format=%s"), "Start\n")
}

func TestHooksRunInTheSandbox(t *testing.T) {
	if !sandbox.Status().Enforced {
		t.Skip(sandbox.Status().Summary)
	}
	f, outside := newRepository(t, tree{"a": "1"}), t.TempDir()
	f.script(".git/hooks/pre-commit", `touch "$OUTSIDE/mark" 2>/dev/null`)
	f.env = append(f.env, "OUTSIDE="+outside)
	f.put(tree{"a": "2"})
	policy := sandbox.Options{Root: f.root, Env: f.env, Temp: []string{}}
	f.options.Sandbox = sandbox.New(policy)
	f.refused("git_commit", commitArgs{"A", true}, "sandbox.writable")
	if _, err := os.Stat(outside + "/mark"); err == nil {
		t.Error("the hook wrote outside the sandbox")
	}
	policy.Writable = []string{outside}
	f.options.Sandbox = sandbox.New(policy)
	f.ok("git_commit", commitArgs{"A", true})
	f.equal(f.git("log", "--format=%s"), "A\nStart\n")
}

func TestAHookThatHangsTimesOutWithItsOutput(t *testing.T) {
	f := newRepository(t, tree{"a": "1"})
	f.script(".git/hooks/pre-commit", "echo linting; : >.git/started; sleep 3600")
	f.put(tree{"a": "2"})
	f.git("add", "a")
	// On a busy machine the time may run out before the hook starts.
	for f.options.Timeout = 200 * time.Millisecond; ; f.options.Timeout *= 2 {
		_, err := f.call("git_commit", commitArgs{Message: "A"})
		if _, missing := os.Stat(f.path(".git/started")); missing == nil || !strings.Contains(fmt.Sprint(err), "timed out") {
			f.says(fmt.Sprint(err), "timed out after", "linting")
			break
		}
	}
	f.git("commit", "--no-verify", "-m", "No lock is left")
}

func TestResolvingAMerge(t *testing.T) {
	f := newRepository(t, tree{"a": "base\n"})
	f.git("checkout", "-b", "side")
	f.put(tree{"a": "side\n"})
	f.git("commit", "-am", "Side")
	f.git("checkout", "main")
	f.put(tree{"a": "main\n"})
	f.git("commit", "-am", "Main")
	if output, err := f.tryGit("merge", "side"); err == nil {
		t.Fatal(output)
	}
	f.says(f.ok("git_diff", diffArgs{}), "<<<<<<<")
	f.refused("git_commit", commitArgs{Message: "Merge"}, "unmerged")
	f.put(tree{"a": "both\n"})
	f.ok("git_commit", commitArgs{"Merge", true})
	f.equal(f.git("log", "--merges", "--format=%s")+f.git("status", "--short"), "Merge\n")
}
