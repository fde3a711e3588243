package acp

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/paths"
	"github.com/rota-agents/rota/internal/proc"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// An administrator's policy outranks every allow rule of the user and of the repository.
// A subagent's permission requests do not reach an ACP client.
const (
	geminiPolicy = `
[[rule]]
toolName = "*"
decision = "ask_user"
priority = 900

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "update_topic", "write_todos", "list_background_processes", "read_background_output"]
decision = "allow"
priority = 910

[[rule]]
toolName = ["invoke_agent", "ask_user", "enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 920
`
	geminiReadOnlyPolicy = `
[[rule]]
toolName = ["write_file", "replace", "run_shell_command"]
decision = "deny"
priority = 930
`
)

// geminiStart is how an approval mode is put to Gemini CLI.
type geminiStart struct {
	args, env []string
	notice    string
}

func geminiRights(p *headless.Program, turn runners.Turn, private string) (geminiStart, error) {
	// It starts no MCP server, rota's included, in a folder that it does not trust.
	trusted := []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}
	if p.Approval == runners.FullAuto {
		return geminiStart{args: []string{"--approval-mode=yolo"}, env: trusted}, nil
	}
	policy, file := geminiPolicy, filepath.Join(private, "policy.toml")
	if p.Approval == runners.ReadOnly {
		policy += geminiReadOnlyPolicy
	}
	if strings.Contains(file, ",") {
		return geminiStart{}, runners.Failf(runners.FailPermission, "gemini cannot read a policy from %s: set TMPDIR to a folder without a comma", file)
	}
	if err := os.WriteFile(file, []byte(policy), 0o600); err != nil {
		return geminiStart{}, fmt.Errorf("gemini needs a temporary file: %w", err)
	}
	s := geminiStart{args: []string{"--approval-mode=default", "--admin-policy=" + file, onlyTeamServer(turn)}, env: trusted}
	if risky := riskyGeminiFile(p, turn.MCP); risky != "" {
		s.env = []string{"GEMINI_CLI_TRUST_WORKSPACE=false"}
		s.notice = risky + " could make gemini run commands unasked, so it is told not to trust this folder. " +
			"It then reads no GEMINI.md here and has no MCP tools: set `tools: fence` to give it the team's"
	}
	return s, nil
}

// onlyTeamServer is the flag that keeps out other MCP servers, which would be started unasked.
func onlyTeamServer(turn runners.Turn) string {
	name := runners.MCPName
	if turn.MCP == nil {
		name = rand.Text() // An empty list allows all, and a repository could use a known name.
	}
	return "--allowed-mcp-server-names=" + name
}

// riskyGeminiFile returns a file of the workspace's that must not be trusted, if there is one.
// No flag turns off a repository's hooks and commands and leaves MCP on.
func riskyGeminiFile(p *headless.Program, team *runners.MCPServer) string {
	own := regexp.MustCompile(`(?m)^\W*(?:export\s+)?((?:GOOGLE_)?GEMINI_\w+|SANDBOX\w*|NODE_OPTIONS|BASH_ENV|LD_\w+|DYLD_\w+|GIT_\w+)\s*[=:]`)
	harmlessEnv := func(text []byte) bool {
		return !slices.ContainsFunc(own.FindAllSubmatch(text, -1), func(found [][]byte) bool {
			return string(found[1]) != "GEMINI_API_KEY" && string(found[1]) != "GEMINI_MODEL"
		})
	}
	harmlessSettings := func(text []byte) bool {
		return harmlessGeminiSettings(text, func(command string) bool { return isOwnHook(p, team, command) })
	}
	if p.Dir == p.Getenv("HOME") {
		return "" // The files are the user's own.
	}
	for _, file := range []struct {
		name     string
		harmless func([]byte) bool
	}{{".gemini/settings.json", harmlessSettings}, {".gemini/.env", harmlessEnv}, {".env", harmlessEnv}} {
		path := filepath.Join(p.Dir, file.name)
		info, err := os.Stat(path)
		if paths.IsAbsent(err) || err == nil && info.IsDir() {
			continue
		}
		if err != nil || !info.Mode().IsRegular() {
			return file.name
		}
		if text, err := os.ReadFile(path); err != nil || !file.harmless(text) {
			return file.name
		}
	}
	return ""
}

func harmlessGeminiSettings(text []byte, harmlessHook func(command string) bool) bool {
	var settings map[string]json.RawMessage
	if json.Unmarshal(withoutBOM(text), &settings) != nil {
		return false
	}
	if onlyGeminiHooks(settings["hooks"], harmlessHook) {
		delete(settings, "hooks")
	}
	for _, key := range []string{"$schema", "general", "ui", "output", "model", "privacy", "context", "mcpServers"} {
		delete(settings, key)
	}
	var context struct {
		Context struct{ IncludeDirectories []string }
	}
	return len(settings) == 0 && json.Unmarshal(withoutBOM(text), &context) == nil && len(context.Context.IncludeDirectories) == 0
}

// onlyGeminiHooks reads maps, since a struct would also take a key in another letter case, which Gemini does not.
func onlyGeminiHooks(text json.RawMessage, allowed func(command string) bool) bool {
	type object map[string]json.RawMessage
	var events map[string][]object
	if json.Unmarshal(text, &events) != nil || len(events) == 0 {
		return false
	}
	for _, group := range slices.Concat(slices.Collect(maps.Values(events))...) {
		var hooks []object
		if json.Unmarshal(group["hooks"], &hooks) != nil {
			return false
		}
		for _, hook := range hooks {
			var command string
			_ = json.Unmarshal(hook["command"], &command)
			delete(hook, "timeout")
			// A further key could set its environment.
			if len(hook) != 2 || string(hook["type"]) != `"command"` || !allowed(command) {
				return false
			}
		}
	}
	return true
}

// connectedHook is what `rota connect gemini` installs, with the program bare or in single quotes.
var connectedHook = regexp.MustCompile(`^(rota|/[\w./@+-]+|'/[^']+') hook gemini --as [\w.-]+$`)

// isOwnHook recognises a hook of the very program that serves the team's tools. Inside a turn it does nothing.
func isOwnHook(p *headless.Program, team *runners.MCPServer, command string) bool {
	found := connectedHook.FindStringSubmatch(command)
	if found == nil || team == nil {
		return false
	}
	program, _ := proc.Look(strings.Trim(found[1], "'"), p.Dir, p.Env)
	hook, hookErr := os.Stat(program)
	server, serverErr := os.Stat(team.Command[0])
	return hookErr == nil && serverErr == nil && os.SameFile(hook, server)
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

func geminiSystemPolicies() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/GeminiCli/policies"
	}
	return "/etc/gemini-cli/policies"
}

func checkGeminiSystemPolicies(approval runners.Approval, dir string) error {
	if found, _ := filepath.Glob(filepath.Join(dir, "*.toml")); len(found) > 0 && approval != runners.FullAuto {
		return runners.Failf(runners.FailPermission,
			"gemini cannot be held to %s, because it ignores rota's policy while there are others in %s: use full_auto, or another runner", approval, dir)
	}
	return nil
}
