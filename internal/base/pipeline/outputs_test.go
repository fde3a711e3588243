package pipeline

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience only turns a hang into a failure.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv("PIPELINE_PROBE") != "" {
		probe(os.Args[1:])
		return
	}
	os.Exit(m.Run())
}

// probe writes the result of Outputs to the file "report". It first waits for its own output to
// arrive in the awaited files, which shows that the rest of the pipeline has opened them.
func probe(awaited []string) {
	fmt.Println("out")
	fmt.Fprintln(os.Stderr, "err")
	deadline := time.Now().Add(patience)
	for slices.ContainsFunc(awaited, isEmpty) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	err := os.WriteFile("report", []byte(strings.Join(Outputs(), "\n")), 0o600)
	if err != nil {
		panic(err)
	}
}

func isEmpty(path string) bool {
	data, _ := os.ReadFile(path)
	return len(data) == 0
}

func TestOutputs(t *testing.T) {
	for _, test := range []struct {
		name, script string
		linuxOnly    bool
		want         []string
	}{
		{name: "no file", script: `probe`},
		{name: "two files", script: `probe > out.json 2> "a log"`, want: []string{"a log", "out.json"}},
		{name: "one file twice", script: `probe >> log 2>&1`, want: []string{"log"}},
		{name: "another descriptor", script: `probe 3> other`},
		{name: "a removed file", script: `{ rm log; probe; } > log`},
		{name: "a symbolic link", script: `ln -s log link; probe > link`, want: []string{"log"}},
		{name: "tee", script: `probe log 2>&1 | tee log`, linuxOnly: true, want: []string{"log"}},
		{name: "stderr alone", script: `probe log 2>&1 >/dev/null | cat > log`, linuxOnly: true, want: []string{"log"}},
		{name: "two stages", script: `probe a b | tee a | cat > b`, linuxOnly: true, want: []string{"a", "b"}},
		{name: "a named pipe", script: `mkfifo p; cat < p > log & probe log > p; wait`, linuxOnly: true, want: []string{"log"}},
		{name: "a file that is read", script: `: > in; probe log | cat 3< in > log`, linuxOnly: true, want: []string{"log"}},
		{name: "an earlier stage", script: `yes 2> before | probe log | cat > log`, linuxOnly: true, want: []string{"log"}},
		{name: "an ancestor reads", script: `mkfifo p; exec 0<> p 3> own; (probe < /dev/null > p 3>&-); true`},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.linuxOnly && runtime.GOOS != "linux" {
				t.Skip("only Linux shows who reads a pipe")
			}
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			var want []string
			for _, name := range test.want {
				want = append(want, filepath.Join(dir, name))
			}
			got := runProbe(t, dir, test.script)
			if got != strings.Join(want, "\n") {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// runProbe runs a shell script in dir, in which the command "probe" calls [probe], and returns the report.
func runProbe(t *testing.T, dir, script string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", `probe() { "$PIPELINE_PROBE" "$@"; }; `+script)
	shell.Dir = dir
	shell.Env = append(os.Environ(), "PIPELINE_PROBE="+self)
	err = shell.Run()
	if err != nil {
		t.Fatal(err)
	}
	report, err := os.ReadFile(filepath.Join(dir, "report"))
	if err != nil {
		t.Fatal(err)
	}
	return string(report)
}
