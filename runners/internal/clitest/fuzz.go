package clitest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

// Fuzz feeds a parser what grows from the recordings in testdata. Whatever it reads, a turn ends in
// either a reply or a typed failure, its transcript begins with the prompt, and it refunds nothing.
func Fuzz(f *testing.F, parser func() headless.Parser) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "*.stdout.ndjson"))
	if len(paths) == 0 {
		f.Fatal("there are no recordings")
	}
	for _, path := range paths {
		stdout, _ := os.ReadFile(path)
		stderr, _ := os.ReadFile(strings.TrimSuffix(path, "stdout.ndjson") + "stderr.txt")
		f.Add(stdout, stderr)
	}
	f.Fuzz(func(t *testing.T, stdout, stderr []byte) {
		var host runnertest.Host
		reply, err := headless.Replay(t.Context(), host.Turn("", "Go."), parser(), stdout, stderr)
		if failure, typed := errors.AsType[*runners.Failure](err); err != nil && (!typed || failure.Message == "" || reply != "") {
			t.Errorf("got %q and %v", reply, err)
		}
		if len(host.Messages) > 0 && host.Messages[0].Text != "Go." {
			t.Errorf("journaled %q", Transcript(host.Messages))
		}
		if host.Spent.InputTokens < 0 || host.Spent.OutputTokens < 0 {
			t.Errorf("spent %+v", host.Spent)
		}
	})
}
