package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
)

// A finished command has an exit code and what it printed.
type finished struct {
	code           int
	stdout, stderr string
}

// rota runs a command in this process, in the project at root.
func rota(t *testing.T, root string, args ...string) finished {
	t.Helper()
	dir := t.TempDir()
	stdin := threadtest.Must(os.Open(os.DevNull))
	defer stdin.Close()
	stdout := threadtest.Must(os.Create(filepath.Join(dir, "stdout")))
	defer stdout.Close()
	stderr := threadtest.Must(os.Create(filepath.Join(dir, "stderr")))
	defer stderr.Close()
	code := execute(append(args, "--root", root), stdin, stdout, stderr)
	return finished{
		code:   code,
		stdout: string(threadtest.Must(os.ReadFile(stdout.Name()))),
		stderr: string(threadtest.Must(os.ReadFile(stderr.Name()))),
	}
}

func TestBadFlagsAreRefusedWithTheFix(t *testing.T) {
	m := apptest.NewMachine(t)
	project := m.Open("shop")
	for command, want := range map[string]string{
		"run --rounds 0 task":                     "at least 1",
		"run --timeout 5 task":                    "with a unit",
		"run --max-cost free task":                "amount of dollars",
		"run -a native --policy leed task":        "lead",
		"run -a native --verdict --no-verdict x":  "either --verdict or --no-verdict",
		"run -a native --approval sometimes task": "read_only",
		"run -a native --role nobody=tester task": "not one of the agents",
		"run --output-format yaml task":           "stream-json",
		"thread show":                             "an argument is missing",
		"thread shwo abc":                         "show",
		"undo --turn 2":                           "--turn needs --thread",
		"undo --session a --thread b":             "either --session or --thread",
		"prune --older-than soon":                 "such as 90d",
		"plan run --parallel 0 tasks.md":          "at least 1",
		"plan run":                                "name the file or folder",
		"plan shwo":                               "did you mean show",
		"task retry":                              "an argument is missing",
		"plan the migration":                      "To send it as a prompt, put -p before plan",
		"task for today":                          "To send it as a prompt, put -p before task",
		"list":                                    "`rota plan list`",
		"retry":                                   "`rota task retry`",
		"watch --kinds nothing":                   "not a kind of event",
	} {
		got := rota(t, project.Root, strings.Fields(command)...)
		if got.code != int(exitUsage) || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("rota %s: got %+v, want exit 2 and %q", command, got, want)
		}
	}
}
