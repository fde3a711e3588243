package files

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

const header = "--- a/f\n+++ b/f\n"

var forgivingCases = map[string]struct{ file, patch, want string }{
	"wrong counts and lines": {"a\nb\nc\n", header + "@@ -40,9 +7,1 @@ func x\n a\n-b\n+B\n+B2\n c\n", "a\nB\nB2\nc\n"},
	"bare, unended patch":    {"a\nb\nc\n", "--- f\n+++ f\n@@\n-c\n+C\n@@\n-a\n+A", "A\nb\nC\n"},
	"blank context":          {"a\n\nb\n", header + "@@\n a\n\n-b\n+B\n\n\n", "a\n\nB\n"},
	"trailing whitespace":    {"a \n\t\nb\n", header + "@@\n a\n\n-b\n+B\n", "a \n\t\nB\n"},
	"fence and prose":        {"```\na\n", "Here:\n- a list\n```diff\n" + header + "@@\n ```\n-a\n+b\n```\n", "```\nb\n"},
	"two fences":             {"a\n", "```diff\n" + header + "@@\n-a\n+b\n```\n\n```diff\ndiff -u f f\n" + header + "@@\n-b\n+c\n```", "c\n"},
	"times after spaces":     {"a\n", "--- a/f 2024-01-01 10:00:00\n+++ b/f 2024-01-02 10:00:00.5 +0100\n@@\n-a\n+b\n", "b\n"},
	"times and a backup":     {"a\n", "--- f.orig\t2020-01-01\n+++ f\t2020-01-02\n@@ -1 +1 @@\n-a\n+b\n", "b\n"},
	"CRLF and mark":          {"\ufeffa\r\nb\r\n", header + "@@\n-a\n+A\n+A2\n b\n", "\ufeffA\r\nA2\r\nb\r\n"},
	"both in the patch":      {"\ufeffa\r\nb\r\n", header + "@@\n-\ufeffa\r\n+\ufeffA\r\n b\r\n", "\ufeffA\r\nb\r\n"},
	"patch saved with CRLF":  {"a\nb\n", "\ufeff--- a/f\r\n+++ b/f\r\n@@\r\n a\r\n-b\r\n+B\r\n", "a\nB\n"},
	"mixed line ends":        {"a\r\nb\nc\r\n", header + "@@\n a\n-b\n-c\n+B\n+C\n", "a\r\nB\nC\r\n"},
	"stays unended":          {"a\r\nb", header + "@@\n b\n+c\n", "a\r\nb\r\nc"},
	"ends in a lone CR":      {"a\nb\r", header + "@@\n-a\n+A\n", "A\nb\r"},
	"gains an end":           {"b\nb", header + "@@\n-b\n\\ No newline at end of file\n+b\n", "b\nb\n"},
	"exact line chooses":     {"x\nx\nx\n", header + "@@ -2 +2 @@\n-x\n+y\n", "x\ny\nx\n"},
	"drift chooses":          {"n\na\nx\nx\n", header + "@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-x\n+y\n", "n\nA\nx\ny\n"},
	"no context":             {"a\nb\n", header + "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"},
	"shared context":         {"a\nb\nc\n", header + "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", "A\nb\nC\n"},
	"lines like a header":    {"-- a\nz\n", header + "@@\n--- a\n+++ b\n z\n", "++ b\nz\n"},
	"the file twice":         {"a\n", header + "@@ -1,2 +1,2 @@\n-a\n+b\n" + header + "@@\n-b\n+c\n", "c\n"},
}

func TestPatchForgivesWhatModelsGetWrong(t *testing.T) {
	for name, c := range forgivingCases {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, tree{"f": c.file})
			a.ok("apply_patch", patchArgs{c.patch})
			a.holds(tree{"f": c.want})
		})
	}
}

func TestARefusedPatchChangesNothing(t *testing.T) {
	a := newAgent(t, tree{"f": "a\nx\nb\nx\n", "g": "g\n", "link": "-> f", ".env": "k\n", "bin": "\x00"})
	const good = "--- a/g\n+++ b/g\n@@\n-g\n+G\n--- /dev/null\n+++ b/new/file\n@@\n+n\n"
	for patch, want := range map[string]string{
		header + "@@\n-x\n+y\n":                                  "f: hunk 1 fits in 2 places, at lines 2, 4",
		header + "@@ -3 +3 @@\n-x\n+y\n":                         "fits in 2 places",
		header + "@@\n a\n-y\n+z\n":                              `line 2 is "x" and not "y"`,
		header + "@@\n-q\n":                                      `no line "q"`,
		header + "@@\n b\n x\n-c\n":                              `ends before "c"`,
		header + "@@\n+y\n":                                      "no context",
		header + "@@\n-a\n+1\n@@\n-a\n+2\n":                      "two hunks change line 1",
		header + "@@\n-a\nx\n-b\n":                               `line 14 of the patch, "x", is in a hunk`,
		header + "@@\n-a\n```\n-b\n":                             "would be lost",
		"--- a/ff\n+++ b/ff\n@@\n-a\n":                           "did you mean f?",
		"--- a/bin\n+++ b/bin\n@@\n-a\n":                         "binary",
		"--- /dev/null\n+++ b/f\n@@\n+a\n":                       "f already exists",
		"--- /dev/null\n+++ b/h\n@@\n a\n+b\n":                   "must start with +",
		"--- /dev/null\n+++ b/new\n@@\n+a\n":                     "new is a folder",
		header + "@@ -0,0 +1 @@\n+y\n":                           "no context",
		"--- /dev/null\n+++ /dev/null\n":                         "does not name its file",
		"--- a/f\n+++ /dev/null\n@@\n-a\n":                       "more lines than the patch",
		"--- a/link\n+++ /dev/null\n":                            "symbolic link",
		"--- a/f\n+++ b/g\n":                                     "g already exists",
		"--- a/.env\n+++ b/public\n":                             "secrets",
		"--- a/f\n+++ b/../f\n":                                  "outside",
		"diff --git a/l b/l\nnew file mode 120000\n":             "only plain files",
		"diff --git a/f b/h\ncopy from f\ncopy to h\n":           "copy",
		"diff --git a/bin b/bin\nindex 1..2\nGIT binary patch\n": "binary",
	} {
		a.refused("apply_patch", patchArgs{good + patch}, want)
	}
	if _, err := os.Stat(a.path("new")); err == nil {
		t.Error("a folder was left behind")
	}
	for patch, want := range map[string]string{
		"": "names no file", "@@\n-a\n": "lacks the headers", header + "@@\n a\n": "changes nothing",
		"*** Begin Patch\n*** Update File: f\n@@\n-a\n*** End Patch\n": "not from a unified diff",
	} {
		a.refused("apply_patch", patchArgs{patch}, want)
	}
}

func TestNoLineOfAPatchIsDropped(t *testing.T) {
	a := newAgent(t, tree{"f": "a\nb\n"})
	const create = "--- /dev/null\n+++ b/new\n"
	for patch, line := range map[string]string{
		create + "hello\nworld\n":                               "hello",
		create + "@@\n+Title\n```sh\nmake\n```\nThe end\n":      "```sh",
		create + "@@\n+Title\n+```\n+make\n```\n":               "```",
		create + "@@\n+Title\ndiff -u shows it\n":               "diff -u shows it",
		create + "@@\n+Title\nOnly in winter\n":                 "Only in winter",
		create + "@@\n+Title\n\\ \\TeX\n":                       `\\ \\TeX`,
		create + "@@ -0,0 +1 @@ +hello\n":                       "@@ -0,0 +1 @@ +hello",
		"```diff\n" + create + "@@\n+Title\n```\nmake\n```\n":   "make",
		"diff --git a/new b/new\nnew file mode 100644\nhello\n": "hello",
		header + "@@\n-a\n+A\n~~~\n b\n":                        "~~~",
	} {
		a.refused("apply_patch", patchArgs{patch}, `of the patch, "`+line+`"`)
	}
	a.refused("apply_patch", patchArgs{create + "@@\n+n\n" + header}, "f has no hunk")
}

func TestALooseHeaderRenamesNothing(t *testing.T) {
	a := newAgent(t, tree{"f": "a\n"})
	for names, want := range map[string]string{
		"f\n+++ f.new": "two names", "a/f\n+++ b/f.new": "two names", "f\n+++ g": "two names", "a/f\n+++ a/g": "two names",
		"f\n+++ f (modified)": "two names", "a/f\n+++ b/f (modified)": "two names", "f\n+++ new/f": "two names",
		"f\n+++ dev/null": "misspells", "a/f\n+++ b/dev/null": "misspells", "a/f\n+++ b//dev/null": "misspells", "a/dev/null\n+++ b/g": "misspells",
	} {
		a.refused("apply_patch", patchArgs{"--- " + names + "\n@@\n-a\n+b\n"}, want)
	}
	a.ok("apply_patch", patchArgs{"diff --git a/f b/f.new\nrename from f\nrename to f.new\n"})
	a.holds(tree{"f.new": "a\n"})
}

func TestPatchWithoutGitHeadersCreatesDeletesAndRenames(t *testing.T) {
	a := newAgent(t, tree{"old": "a\n", "gone": "g\n", "also": "x\n", "a/f": "1\n", "f": "1\n"})
	action, err := a.prepare("apply_patch", patchArgs{"--- a/old\n+++ b/dir/new\n@@\n-a\n+b\n--- gone\n+++ /dev/null\n@@\n-g\n" +
		"--- a/also\n+++ /dev/null\n--- /dev/null\n+++ .mcp.json\n@@\n+{\r\n\r\n+}\r\n--- a/f\n+++ a/f\n@@\n-1\n+2\n" +
		"diff --git a/empty b/empty\nnew file mode 100644\n--- a/n\n+++ b/n\n@@ -0,0 +1 @@\n+n\n"})
	a.must(err)
	a.equal(action.Paths, []string{"old", "dir/new", "gone", "also", ".mcp.json", "a/f", "empty", "n"})
	a.says(action.NeedsPerson, ".mcp.json")
	a.says(action.Preview, "--- a/also\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n")
	output, err := action.Run(t.Context())
	a.must(err)
	a.says(output, "Renamed old to dir/new.\nDeleted gone.\n", "Changed a/f.")
	a.holds(tree{"dir/new": "b\n", ".mcp.json": "{\r\n\r\n}\r\n", "a/f": "2\n", "f": "1\n", "empty": "", "n": "n\n"})
	a.ok("write_file", writeArgs{"old", "the agent knows that it is gone"})
}

func TestPatchesThatGitWrites(t *testing.T) {
	const long = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	before := tree{"a/with space": "x\n", "ß\"q": "x", "moved": "m" + long, "same": "same\n", "gone": "g\n", "run": "r\n", "void": ""}
	after := tree{"a/with space": "y", "ß\"q": "x\ny\n", "to/there now": "m" + long + "10\n", "same too": "same\n", "run": "r\n", "b/new": "#!\r\n"}
	_, env := testenv.Home(t)
	source := newAgent(t, before)
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = source.root, env
		output, err := cmd.Output()
		source.must(err)
		return string(output)
	}
	git("init")
	git("add", ".")
	base := strings.TrimSpace(git("write-tree"))
	git("rm", "-rf", ".")
	source.put(after)
	source.must(os.Chmod(source.path("run"), 0o755))
	source.must(os.Chmod(source.path("b/new"), 0o755))
	git("add", ".")
	for _, option := range []string{"-M", "--no-renames", "--no-prefix", "-U0"} {
		a := newAgent(t, before)
		a.must(os.Chmod(a.path("run"), 0o640))
		a.ok("apply_patch", patchArgs{git("diff", "--cached", option, base)})
		a.holds(after)
		a.equal(a.mode("run"), fs.FileMode(0o750))
		a.equal(a.mode("b/new")&0o100, fs.FileMode(0o100))
	}
}

func TestAnyExactDiffApplies(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "a\n", "b\n", "\n", " \n", "@@\n", "```\n", "-- c\n", "d"}), 0, 30),
		func(each []string) string { return strings.Join(each, "") })
	rapid.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		patch := udiff.Unified("a/f", "b/f", before, after)
		if patch == "" {
			return
		}
		files, err := parsePatch(patch)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := applyHunks(before, files[0].hunks); err != nil || got != after {
			t.Fatalf("got %q, %v from:\n%s", got, err, patch)
		}
	})
}

func FuzzPatch(f *testing.F) {
	for _, c := range forgivingCases {
		f.Add(c.file, c.patch)
	}
	f.Add("", "diff --git \"a/\\303\" b/y\nnew mode 100755\nrename from x\nrename to y\n--- /dev/null\n+++ b/z\n@@ -0,0 +1 @@\n+z\n")
	f.Fuzz(func(t *testing.T, data, patch string) {
		files, err := parsePatch(patch)
		if (err == nil) == (len(files) == 0) {
			t.Fatalf("got %d files and %v", len(files), err)
		}
		for _, file := range files {
			if file.from == "" && file.to == "" {
				t.Fatal("a file has no name")
			}
			got, err := applyHunks(data, file.hunks)
			if err != nil {
				continue
			}
			if strings.HasPrefix(data, byteOrderMark) && !strings.HasPrefix(got, byteOrderMark) {
				t.Fatalf("the mark was lost: %q", got)
			}
			if len(file.hunks) == 0 && got != data {
				t.Fatalf("no hunks made %q of %q", got, data)
			}
		}
	})
}
