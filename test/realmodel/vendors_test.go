package realmodel

import (
	"regexp"
	"testing"

	"github.com/rota-agents/rota/internal/testutil/testenv"
)

// jsonString matches a string in JSON. Its group has the opening quote and the first 100 characters.
var jsonString = regexp.MustCompile(`("(?:[^"\\]|\\u....|\\[^u]){0,100})(?:[^"\\]|\\.)*"`)

// abridged shortens each text of a request, and keeps its structure. One thread would need minutes to read a CLI's instructions.
func abridged(b body) {
	for _, field := range []string{"system", "messages", "instructions", "input"} {
		if value, ok := b[field]; ok {
			b[field] = jsonString.ReplaceAll(value, []byte(`$1"`))
		}
	}
	oneSentence(b)
}

// The second prompt resumes the CLI's session in a new process, where no token may be counted again.
func TestVendorCLIsTakeTurnsWithTheServer(t *testing.T) {
	clis := []struct {
		name, path string
		setup      func(t testing.TB, home, url string) []string
	}{
		{"claude", "/v1/messages", func(_ testing.TB, _, url string) []string { return testenv.Claude(url) }},
		{"codex", "/v1/responses", testenv.Codex},
	}
	onEachServer(t, func(t *testing.T, k kind) {
		for _, cli := range clis {
			t.Run(cli.name, func(t *testing.T) {
				testenv.RequireReal(t, cli.name)
				p := newProject(t, k, 2*usualWindow)
				p.env = append(p.env, cli.setup(t, p.home, p.url)...)
				p.configure("agents: {coder: {runner: " + cli.name + ", model: " + model + ", idle_timeout: 20m}}\n")
				p.steer(abridged, abridged, abridged, abridged)
				first := p.run(0, "-a", "coder", "-p", question)
				t.Logf("the answer is %q", first.Result)
				second := p.run(0, "-c", "-p", "What is the capital of Italy?")
				calls := p.calls()
				last := calls[len(calls)-1]
				if last.path != cli.path || first.Result == "" || len(first.texts["token"]) < 2 {
					t.Errorf("the last call went to %s, and the first answer came as %q", last.path, first.texts["token"])
				}
				mentions(t, "the last request", last.request, question, "Italy")
				p.checkCounts(first.Usage.plus(second.Usage))
			})
		}
	})
}
