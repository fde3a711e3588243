package acp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var kimiPreset = preset{
	product: headless.Product{
		Name:    "kimi",
		Install: "install Kimi Code with `npm install -g @moonshot-ai/kimi-code`",
		Login:   "run `kimi login`",
	},
	load: loadKimi, checkLogin: checkKimiLogin,
}

var kimiDenyRule = regexp.MustCompile(`(?m)^[^#\n]*(?:decision\s*=\s*["']deny["']|permission\.deny\b|^\s*deny\s*=)`)

func loadKimi(p *headless.Program) (*setup, error) {
	home := p.ConfigDir("KIMI_CODE_HOME", ".kimi-code")
	ripgrep := findKimiRipgrep(p, home)
	s := &setup{report: usersettings.Report{Reread: true}}
	config := fileIn(home, "config.toml")
	if kimiDenyRule.MatchString(regularFileText(config)) {
		s.leaveOut("The deny rules in %s have no effect, because kimi itself does not apply them: use a PreToolUse hook, or `disabled` under [tools]", config)
	}
	s.start = func(_ runners.Turn, private *headless.Private) (dialect, error) {
		search, err := writeKimiRipgrep(private, ripgrep)
		d := kimiDialect(p, home)
		d.env = append(d.env, firstOnPath(p, search))
		return d, err
	}
	return s, checkKimiServers(p, home)
}

// checkKimiServers refuses a project's MCP servers, which Kimi Code starts in a folder that it has been told to trust.
func checkKimiServers(p *headless.Program, home string) error {
	folders := projectFolders(p, p.Dir)
	if p.Trusted || len(folders) == 0 {
		return nil
	}
	hash := sha256.Sum256([]byte(p.Dir))
	if len(filesIn(home, fmt.Sprintf("workspace-trust/*_%x*", hash[:6]))) == 0 {
		return nil
	}
	for _, file := range []string{filepath.Join(p.Dir, ".kimi-code", "mcp.json"), filepath.Join(folders[len(folders)-1], ".mcp.json")} {
		if paths.Exists(file) {
			return needsTrust("kimi", file, "would make it start the project's servers, and this folder is not trusted")
		}
	}
	return nil
}

func kimiDialect(p *headless.Program, home string) dialect {
	log := &kimiLog{home: home}
	d := dialect{
		args: []string{"acp"},
		// A scheduled task would run between turns, and a tool of rota's may wait for a person.
		env: []string{"KIMI_DISABLE_CRON=1", "KIMI_MCP_TOOL_TIMEOUT_MS=" + strconv.Itoa(math.MaxInt32)},
		// Kimi saves the session when its input ends.
		linger:  2 * time.Second,
		limited: true, literal: true, startsAfresh: true,
		// In a git repository Kimi edits without asking, in every mode, and it does not look for its shell on the PATH.
		delegates: true,
		mode:      "default", model: p.Model,
		describe: describeKimiCall, prompting: log.skip, update: log.update, settle: log.settle, end: log.end,
	}
	if p.Model != "" && p.Getenv("KIMI_MODEL_NAME") != "" {
		d.model = ""
		d.env = append(d.env, "KIMI_MODEL_NAME="+p.Model)
	}
	if p.Effort != "" {
		d.env = append(d.env, "KIMI_MODEL_THINKING_EFFORT="+p.Effort)
	}
	if p.MaxTurns > 0 {
		d.env = append(d.env, "KIMI_LOOP_MAX_STEPS_PER_TURN="+strconv.Itoa(p.MaxTurns))
	}
	// By default Kimi asks again for minutes if the model has nothing to add, and each call is paid for.
	// An outage that outlasts these attempts is retried by the coordinator.
	if p.Getenv("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP") == "" {
		d.env = append(d.env, "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP=3")
	}
	return d
}

// describeKimiCall finds the arguments in the text, where they arrive piece by piece until the call is allowed.
func describeKimiCall(call *toolCall) {
	if text := []byte(call.text()); call.Input == nil && json.Valid(text) {
		call.Input = text
	}
	if call.Input == nil && call.Status == sdk.ToolCallStatusInProgress {
		call.Status = sdk.ToolCallStatusPending
	}
	var input location
	headless.Decode(call.Input, &input)
	if len(call.Locations) == 0 && input.Path != "" && !strings.HasPrefix(input.Path, "~") {
		call.Locations = []location{input}
	}
}
