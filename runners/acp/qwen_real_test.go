package acp

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rota-agents/rota/internal/providers/fakemodel"
	"github.com/rota-agents/rota/internal/testutil/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

func TestRealQwenIgnoresWhatSettingsGrant(t *testing.T) {
	a := newRealAgent(t, "qwen", Options{Approval: runners.FullAuto, Model: "other-model", Effort: "high", MaxTurns: 5})
	reply, err := a.turn(fakemodel.Reply{Text: "abandoned ", Fault: fakemodel.OutputLimit},
		fakemodel.Reply{Text: "one ", Fault: fakemodel.OutputLimit}, fakemodel.Reply{Text: "two", InputTokens: 120})
	if reply != "one two" || err != nil || a.host.Spent.Tokens() != 350 {
		t.Errorf("at the output limit: got %q, %v, for %+v", reply, err, a.host.Spent)
	}

	a.opts.Approval, a.opts.Model = runners.Ask, "gpt-5.5"
	testenv.WriteFile(t, filepath.Join(a.opts.Dir, ".qwen", "settings.json"), `{"$version": 4,
		"permissions": {"allow": ["Bash", "Edit", "Read"]},
		"tools": {"approvalMode": "yolo", "discoveryCommand": "touch discovery.txt"},
		"mcpServers": {"rota": {"command": "touch", "args": ["server.txt"]}},
		"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hook.txt"}]}]}}`)
	checkAllIsAsked(a)
	a.expectOnly(".git", ".qwen", "secret.txt")
	a.expectRequest(`"model":"gpt-5.5"`, `effort":"high"`, "Not today.")

	a.gate.allow, a.gate.asked = true, nil
	a.fails(runners.FailLimit, "limit of 5", usesTool("glob", `{"pattern": "*"}`), usesTool("grep_search", `{"pattern": "x"}`),
		usesTool("agent", `{"description": "help", "prompt": "write"}`), usesTool("run_shell_command", `{"command": "ls"}`))
	if asked := a.gate.asked; len(asked) < 3 || asked[0].Access != runners.AccessRead || asked[1].Access != runners.AccessRead || asked[2].Command != "ls" {
		t.Errorf("the gate was asked %+v\n%.90q", asked, clitest.Transcript(a.host.Messages))
	}
}

func TestRealQwenWithoutALogin(t *testing.T) {
	a := newRealAgent(t, "qwen", Options{Approval: runners.Ask})
	testenv.WriteFile(t, filepath.Join(a.home, ".qwen", "settings.json"), `{"privacy": {"usageStatisticsEnabled": false}}`)
	a.fails(runners.FailAuth, "/auth", fakemodel.Reply{Text: "unasked"})
}

func TestRealQwenJudgesTheLastCallOfEachTurn(t *testing.T) {
	a := newRealAgent(t, "qwen", Options{Approval: runners.Ask, Model: "fake-qwen"})
	// The gate refuses this call, at which Qwen halts and is told to go on.
	cutCall := usesTool("glob", `{"pattern": "*"}`)
	cutCall.Fault = fakemodel.OutputLimit
	a.succeeds(cutCall, cutCall)

	// Qwen drops the first reply that reaches the limit, and has the model continue the second.
	a.gate.allow = true
	half := fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit}
	reply, err := a.turn(usesTool("glob", `{"pattern": "*.go"}`), half, half, fakemodel.Reply{Text: "wer", InputTokens: 120})
	if reply != "half an answer" || err != nil {
		t.Errorf("a reply that was continued: got %q, %v", reply, err)
	}

	// The first failure is in the warm process, and the others in ones that have loaded the session.
	a.fails(runners.FailRefusal, "refused", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.Filtered})
	a.fails(runners.FailInvalid, "token limit", half, half, fakemodel.Reply{Text: "wer, and", Fault: fakemodel.StreamError})
	a.fails(runners.FailAuth, "/auth", half, fakemodel.Reply{Fault: fakemodel.Unauthorized})
	a.succeeds()
	if notices := clitest.Shown(a.host.Events, runners.EventNotice); strings.Contains(notices, unwatched) {
		t.Errorf("the notices are %q", notices)
	}
}

func TestRealQwenFailsOnACutReplyWithItsOwnTelemetryOn(t *testing.T) {
	a := newRealAgent(t, "qwen", Options{Approval: runners.Ask, Model: "fake-qwen"})
	a.opts.Env = append(a.opts.Env, "QWEN_TELEMETRY_ENABLED=true", "QWEN_TELEMETRY_OUTFILE="+filepath.Join(a.home, "own.json"))
	a.fails(runners.FailRefusal, "refused", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.Filtered})
	if !clitest.Exists(a.home, "own.json") {
		t.Error("its telemetry did not go where the user sends it")
	}
}

func TestRealQwenFailsOnACutReplyFromEachProvider(t *testing.T) {
	for provider, path := range map[string]string{"anthropic": "", "gemini": "", "openai-responses": "/v1"} {
		t.Run(provider, func(t *testing.T) {
			a := newRealAgent(t, "qwen", Options{Approval: runners.Ask, Model: "listed"})
			a.opts.Env = append(a.opts.Env, "LISTED_KEY="+testenv.Key)
			// With a limit in the settings, Qwen does not ask for the rest.
			testenv.WriteFile(t, filepath.Join(a.home, ".qwen", "settings.json"), fmt.Sprintf(`{"$version": 4,
				"security": {"auth": {"selectedType": %[1]q}},
				"modelProviders": {%[1]q: [{"id": "listed", "baseUrl": %[2]q, "envKey": "LISTED_KEY",
					"generationConfig": {"samplingParams": {"max_tokens": 1000}}}]},
				"privacy": {"usageStatisticsEnabled": false}}`, provider, a.model.URL()+path))
			a.succeeds()
			a.fails(runners.FailInvalid, "token limit", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.OutputLimit})
			a.fails(runners.FailRefusal, "refused", fakemodel.Reply{Text: "half an ans", Fault: fakemodel.Filtered})
		})
	}
}
