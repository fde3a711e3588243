package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSubjects(t *testing.T) {
	f := newFixture(t)
	for command, want := range map[string][]string{
		"go   test ./... 2>&1":                  {"go test ./..."},
		"go test \\\n -run 'A B' &>/dev/null":   {"go test -run 'A B'"},
		"cd pkg && go test":                     {"go test"},
		"cd pkg; go test; cd ../build; go test": {"go test"},
		"(cd " + f.Root + " && time go test)":   {"go test"},
		"go test | tail -5; echo $? # done":     {"go test", "tail -5", "echo $?"},
		"if go vet; then go test; fi":           {"go vet", "go test"},
		"go test; rm x":                         {"go test", "rm x"},
		"go test $(rm x)":                       {"(dynamic) go test $(rm x)", "rm x"},
		"go test > main.go":                     {"go test", "> main.go"},
		"PATH=. go test":                        {"PATH=. go test"},
		"cd .. && go test":                      {"cd ..", "go test"},
		"python3 <<'E'\nprint($a)\nE":           {"python3 << 'E'"},
		"sort < main.go":                        {"sort", "< main.go"},
	} {
		if action, err := f.prepare(arguments{Command: command}); err != nil || !slices.Equal(action.Subjects, want) {
			t.Errorf("%s: got %q, %v; want %q", command, action.Subjects, err, want)
		}
	}
}

// onlyTests reports whether the pattern `go test *` would cover the subjects.
func onlyTests(subjects []string) bool {
	return len(subjects) > 0 && !slices.ContainsFunc(subjects, func(s string) bool { return !strings.HasPrefix(s+" ", "go test ") })
}

func TestANarrowPatternCoversNothingElse(t *testing.T) {
	f := newFixture(t)
	for _, command := range []string{
		"go test & rm x", "go test\nrm x", "go test `rm x`", "go test <(rm x)", "go test $FLAGS", `go test "${a:=b}"`, "go test $((PATH=1))",
		"go test >> x", "go test &> x", "go test >| x", "go test >& x", "go test <> x", "go test 1<main.go >/dev/stdout", "go test 2> x", "{ go test; } > x", "> x; go test", "go test > $X",
		"go test <<E\n$(rm x)\nE", "go test <<E\n${a:=b}\nE", "{ go test; } <<< $((PATH=1))", "go test {PATH}>/dev/null", "go test < /dev/tcp/h/1",
		`go test < /d"e"v/tcp/h/1`, "PATH=.; go test", "export PATH=.; go test", "for PATH in .; do go test; done", "((PATH=1)); go test", "let PATH=1; go test",
		"[[ $((PATH=1)) ]]; go test", "case ${a:=b} in *) go test;; esac", "go() { go test; }; go test", "coproc PATH { go test; }", "while go test; do go test; done",
		"env go test", "sh -c 'go test'", "./go test", "'go test' x", "$GO test", "cd; go test", "cd /; go test", "cd out; go test", "cd ~; go test", "cd -; go test",
		"cd $X; go test", "cd o*; go test", "cd new; cd ..; go test", "cd pkg & cd ..; go test", "cd -P out/..; go test", "CDPATH=/ cd pkg; go test", "cd pkg > x; go test",
	} {
		if action, err := f.prepare(arguments{Command: command}); err != nil || onlyTests(action.Subjects) {
			t.Errorf("%s: got %q, %v", command, action.Subjects, err)
		}
	}
}

// Bash itself is the judge here. Both commands are functions, and no program is on the PATH.
func TestBashRunsNothingThatTheSubjectsHide(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip(err)
	}
	f, empty := newFixture(t), t.TempDir()
	pieces := rapid.SampledFrom([]string{
		" ", " ", "\t", "\n", "\n", "\r", "\\", "\\\n", ";", "&", "|", "#", " #", "'", `"`, "`", "$", "(", ")", "{", "}", "!", "=",
		"<<E", "<<-E", "<<'E'", "<<<", "E", "\nE\n", "$?", "go test ", "other", "\nother\n", ";other;", "$(other)",
	})
	rapid.Check(t, func(t *rapid.T) {
		command := "go test " + strings.Join(rapid.SliceOfN(pieces, 1, 10).Draw(t, "pieces"), "")
		if action, err := f.prepare(arguments{Command: command}); err != nil || !onlyTests(action.Subjects) {
			return
		}
		judge := exec.Command(bash, "--norc", "-c", "exec 9>&1; go() { :; }; other() { echo RAN >&9; }\n"+command)
		judge.Dir, judge.Env = empty, []string{"PATH=" + empty}
		if out, _ := judge.Output(); strings.Contains(string(out), "RAN") {
			t.Fatalf("%q ran another command", command)
		}
	})
}
