package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestWriteCreatesAndReplaces(t *testing.T) {
	a := newAgent(t, tree{"run.sh": "old\n"})
	a.must(os.Chmod(a.path("run.sh"), 0o771))
	a.equal(a.ok("write_file", writeArgs{"a/b/new.txt", "é\r\n"}), "Created a/b/new.txt (4 bytes).")
	a.equal(a.ok("write_file", writeArgs{a.path("run.sh"), "new\n"}), "Replaced run.sh (4 bytes).")
	a.equal(a.ok("write_file", writeArgs{"run.sh", "new\n"}), "run.sh already has this content.")
	a.ok("write_file", writeArgs{"empty", ""})
	a.holds(tree{"a/b/new.txt": "é\r\n", "run.sh": "new\n", "empty": ""})
	a.equal(a.mode("run.sh"), fs.FileMode(0o771))
}

func TestPrepareDescribesTheResolvedFileAndChangesNothing(t *testing.T) {
	files := tree{"src/real.txt": "one\ntwo\n", "link": "-> src/real.txt"}
	a := newAgent(t, files)
	action, err := a.prepare("write_file", writeArgs{"./link", "one\n2\n"})
	a.must(err)
	a.holds(files)
	a.equal(action.Paths, []string{"src/real.txt"})
	a.equal(action.Subjects, []string{"src/real.txt"})
	a.equal(action.NeedsPerson, "")
	a.equal(action.Preview, "diff --git a/src/real.txt b/src/real.txt\n--- a/src/real.txt\n+++ b/src/real.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
	_, err = action.Run(t.Context())
	a.must(err)
	a.holds(tree{"src/real.txt": "one\n2\n", "link": "-> src/real.txt"})
}

func TestPreviewShowsNewContentThatLooksBinary(t *testing.T) {
	a := newAgent(t, tree{"x": "\x00old"})
	action, err := a.prepare("write_file", writeArgs{"x", "echo hi\n#\x00\n"})
	a.must(err)
	a.says(action.Preview, "old content (4 bytes) is not text", "+echo hi\n")
}

func TestPreviewOfManyChangesShowsOnlyThose(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, "line %d of kind %d\n", i, i%10)
	}
	a := newAgent(t, tree{"f": text.String()})
	action, err := a.prepare("edit_file", editArgs{"f", "kind 7", "sort 7", true})
	a.must(err)
	a.equal(strings.Count(action.Preview, "\n-line"), 300)
}

// writers are calls of each writing tool that change the line "one" in a file.
func writers(name string) map[string]any {
	return map[string]any{
		"write_file":  writeArgs{name, "1\n"},
		"edit_file":   editArgs{Path: name, OldString: "one", NewString: "1"},
		"apply_patch": patchArgs{"--- " + name + "\n+++ " + name + "\n@@\n-one\n+1\n"},
	}
}

func TestEveryWriterObeysTheFirewall(t *testing.T) {
	outside := newAgent(t, tree{"f": "one\n"})
	a := newAgent(t, tree{
		".env": "one\n", ".gitignore": "\n*.log\n", "x.log": "one\n", "alias": "-> .env",
		"out": "-> " + outside.root, "dir/f": "one\n", "locked": "one\n",
	})
	a.must(os.Chmod(a.path("locked"), 0o444))
	for name, want := range map[string]string{
		".env": "built-in list of secrets", "alias": "built-in list of secrets", "x.log": `"*.log" from .gitignore:2`,
		"out/f": "outside the workspace", outside.path("f"): "outside the workspace", "../f": "outside the workspace",
		"dir": "is a folder", "dir/": "does not name a file", "dir/f/g": "is a file", "locked": "locked has mode 0444",
	} {
		for writer, args := range writers(name) {
			a.refused(writer, args, want)
		}
	}
	outside.holds(tree{"f": "one\n"})
}

func TestProtectedFilesNeedAPerson(t *testing.T) {
	for _, name := range []string{".git/config", ".rota/config.yaml", "web/.Claude/settings.json"} {
		for writer, args := range writers(name) {
			a := newAgent(t, tree{name: "one\n"})
			action, err := a.prepare(writer, args)
			a.must(err)
			a.says(action.NeedsPerson, name)
			_, err = action.Run(t.Context())
			a.must(err)
			a.holds(tree{name: "1\n"})
		}
	}
}

func TestAFailedEditTellsNothingOfAnUnreadableFileWithoutAPerson(t *testing.T) {
	a := newAgent(t, tree{".git/config": "one\n"})
	args := editArgs{Path: ".git/config", OldString: "guess", NewString: "x"}
	action, err := a.prepare("edit_file", args)
	a.must(err)
	a.says(action.NeedsPerson, "git's own data")
	a.refused("edit_file", args, "old_string is not in")
}

func TestAChangedFileIsRefusedUntilItIsReadAgain(t *testing.T) {
	for writer, args := range writers("f") {
		a := newAgent(t, tree{"f": "one\n", "link": "-> f"})
		a.ok("read_file", readArgs{Path: "link"})
		a.put(tree{"f": "one\nmore\n"})
		for range 2 {
			a.refused(writer, args, "f has changed", "read_file")
		}
		a.ok("read_file", readArgs{Path: "f", Limit: 1})
		a.ok(writer, args)
		a.ok("edit_file", editArgs{Path: "f", OldString: "1", NewString: "one"})
		a.put(tree{"f": "one\nagain\n"})
		a.refused(writer, args, "f has changed")
	}
}

func TestARemovedFileIsRefusedUntilTheAgentHasSeenThat(t *testing.T) {
	a := newAgent(t, tree{"f": "one\n"})
	a.ok("read_file", readArgs{Path: "f"})
	a.must(os.Remove(a.path("f")))
	a.refused("write_file", writeArgs{"f", "x"}, "f has changed")
	a.refused("read_file", readArgs{Path: "f"}, "does not exist")
	a.ok("write_file", writeArgs{"f", "x"})
}

func TestAChangeBetweenPrepareAndRunIsRefused(t *testing.T) {
	for _, meanwhile := range []tree{
		{"f": "one\nmore\n"}, {"link": "-> g"}, {"f": "-> g"}, {".rotaignore": "f\n"}, {".mcp.json": "-> f"},
	} {
		for writer, args := range writers("link") {
			a := newAgent(t, tree{"f": "one\n", "g": "one\n", "link": "-> f"})
			action, err := a.prepare(writer, args)
			a.must(err)
			a.put(meanwhile)
			want := a.files()
			if output, err := action.Run(t.Context()); err == nil {
				t.Errorf("%s after %v: %s", writer, meanwhile, output)
			}
			a.holds(want)
		}
	}
}

func TestACancelledCallWritesNothing(t *testing.T) {
	a := newAgent(t, nil)
	action, err := a.prepare("write_file", writeArgs{"f", "x"})
	a.must(err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := action.Run(ctx); err == nil {
		t.Error("it ran")
	}
	a.holds(tree{})
}

func TestUncoveringIgnoredFilesNeedsAPerson(t *testing.T) {
	const rules = ".env\n*.yml\nunused\n"
	a := newAgent(t, tree{".gitignore": rules, ".env": "k", "sub/deep/secrets.yml": "k"})
	for _, c := range []struct {
		tool string
		args any
		rule string
	}{
		{"write_file", writeArgs{".gitignore", rules + "more\n!absent.yml\n"}, ""},
		{"write_file", writeArgs{".gitignore", "\ufeff.env\r\nsub/\r\n"}, ""},
		{"write_file", writeArgs{"new/.gitignore", "!*\n"}, ""},
		{"write_file", writeArgs{".gitignore", "*.yml\n"}, `".env"`},
		{"write_file", writeArgs{".gitignore", rules + "!secrets.*\n"}, `"*.yml"`},
		{"write_file", writeArgs{"sub/.gitignore", "!*\n"}, `"*.yml"`},
		{"apply_patch", patchArgs{"--- a/.gitignore\n+++ /dev/null\n"}, `".env"`},
		{"apply_patch", patchArgs{"--- a/.gitignore\n+++ b/sub/.gitignore\n"}, `".env"`},
	} {
		action, err := a.prepare(c.tool, c.args)
		a.must(err)
		a.equal(action.NeedsPerson != "", c.rule != "")
		a.says(action.NeedsPerson, c.rule)
	}

	action, err := a.prepare("write_file", writeArgs{".gitignore", ".env\n*.yml\n"})
	a.must(err)
	a.put(tree{"unused": "k"})
	if _, err := action.Run(t.Context()); err == nil || a.files()[".gitignore"] != rules {
		t.Errorf("a file that came after the approval was uncovered: %v", err)
	}
}

func TestTheHomeFolderIsNotAFolderName(t *testing.T) {
	a := newAgent(t, nil)
	for _, name := range []string{"~/notes.txt", "~", "$HOME/notes.txt", "${HOME}/notes.txt"} {
		a.refused("write_file", writeArgs{name, "x"}, "home folder")
	}
	a.ok("write_file", writeArgs{"./~/meant", "x"})
	a.ok("write_file", writeArgs{"~lock", "x"})
	a.holds(tree{"~/meant": "x", "~lock": "x"})
}
