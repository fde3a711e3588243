package acp

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
	"github.com/rota-agents/rota/runners/internal/headless"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func recordedLines(t testing.TB, name string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// insertAfter adds to a recording the answers to requests that its client did not make.
func insertAfter(lines []string, marker string, more ...string) []string {
	return slices.Insert(lines, 1+slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, marker) }), more...)
}

// FuzzClient checks that whatever an agent says in a turn, each of its calls gets one result.
func FuzzClient(f *testing.F) {
	for _, name := range []string{"kimi-acp.stdout.ndjson", "opencode-acp-load.stdout.ndjson"} {
		lines := slices.DeleteFunc(recordedLines(f, name), func(line string) bool { return strings.Contains(line, `"result"`) })
		f.Add(regexp.MustCompile(`ses(sion)?_[\w-]{20,}`).ReplaceAllString(strings.Join(lines, "\n"), "s1"))
	}
	f.Fuzz(func(t *testing.T, output string) {
		fake := clitest.NewFake(t, clitest.Play{})
		r, err := New("acp", Options{Command: fake.Command, Dir: t.TempDir(), Approval: runners.Ask})
		if err != nil {
			t.Fatal(err)
		}
		var host runnertest.Host
		_, _ = r.program.Run(t.Context(), host.Turn("", "task"), headless.Launch{Parser: midTurn{newClient(r, dialect{}), host.Turn("", "task"), output}})
		open := 0
		for _, m := range host.Messages {
			if open += len(m.Calls); m.Result != nil {
				open--
			}
		}
		if open != 0 {
			t.Errorf("the journal has %q", clitest.Transcript(host.Messages))
		}
	})
}

// midTurn hands a client some output as if it had just sent a prompt.
type midTurn struct {
	client *client
	turn   runners.Turn
	output string
}

func (midTurn) Line(*headless.Report, []byte) {}

func (m midTurn) End(r *headless.Report, _ string) {
	m.turn.Session.ID, m.client.session.ID = "s1", "s1"
	m.client.Begin(r, m.turn)
	for line := range strings.Lines(m.output) {
		m.client.Line(r, []byte(line))
	}
	m.client.End(r, "")
}
