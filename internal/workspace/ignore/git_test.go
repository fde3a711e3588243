package ignore

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// No two names differ only in case or accents, so that they stay distinct on macOS.
var (
	nameGen = rapid.SampledFrom([]string{"a", "b", "a", "b", "ab", "a.c", "Z1", "a ", "a b", "!a", "#a", "*", "[a]", "-", "]", `a\`, "ß", "{a,b}"})
	globGen = rapid.SampledFrom([]string{
		"*", "*", "?", "a", "b", ".c", " ", `\ `, `\`, `\*`, `\!`, `\#`, `\a`, `\/`, "\t",
		"[ab]", "[!a]", "[^b]", "[a-c]", "[c-a]", "[]a]", "[a-]", "[-a]", "[!]]", `[\]]`, `[+-\]]`, "[a-b-z]", "[a/]", "[", "[a",
		"[[:alpha:]]", "[[:upper:][:digit:]]", "[![:punct:]]", "[[:space:]-a]", "[[:nope:]]", "[[:a]", "[[:]", "[ß]",
	})
	// Git versions disagree on "**" straight after a pattern's literal start.
	unsettled = regexp.MustCompile(`^[^*?[\\]*[^*?[\\/]\*\*`)
)

func patternGen() *rapid.Generator[string] {
	segment := rapid.OneOf(nameGen, rapid.SampledFrom([]string{"*", "**", "**", "***"}),
		rapid.Map(rapid.SliceOfN(globGen, 1, 3), func(parts []string) string { return strings.Join(parts, "") }))
	return rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "", "!", "/", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, rapid.IntRange(1, 4).Draw(t, "most")).Draw(t, "segments"), "/") +
			rapid.SampledFrom([]string{"", "", "", "/", "  ", "/ ", "\r", "//"}).Draw(t, "end")
	}).Filter(func(line string) bool { return !unsettled.MatchString(strings.TrimPrefix(line, "!")) })
}

// drawTree fills root, and returns for each path whether it is a folder.
func drawTree(t *rapid.T, write func(name, text string)) map[string]bool {
	isDir := map[string]bool{}
	for _, names := range rapid.SliceOfN(rapid.SliceOfN(nameGen, 1, 4), 5, 15).Draw(t, "paths") {
		for i := range names {
			name := path.Join(names[:i+1]...)
			isDir[name] = isDir[name] || i < len(names)-1
		}
	}
	files := []string{".git/global", ".git/info/exclude", ".gitignore"}
	for _, name := range slices.Sorted(maps.Keys(isDir)) {
		if !isDir[name] {
			write(name, "")
		} else if rapid.Bool().Draw(t, "rules in "+name) {
			files = append(files, name+"/.gitignore")
		}
	}
	for _, file := range files {
		write(file, strings.Join(rapid.SliceOfN(patternGen(), 0, 6).Draw(t, file), "\n"))
	}
	return isDir
}

// The cases are the same in every run. For others, pass -rapid.seed and -rapid.checks.
func TestGitTierAgreesWithGit(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	_, env := testenv.Home(t)
	root := filepath.Join(t.TempDir(), "repo")
	hidden, shown := 0, 0
	rapid.Check(t, func(rt *rapid.T) {
		if err := os.RemoveAll(root); err != nil {
			rt.Fatal(err)
		}
		write := func(name, text string) { testenv.WriteFile(t, filepath.Join(root, name), text) }
		write(".git/HEAD", "ref: refs/heads/main\n")
		write(".git/objects/keep", "")
		write(".git/refs/keep", "")
		isDir := drawTree(rt, write)
		m, err := New(Options{Root: root, GlobalFile: ".git/global"})
		if err != nil {
			rt.Fatal(err)
		}
		verdicts := checkIgnore(rt, root, env, slices.Sorted(maps.Keys(isDir)))
		for _, name := range slices.Sorted(maps.Keys(isDir)) {
			rule, err := m.Match(name, isDir[name])
			got := "shown"
			if rule != nil {
				got = fmt.Sprintf("%s:%d", rule.Source, rule.Line)
				hidden++
			} else {
				shown++
			}
			if err != nil || got != verdicts[name] {
				rt.Fatalf("%q: got %s (%v, %v), git says %s", name, got, rule, err, verdicts[name])
			}
		}
	})
	if hidden == 0 || shown == 0 {
		t.Errorf("the cases are one-sided: %d paths hidden, %d shown", hidden, shown)
	}
}

// checkIgnore returns for each path the file and line that hide it, or "shown".
func checkIgnore(t *rapid.T, root string, env, paths []string) map[string]string {
	cmd := exec.Command("git", "-c", "core.excludesFile=.git/global", "check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin")
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = root, append(slices.Clip(env), "GIT_CONFIG_NOSYSTEM=1"), &stderr
	cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00"))
	output, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("git check-ignore: %v: %s", err, &stderr)
	}
	verdicts := map[string]string{}
	for record := range slices.Chunk(strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"), 4) {
		source, line, pattern, name := record[0], record[1], record[2], record[3]
		verdicts[name] = source + ":" + line
		if source == "" || strings.HasPrefix(pattern, "!") {
			verdicts[name] = "shown"
		}
	}
	return verdicts
}
