package acp

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// openCodeShell runs only a line for which there is a ticket beside it, and uses that up. OpenCode
// does not ask about a line in which it finds no program, and one such as "> file" can do harm.
const openCodeShell = `#!/bin/sh
for ticket in "${0%/*}"/ticket-*; do
	if [ -f "$ticket" ] && [ "$(cat "$ticket"; echo .)" = "$2." ] && rm "$ticket"; then
		exec "$(command -v bash || echo sh)" "$@"
	fi
done
echo "Not run: only a line that starts a program can be approved." >&2
exit 126
`

func issueTicket(private string, call toolCall) error {
	var input struct {
		Command string `json:"command"`
	}
	headless.Decode(call.Input, &input)
	if input.Command == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(private, "ticket-"+rand.Text()), []byte(input.Command), 0o600)
}

type openCodeConfig struct {
	// Without a schema, OpenCode rewrites the file to add one.
	Schema       string                   `json:"$schema"`
	Shell        string                   `json:"shell,omitempty"`
	Instructions []string                 `json:"instructions"`
	Agent        map[string]openCodeAgent `json:"agent"`
	Experimental struct {
		ContinueOnDeny bool `json:"continue_loop_on_deny"`
		MCPTimeout     int  `json:"mcp_timeout"`
	} `json:"experimental"`
}

type openCodeAgent struct {
	Disable bool   `json:"disable,omitempty"`
	Mode    string `json:"mode,omitempty"`
	// Permission has an action for each tool, or for each of its patterns.
	// The last match wins, and "*" sorts first.
	Permission map[string]json.RawMessage `json:"permission,omitempty"`
}

func openCodeEnv(p *headless.Program, turn runners.Turn, agent, private string) ([]string, error) {
	briefing := filepath.Join(private, "instructions.md")
	shell := filepath.Join(private, "bash")
	if err := errors.Join(os.WriteFile(briefing, []byte(turn.System), 0o600), os.WriteFile(shell, []byte(openCodeShell), 0o700)); err != nil {
		return nil, fmt.Errorf("opencode needs temporary files: %w", err)
	}
	env := []string{
		// OpenCode reports retries and model calls only in its log.
		"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR",
		// OpenCode also serves its whole API on a local port, which a random password closes.
		"OPENCODE_SERVER_PASSWORD=" + rand.Text(),
	}
	if p.MaxTurns > 0 {
		env = append(env, "OPENCODE_LOG_LEVEL=INFO")
	}
	config := openCodeConfig{
		Schema: "https://opencode.ai/config.json", Instructions: []string{briefing},
		Agent: map[string]openCodeAgent{
			agent:   {Mode: "primary", Permission: openCodeRules(p.Approval)},
			"title": {Disable: true}, // That model call is in no usage.
		},
	}
	// A tool of rota's may wait for a person.
	config.Experimental.ContinueOnDeny = true
	config.Experimental.MCPTimeout = math.MaxInt32
	if p.Approval != runners.FullAuto {
		config.Shell = shell
		// The repository's plugins, servers and formatters would run unasked. This also drops its instructions.
		env = append(env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if info, err := os.Lstat(filepath.Join(p.Dir, name)); err == nil && info.Mode().IsRegular() {
				config.Instructions = append(config.Instructions, filepath.Join(p.Dir, name))
				break
			}
		}
	}
	text, _ := json.Marshal(config)
	// OpenCode takes extra configuration in two ways, and the user may need either.
	file := filepath.Join(private, "opencode.json")
	switch {
	case p.Getenv("OPENCODE_CONFIG_CONTENT") == "":
		return append(env, "OPENCODE_CONFIG_CONTENT="+string(text)), nil
	case p.Getenv("OPENCODE_CONFIG") == "":
		return append(env, "OPENCODE_CONFIG="+file), os.WriteFile(file, text, 0o600)
	}
	return nil, runners.Failf(runners.FailInvalid, "opencode: rota needs one of OPENCODE_CONFIG and OPENCODE_CONFIG_CONTENT for itself: unset one")
}

func openCodeRules(approval runners.Approval) map[string]json.RawMessage {
	rules := map[string]json.RawMessage{
		"*":    []byte(`"ask"`),
		"read": []byte(`{"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"}`),
	}
	set := func(action string, tools ...string) {
		for _, tool := range tools {
			rules[tool] = []byte(strconv.Quote(action))
		}
	}
	set("allow", "glob", "grep", "list", "skill", "todowrite")
	// Over ACP, nobody hears a subagent's permission requests or a question, and the turn would hang.
	set("deny", "task", "question", "plan_enter", "plan_exit")
	if approval == runners.ReadOnly {
		set("deny", "edit", "bash")
	}
	return rules
}
