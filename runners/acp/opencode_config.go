package acp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// The shell must not learn the password of OpenCode's API, through which it could start commands outside the sandbox.
const (
	openCodeFreeShell = `#!/bin/sh
unset OPENCODE_SERVER_PASSWORD
` + forgetProbe + `exec "${0%/*}/bin/shell" "$@"
`
	// openCodeShell runs only a line for which there is a ticket beside it, and uses that up. OpenCode
	// does not ask about a line in which it finds no program, and one such as "> file" can do harm.
	openCodeShell = `#!/bin/sh
unset OPENCODE_SERVER_PASSWORD
` + forgetProbe + `for ticket in "${0%/*}"/ticket-*; do
	if [ -f "$ticket" ] && [ "$(cat "$ticket"; echo .)" = "$2." ] && rm "$ticket"; then
		exec "${0%/*}/bin/shell" "$@"
	fi
done
echo "Not run: only a line that starts a program can be approved." >&2
exit 126
`
)

func writeOpenCodeShell(p *headless.Program, private *headless.Private) (string, error) {
	plain, err := proc.Look("bash", "", p.Env)
	if err != nil {
		plain = "/bin/sh"
	}
	if _, err := private.Program("shell", plain); err != nil {
		return "", err
	}
	script := openCodeShell
	if p.Approval == runners.FullAuto {
		script = openCodeFreeShell
	}
	path := filepath.Join(private.Dir, "bash")
	return path, os.WriteFile(path, []byte(script), 0o700)
}

func issueTicket(private string, call toolCall) error {
	if call.line() == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(private, "ticket-"+rand.Text()), []byte(call.line()), 0o600)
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
	Disable    bool          `json:"disable,omitempty"`
	Mode       string        `json:"mode,omitempty"`
	Permission openCodeRules `json:"permission,omitempty"`
}

func (o *openCodeSetup) env(turn runners.Turn, agent string, private *headless.Private) ([]string, error) {
	p := o.program
	briefing, briefingErr := private.Write("instructions.md", turn.System)
	shell, shellErr := writeOpenCodeShell(p, private)
	if err := cmp.Or(briefingErr, shellErr); err != nil {
		return nil, fmt.Errorf("opencode needs temporary files: %w", err)
	}
	env := []string{
		// OpenCode reports retries and model calls only in its log.
		"OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR",
		// OpenCode also serves its whole API on a local port, which a random password closes.
		"OPENCODE_SERVER_PASSWORD=" + rand.Text(),
		// The probe does not see model calls over a WebSocket.
		"OPENCODE_EXPERIMENTAL_WEBSOCKETS=false",
	}
	if p.MaxTurns > 0 {
		env = append(env, "OPENCODE_LOG_LEVEL=INFO")
	}
	config := openCodeConfig{
		Schema: "https://opencode.ai/config.json", Instructions: []string{briefing}, Shell: shell,
		Agent: map[string]openCodeAgent{
			agent:   {Mode: "primary", Permission: o.rules.gated(p.Approval)},
			"title": {Disable: true}, // That model call is in no usage.
		},
	}
	// A tool of rota's may wait for a person.
	config.Experimental.ContinueOnDeny = true
	config.Experimental.MCPTimeout = math.MaxInt32
	if !p.Trusted {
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
	// This variable outranks the project's files, so the user's own use of it is kept underneath.
	return append(env, openCodeContent+"="+string(overlay(o.settings.content.text, text))), nil
}
