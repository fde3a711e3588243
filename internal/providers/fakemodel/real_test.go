package fakemodel_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
)

func TestVendorCLIsCompleteAToolCall(t *testing.T) {
	if os.Getenv("ROTA_TEST_REAL") != "1" {
		t.Skip("set ROTA_TEST_REAL=1 to run the vendor CLIs")
	}
	codex := func(url string, more ...string) []string {
		return append([]string{
			"codex", "exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access",
			"-c", `approval_policy="never"`, "-c", "analytics.enabled=false", "-c", `model_provider="fake"`,
			"-c", `model_providers.fake={name="fake",base_url="` + url + `/v1",wire_api="responses",env_key="CODEX_API_KEY"}`,
		}, more...)
	}
	tests := map[string]struct {
		argv func(url string) []string
		call fakemodel.Call
	}{
		"claude": {
			func(string) []string {
				return []string{"claude", "-p", "--output-format", "stream-json", "--verbose", "--allowedTools", "Bash"}
			},
			fakemodel.Call{Name: "Bash", Arguments: `{"command":"expr 6000 + 42"}`},
		},
		"codex": {
			func(url string) []string { return codex(url, "-") },
			fakemodel.Call{Name: "exec", Arguments: `text((await tools.exec_command({cmd:"expr 6000 + 42"})).output)`},
		},
		"codex with plain tools": {
			func(url string) []string { return codex(url, "-m", "gpt-5.5", "-") },
			fakemodel.Call{Name: "exec_command", Arguments: `{"cmd":"expr 6000 + 42"}`},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := start(t, func(r fakemodel.Request) fakemodel.Reply {
				if r.Last().Role == "tool" {
					return fakemodel.Reply{Text: "The sum is known."}
				}
				return fakemodel.Reply{Reasoning: "A shell can add.", Text: "Let me see.", Calls: []fakemodel.Call{test.call}}
			})
			argv := test.argv(server.URL())
			cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			cmd.Dir = t.TempDir()
			cmd.Stdin = strings.NewReader("Add two numbers.")
			cmd.Env = []string{
				"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "CODEX_API_KEY=dummy", "ANTHROPIC_API_KEY=dummy",
				"ANTHROPIC_BASE_URL=" + server.URL(), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			}
			output, err := cmd.CombinedOutput()
			requests, refused := server.Requests(), server.Refused()
			if err != nil || len(refused) > 0 || len(requests) != 2 || !strings.Contains(string(output), "The sum is known.") {
				t.Fatalf("error %v, refused %q, %d requests, output:\n%s", err, refused, len(requests), output)
			}
			first, second := requests[0], requests[1]
			if !slices.Contains(first.Tools, test.call.Name) || !strings.Contains(first.Last().Text, "Add two numbers.") {
				t.Errorf("the first request offers %q and ends in %+v", first.Tools, first.Last())
			}
			asked := second.Messages[len(second.Messages)-2]
			if asked.Reasoning != "A shell can add." || asked.Text != "Let me see." || !strings.Contains(second.Last().Text, "6042") {
				t.Errorf("the second request ends in %+v and %+v", asked, second.Last())
			}
		})
	}
}

func start(t *testing.T, script fakemodel.Script) *fakemodel.Server {
	t.Helper()
	server, err := fakemodel.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}
