package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const qwenPollInterval = 250 * time.Millisecond

var qwenPreset = preset{
	product: headless.Product{
		Name:    "qwen",
		Install: "install Qwen Code with `npm install -g @qwen-code/qwen-code`, under Node 22 or later",
		Login:   "run `qwen` and then /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
	},
	start: startQwen,
}

// qwen is what has been learnt of the current turn beyond the protocol.
type qwen struct {
	modelCalls int
	paid       runners.Usage
	// record is nil until the first prompt.
	record *qwenRecord
	// trace lasts from turn to turn.
	trace *qwenTrace
}

func startQwen(p *headless.Program, turn runners.Turn, private string) (dialect, error) {
	env, err := qwenSettingsEnv(p, private)
	trace := &qwenTrace{path: filepath.Join(private, "telemetry.json"), unavailable: mayHaveOwnQwenTelemetry(p)}
	env = append(env, trace.env()...)
	q := &qwen{trace: trace}
	d := dialect{
		args: []string{"--acp", "--chat-recording"}, mode: "yolo", limited: true, halts: true,
		// The first prompt would otherwise not wait for rota's tools. It needs a moment to finish its record.
		env: append(env, "QWEN_CODE_LEGACY_MCP_BLOCKING=1", "QWEN_CODE_NO_RELAUNCH=true"), linger: 2 * time.Second,
		prompting: q.prompting, update: q.update, settle: q.settle, end: q.end, describe: describeQwen, permission: qwenPermission,
	}
	if p.Approval != runners.FullAuto {
		d.args = append(d.args, onlyTeamServer(turn))
		d.mode = "default"
	}
	// The flag covers the time until the session's mode is chosen.
	d.args = append(d.args, "--approval-mode="+d.mode)
	if p.Model != "" {
		d.args = append(d.args, "--model="+p.Model)
	}
	return d, err
}

func (q *qwen) prompting(c *client) {
	*q = qwen{record: followQwenRecord(c), trace: q.trace}
	c.report.Every(qwenPollInterval, func() {
		// The record may report a failure late, so the text that has been streamed since is kept.
		for _, failure := range q.record.read(c) {
			c.report.Retrying(failure.Kind, failure.Message)
		}
	})
}

// settle need not wait for the record, because Qwen Code writes it out before it answers a finished turn.
func (q *qwen) settle(c *client, a *answer) {
	q.chargeRetries(c)
	a.Reply = q.record.reply(a.Reply)
	q.trace.correct(c, a)
}

func (q *qwen) end(c *client, _ string) {
	if q.record != nil {
		q.chargeRetries(c)
	}
}

func (q *qwen) chargeRetries(c *client) {
	q.record.read(c)
	q.spend(c, q.record.used.Balance(q.paid))
}

func (q *qwen) spend(c *client, used runners.Usage) {
	q.paid = q.paid.Add(used)
	c.report.Spend(used)
}

func (q *qwen) update(c *client, u update) {
	var meta struct {
		Usage *sdk.Usage `json:"usage"`
		// Parent is set for the work of a subagent.
		Parent string `json:"parentToolCallId"`
	}
	headless.Decode(u.Meta, &meta)
	switch {
	case u.Kind == "agent_message_chunk" && meta.Usage != nil:
		q.spend(c, tokens(meta.Usage))
		if meta.Parent == "" {
			q.modelCalls++
		}
	case u.Kind == "tool_call_update":
		stopAtLimit(c, q.modelCalls)
	}
}

func describeQwen(call *toolCall) {
	var meta struct {
		Name string `json:"toolName"`
	}
	headless.Decode(call.Meta, &meta)
	call.Name = cmp.Or(meta.Name, call.Name)
}

// qwenPermission names what a search reads, which only its arguments tell.
func qwenPermission(call toolCall, p *runners.Permission) {
	if p.Access == runners.AccessOther && slices.Contains([]string{"glob", "grep_search", "list_directory"}, call.Name) {
		var input struct{ Path string }
		headless.Decode(call.Input, &input)
		p.Access = runners.AccessRead
		p.Paths = []string{cmp.Or(input.Path, ".")}
	}
}
