package files

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/base/clip"
)

func project(t *testing.T) *agent {
	outside := newAgent(t, tree{"o.go": "needle\n"})
	a := newAgent(t, tree{
		".gitignore": "*.log\n", ".env": "needle\n", "x.log": "needle\n", "node_modules/m/i.go": "needle\n",
		"main.go": "\ufeffneedle\r\nhay\r\nNeedle(\r\n", "build/gen.go": "a needle", "src/a.ts": "needle\n", "src/bin": "needle\x00",
		"src/deep/b.go": "\nneedle\n", "src/.gitignore": "local/\n", "src/local/c.go": "needle\n",
		"link": "-> src", "leak": "-> .env", "out": "-> " + outside.root,
	})
	a.must(syscall.Mkfifo(a.path("src/pipe"), 0o644))
	return a
}

func lines(each ...string) string { return strings.Join(each, "\n") }

func TestListDir(t *testing.T) {
	a := project(t)
	a.equal(a.ok("list_dir", listArgs{}), lines(".gitignore", "build/", "leak@", "link@", "main.go", "out@", "src/"))
	a.equal(a.ok("list_dir", listArgs{"link", 2}), lines("src/.gitignore", "src/a.ts", "src/bin", "src/deep/", "src/deep/b.go", "src/pipe"))
	a.refused("list_dir", listArgs{Path: "main.go"}, "not a folder")
	a.refused("list_dir", listArgs{Path: "scr"}, "did you mean src?")
	a.refused("list_dir", listArgs{Path: "out"}, "outside")
	a.refused("list_dir", listArgs{Path: "src/local"}, "src/.gitignore:1")
	a.put(tree{"odd/two\nlines": "", "logs/a.log": ""})
	a.equal(a.ok("list_dir", listArgs{Path: "odd"}), `"odd/two\nlines"`)
	a.equal(a.ok("list_dir", listArgs{Path: "logs"}), "[Nothing is here. Ignored files are left out.]")
}

func TestGlob(t *testing.T) {
	a := project(t)
	for args, want := range map[globArgs]string{
		{"**/*.go", ""}: lines("build/gen.go", "main.go", "src/deep/b.go"), {"./*.go", ""}: "main.go", {"*/", ""}: lines("build/", "src/"),
		{"**/*.{ts,go}", "src"}: lines("src/a.ts", "src/deep/b.go"), {a.path("src/*/*.go"), "build"}: "src/deep/b.go",
		{"{src/deep,build}/*.go", ""}: lines("build/gen.go", "src/deep/b.go"), {"src/a.ts", ""}: "src/a.ts",
		{"*.ts", ""}: "[Nothing matches. Use **/ to search subfolders too. Ignored files are left out.]",
	} {
		a.equal(a.ok("glob", args), want)
	}
	for pattern, want := range map[string]string{
		"[a": "not a valid glob", "": "not a valid glob", "../*": "outside", "out/*": "outside", "node_modules/**": "is ignored",
		strings.Repeat("{a,b}", 30): "braces",
	} {
		a.refused("glob", globArgs{Pattern: pattern}, want)
	}
}

func TestGrep(t *testing.T) {
	a := project(t)
	for args, want := range map[grepArgs]string{
		{Pattern: "needle"}:                                             lines("build/gen.go:1:a needle", "main.go:1:needle", "src/a.ts:1:needle", "src/deep/b.go:2:needle"),
		{Pattern: "^needle$", Include: "*.go"}:                          lines("main.go:1:needle", "src/deep/b.go:2:needle"),
		{Pattern: "needle", Path: "src", Include: "src/*.{ts,js}"}:      "src/a.ts:1:needle",
		{Pattern: "needle", Path: "link", Include: "deep/*"}:            "src/deep/b.go:2:needle",
		{Pattern: "NEEDLE", Path: "main.go", CaseSensitive: new(false)}: lines("main.go:1:needle", "main.go:3:Needle("),
		{Pattern: "NEEDLE", CaseSensitive: new(true)}:                   "[No line matches. Ignored files are left out.]",
	} {
		a.equal(a.ok("grep", args), want)
	}
	for args, want := range map[grepArgs]string{
		{Pattern: "Needle("}: "missing closing )", {}: "empty", {Pattern: `a\nb`}: "each line", {Pattern: "x", Include: "{"}: "include",
		{Pattern: "x", Path: "leak"}: "secrets", {Pattern: "x", Path: "src/bin"}: "binary", {Pattern: "x", Path: "src/pipe"}: "not a regular file",
	} {
		a.refused("grep", args, want)
	}
}

func TestGrepInLargeFiles(t *testing.T) {
	a := newAgent(t, tree{
		"long": strings.Repeat("é", 200_000) + "needle" + strings.Repeat("é", 1000), "many": strings.Repeat("hay\n", 100_000) + "needle\n",
		"wide": "\xff\xfen\x00",
	})
	output := a.ok("grep", grepArgs{Pattern: "needle"})
	a.says(output, "long:1:éé", "éneedleé", " [bytes 399900-400300 of a line of 402006]\n", "many:100001:needle\n", "Skipped 1 path", "wide: it is a UTF-16")
}

func TestLongResultsAreCutAtTheSamePlaceEveryTime(t *testing.T) {
	files := tree{}
	var want []string
	for i := range 600 {
		name := fmt.Sprintf("f%03d", i)
		files[name] = "x\nx\n" + strings.Repeat("y", 300) + strings.Repeat("\n", i%7*1000)
		want = append(want, name+":1:x", name+":2:x")
	}
	a := newAgent(t, files)
	for range 5 {
		a.equal(a.ok("grep", grepArgs{Pattern: "x"}), lines(want[:500]...)+"\n[These are only the first 500: narrow the pattern, the path or include.]")
	}
	a.says(a.ok("list_dir", listArgs{}), "f499\n[These are only the first 500")
	a.says(a.ok("glob", globArgs{Pattern: "*"}), "f499\n[These are only the first 500")
	if output := a.ok("grep", grepArgs{Pattern: "y"}); len(output) > clip.ToolOutput || !strings.Contains(output, "only the first") {
		t.Errorf("got %d bytes", len(output))
	}
}

func TestWhatCannotBeReadIsReported(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any file")
	}
	a := newAgent(t, tree{"a/f": "x", "b": "x", "c": "x"})
	a.must(os.Chmod(a.path("a"), 0))
	a.must(os.Chmod(a.path("b"), 0))
	a.says(a.ok("grep", grepArgs{Pattern: "x"}), "c:1:x", "Skipped 2 paths", "a has mode 0000")
	a.must(os.Chmod(a.path("a"), 0o700))
}

func TestTheNeedleNeverHidesAMatch(t *testing.T) {
	parts := rapid.SampledFrom([]string{"s", "K", "ab", "é", ".", "a*", "(sk)+", "(a|b)", "(ab)?", "[Ss]", "(?i)", "(?-i)", "|", "b{0,2}", "\ufffd"})
	letters := rapid.SampledFrom([]string{"s", "S", "\u017f", "k", "K", "\u212a", "a", "b", "AB", "é", "É", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		s, err := newSearcher(strings.Join(rapid.SliceOfN(parts, 1, 3).Draw(t, "pattern"), ""), rapid.Bool().Draw(t, "fold"))
		if err != nil {
			t.Fatal(err)
		}
		for _, each := range rapid.SliceOfN(rapid.SliceOfN(letters, 0, 5), 30, 30).Draw(t, "lines") {
			if line := []byte(strings.Join(each, "")); s.re.Match(line) && !s.mayMatch(line) {
				t.Fatalf("%q hides %q from %s", s.needle, line, s.re)
			}
		}
	})
}

func BenchmarkGrep(b *testing.B) {
	files := tree{".gitignore": strings.Repeat("*.tmp\n/out/\n", 50)}
	for i := range 10_000 {
		files[fmt.Sprintf("pkg%d/sub%d/f%d.go", i%50, i%7, i)] = strings.Repeat("func Handle(w Writer, r *Request) error {\n", 200)
	}
	a := newAgent(b, files)
	for b.Loop() {
		a.ok("grep", grepArgs{Pattern: `\w+missing\(`, CaseSensitive: new(false)})
	}
}

func TestAListOfGlobs(t *testing.T) {
	a := newAgent(t, tree{"a.go": "x", "b.ts": "x", "c.md": "x", "d,e": "x"})
	for _, list := range []string{"*.go,*.ts", "*.go, *.ts,", "*.go *.ts", "*.{go,rs},b.[s,t]s"} {
		a.equal(strings.Fields(a.ok("grep", grepArgs{Pattern: "x", Include: list})), []string{"a.go:1:x", "b.ts:1:x"})
	}
	a.says(a.ok("grep", grepArgs{Pattern: "x", Include: "d,e"}), "d,e:1:x")
	a.says(a.ok("glob", globArgs{Pattern: "*.go,*.ts"}), "{*.go,*.ts}")
}
