package acp

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const qwenPollInterval = 250 * time.Millisecond

func init() {
	register(preset{
		product: headless.Product{
			Name:    "qwen",
			Install: "install Qwen Code with `npm install -g @qwen-code/qwen-code`, under Node 22 or later",
			Login:   "run `qwen` and then /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
		},
		prepare: func(p *headless.Program) (starter, error) {
			return func(turn runners.Turn, private string) (dialect, error) { return startQwen(p, turn, private) }, nil
		},
	})
}

// qwen is what has been learnt of the current turn beyond the protocol.
type qwen struct {
	modelCalls int
	// record is the file in which it keeps the session, and seen how much of it has been read.
	record string
	seen   int64
}

func startQwen(p *headless.Program, turn runners.Turn, private string) (dialect, error) {
	env, err := qwenSettingsEnv(p, private)
	q := new(qwen)
	d := dialect{
		args: []string{"--acp", "--chat-recording"}, mode: "yolo", limited: true, halts: true,
		// The first prompt would otherwise not wait for rota's tools. It needs a moment to finish its record.
		env: append(env, "QWEN_CODE_LEGACY_MCP_BLOCKING=1", "QWEN_CODE_NO_RELAUNCH=true"), linger: 2 * time.Second,
		prompting: q.prompting, update: q.update, describe: describeQwen, permission: qwenPermission,
	}
	if p.Approval != runners.FullAuto {
		d.args, d.mode = append(d.args, onlyTeamServer(turn)), "default"
	}
	// The flag covers the time until the session's mode is chosen.
	d.args = append(d.args, "--approval-mode="+d.mode)
	if p.Model != "" {
		d.args = append(d.args, "--model="+p.Model)
	}
	return d, err
}

// prompting starts to follow the session's record, which has the only news of a retry.
func (q *qwen) prompting(c *client) {
	*q = qwen{}
	if info, err := os.Stat(q.findRecord(c)); err == nil {
		q.seen = info.Size()
	}
	c.report.Every(qwenPollInterval, func() { q.readRecord(c) })
}

func (q *qwen) findRecord(c *client) string {
	if q.record != "" || !isPlainID(c.session.ID) {
		return q.record
	}
	projects := filepath.Join(cmp.Or(c.program.Getenv("QWEN_RUNTIME_DIR"), c.program.ConfigDir("QWEN_HOME", ".qwen")), "projects")
	entries, _ := os.ReadDir(projects) // Until there is a record, there is no news.
	for _, project := range entries {
		path := filepath.Join(projects, project.Name(), "chats", c.session.ID+".jsonl")
		if _, err := os.Stat(path); err == nil {
			q.record = path
		}
	}
	return q.record
}

func (q *qwen) readRecord(c *client) {
	file, err := os.Open(q.findRecord(c))
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Seek(q.seen, io.SeekStart); err != nil {
		return
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		q.seen += int64(len(line))
		// The news may be late, so what has been said since is kept.
		if kind, cause := qwenModelError(line); kind != "" {
			c.report.Retrying(kind, cause)
		}
	}
}

// qwenModelError returns the failure in a line of a session's record, or no kind.
func qwenModelError(line []byte) (runners.FailureKind, string) {
	var entry struct {
		Payload struct {
			Event struct {
				Name    string `json:"event.name"`
				Message string `json:"error_message"`
				Status  int    `json:"status_code"`
			} `json:"uiEvent"`
		} `json:"systemPayload"`
	}
	headless.Decode(line, &entry)
	if e := entry.Payload.Event; e.Name == "qwen-code.api_error" {
		return headless.Classify(e.Status, e.Message), e.Message
	}
	return "", ""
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
		c.report.Spend(tokens(meta.Usage))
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
		p.Access, p.Paths = runners.AccessRead, []string{cmp.Or(input.Path, ".")}
	}
}
