package acp

import (
	"path/filepath"
	"testing"

	"github.com/rota-agents/rota/internal/fakemodel"
	"github.com/rota-agents/rota/internal/testenv"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/clitest"
)

func TestRealQwenIgnoresWhatSettingsGrant(t *testing.T) {
	a := newRealAgent(t, "qwen", Options{Approval: runners.FullAuto, Model: "other-model", Effort: "high", MaxTurns: 4})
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
	a.fails(runners.FailLimit, "limit of 4", usesTool("glob", `{"pattern": "*"}`), usesTool("grep_search", `{"pattern": "x"}`),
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
