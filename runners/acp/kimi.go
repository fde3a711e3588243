package acp

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var kimiPreset = preset{
	product: headless.Product{
		Name:    "kimi",
		Install: "install Kimi Code with `npm install -g @moonshot-ai/kimi-code`",
		Login:   "run `kimi login`",
	},
	start: startKimi,
}

func startKimi(p *headless.Program, _ runners.Turn, _ string) (dialect, error) {
	log := &kimiLog{home: p.ConfigDir("KIMI_CODE_HOME", ".kimi-code")}
	d := dialect{
		args: []string{"acp"},
		// A scheduled task would run between turns, and a tool of rota's may wait for a person.
		env: []string{"KIMI_DISABLE_CRON=1", "KIMI_MCP_TOOL_TIMEOUT_MS=" + strconv.Itoa(math.MaxInt32)},
		// Kimi saves the session when its input ends.
		linger:  2 * time.Second,
		limited: true, literal: true,
		// In a git repository Kimi edits without asking, in every mode.
		delegatesFiles: true,
		mode:           "default", model: p.Model,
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
	// By default Kimi retries for minutes and prints nothing.
	if p.Getenv("KIMI_LOOP_MAX_ATTEMPTS_PER_STEP") == "" {
		d.env = append(d.env, "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP=3")
	}
	return d, nil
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
