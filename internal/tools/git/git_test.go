package git

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
)

type tree map[string]string

type fixture struct {
	*testing.T
	// top is the repository, and root the workspace.
	top, root string
	env       []string
	options   Options
}

func newFolder(t *testing.T) *fixture {
	_, env := testenv.Home(t)
	top := t.TempDir()
	return &fixture{T: t, top: top, root: top, env: append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+filepath.Dir(top),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")}
}

// newRepository commits the files, if there are any.
func newRepository(t *testing.T, files tree) *fixture {
	f := newFolder(t)
	f.git("init", "--initial-branch=main")
	if f.put(files); len(files) > 0 {
		f.git("add", "--force", ".")
		f.git("commit", "-m", "Start")
	}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.top, name) }

func (f *fixture) put(files tree) {
	for name, text := range files {
		testenv.WriteFile(f, f.path(name), text)
	}
}

func (f *fixture) script(name, body string) string {
	f.put(tree{name: "#!/bin/sh\n" + body + "\n"})
	f.must(os.Chmod(f.path(name), 0o755))
	return f.path(name)
}

func (f *fixture) tryGit(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "core.quotePath=false"}, args...)...)
	cmd.Dir, cmd.Env = f.top, f.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (f *fixture) git(args ...string) string {
	f.Helper()
	output, err := f.tryGit(args...)
	if err != nil {
		f.Fatalf("git %q: %v: %s", args, err, output)
	}
	return output
}

func (f *fixture) prepare(name string, args any) (tool.Action, error) {
	ws, err := firewall.Open(firewall.Options{Root: f.root})
	f.must(err)
	f.Cleanup(func() { f.must(ws.Close()) })
	f.options.Redact = strings.NewReplacer("sk-key", "[redacted]").Replace
	tools := Tools(ws, f.options)
	text, err := json.Marshal(args)
	f.must(err)
	i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Spec.Name == name })
	return tools[i].Prepare(f.Context(), tool.Caller{Env: f.env}, string(text))
}

func (f *fixture) call(name string, args any) (string, error) {
	action, err := f.prepare(name, args)
	if err != nil {
		return "", err
	}
	return action.Run(f.Context())
}

func (f *fixture) ok(name string, args any) string {
	f.Helper()
	output, err := f.call(name, args)
	f.must(err)
	return output
}

func (f *fixture) refused(name string, args any, want string) {
	f.Helper()
	_, err := f.call(name, args)
	f.says(fmt.Sprint(err), want)
}

// says checks that text holds each of wants, and none of those that start with "!".
func (f *fixture) says(text string, wants ...string) {
	f.Helper()
	for _, want := range wants {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(text, part) == absent {
			f.Errorf("want %q of:\n%.3000s", want, text)
		}
	}
}

func (f *fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

var noArgs struct{}

func TestOutsideGit(t *testing.T) {
	f := newFolder(t)
	f.refused("git_status", noArgs, "not in a git repository")
	f.refused("git_diff", diffArgs{}, "not in a git repository")
	f.refused("git_commit", commitArgs{"x", true}, "not in a git repository")
	f.env = []string{"PATH=" + t.TempDir()}
	f.refused("git_status", noArgs, `cannot run "git"`)
}

func TestStatus(t *testing.T) {
	f := newRepository(t, tree{"a": "a\n", "b": "b\n"})
	f.equal(f.ok("git_status", noArgs), "## main\n[No changes to show.]\n")
	f.git("mv", "b", "c d")
	f.put(tree{"a": "A\n", "new/ß\nx": "", ".env": ""})
	f.env = append(f.env, "GIT_DIR="+t.TempDir())
	f.equal(f.ok("git_status", noArgs), "## main\n M a\nR  b -> c d\n?? \"new/ß\\nx\"\n"+
		"[Left out: 1 ignored file (rule \".env\" from the built-in list of secrets).]\n")
}

func TestDiffLeavesOutIgnoredFiles(t *testing.T) {
	f := newRepository(t, tree{
		"a": "old\n", ".env": "SECRET=1\n", "x.pem": "SECRET pem\n", "public": "SECRET soon\n", "data/x": "SECRET\n", ".rotaignore": "data/\n",
		"swap": "was a file\n", "paws/id_rsa": "SECRET rsa\n",
	})
	f.git("config", "diff.renames", "false")
	f.put(tree{"a": "new\n", ".env": "SECRET=2\n", "data/x": "SECRET 2\n", "fresh": ""})
	f.says(f.ok("git_diff", diffArgs{}), "--- a/a\n+++ b/a\n", "+new", "!SECRET", "Left out: 2 ignored files", ".rotaignore:1", "1 new file")
	f.says(f.ok("git_diff", diffArgs{Staged: true}), "No changes", "Unstaged changes, in 1 file")
	f.refused("git_diff", diffArgs{Path: ".env"}, "secrets")

	f.git("mv", "x.pem", "x.txt")
	f.git("mv", "public", "y.key")
	f.git("rm", "-r", "swap", "paws")
	f.put(tree{"swap/.env": "SECRET swap\n", "swap/plain": "in the folder\n", "paws": "now a file\n"})
	f.git("add", ".")
	f.says(f.ok("git_diff", diffArgs{Staged: true}), "+new", "-was a file", "+in the folder", "+now a file", "!SECRET", "!x.txt", "Left out: 6")
	f.says(f.ok("git_diff", diffArgs{"x.txt", true}), "!SECRET", "Left out: 1")
}

func TestDiffPathsAreLiteral(t *testing.T) {
	names := []string{"--output=x", ":(top)a", "[a]", "*", "a", "d/f"}
	f := newRepository(t, nil)
	for _, name := range names {
		f.put(tree{name: "old\n"})
	}
	f.git("add", ".")
	for _, name := range names {
		f.put(tree{name: name + "\n"})
	}
	f.env = append(f.env, "GIT_LITERAL_PATHSPECS=1")
	for _, name := range names {
		output := f.ok("git_diff", diffArgs{Path: name})
		if f.says(output, "+"+name+"\n"); strings.Count(output, "diff --git") != 1 {
			t.Errorf("%s:\n%s", name, output)
		}
	}
	f.must(os.RemoveAll(f.path("d")))
	f.says(f.ok("git_diff", diffArgs{Path: f.path("d")}), "deleted file")
	f.refused("git_diff", diffArgs{Path: "*.go"}, "not a pattern")
	f.refused("git_diff", diffArgs{Path: ".."}, "outside")
}

func TestDiffOfMoreFilesThanOneCommandTakes(t *testing.T) {
	f := newRepository(t, nil)
	for i := range 400 {
		f.put(tree{fmt.Sprintf("%0200d", i): "x\n"})
	}
	f.git("add", ".")
	f.equal(f.ok("git_diff", diffArgs{Staged: true}), f.git("diff", "--cached"))
}

func TestReadingRunsNoProgramAndWritesNoIndex(t *testing.T) {
	f := newRepository(t, tree{"a": "old\n", "touched": "t\n", ".gitattributes": "* diff=custom\n"})
	program := f.script(".git/program", `touch "$HOME/ran"`)
	for _, key := range []string{"diff.external", "diff.custom.textconv", "core.fsmonitor", "core.pager"} {
		f.git("config", key, program)
	}
	f.git("config", "color.ui", "always")
	f.put(tree{"a": "new\n"})
	f.must(os.Chtimes(f.path("touched"), time.Time{}, time.Unix(1e9, 0)))
	before, err := os.Stat(f.path(".git/index"))
	f.must(err)
	f.equal(f.ok("git_status", noArgs), "## main\n M a\n")
	f.says(f.ok("git_diff", diffArgs{}), "\n-old\n+new\n")
	if after, err := os.Stat(f.path(".git/index")); err != nil || !os.SameFile(before, after) {
		t.Errorf("the index was rewritten: %v", err)
	}
	ran := filepath.Join(strings.TrimPrefix(f.env[0], "HOME="), "ran")
	if _, err := os.Stat(ran); err == nil {
		t.Error("a configured program ran")
	}
	f.git("diff")
	_, err = os.Stat(ran)
	f.must(err)
}

func TestASubfolderSeesOnlyItself(t *testing.T) {
	f := newRepository(t, tree{"svc/[api]/a": "old\n", "svc/a/b": "theirs\n", "moved": "moved\n"})
	f.root = f.path("svc/[api]")
	f.put(tree{"svc/[api]/a": "new\n", "svc/a/b": "THEIRS\n", "stray": ""})
	f.git("mv", "moved", "svc/[api]/here")
	f.equal(f.ok("git_status", noArgs), "## main\n M a\nA  here\n")
	f.says(f.ok("git_diff", diffArgs{}), "--- a/a\n", "!THEIRS", "!svc")
	f.refused("git_commit", commitArgs{"x", true}, "outside the workspace are staged")
	f.git("commit", "-m", "Move")
	f.ok("git_commit", commitArgs{"x", true})
	f.equal(f.git("status", "--short"), " M svc/a/b\n?? stray\n")
}
