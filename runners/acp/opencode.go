package acp

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var openCodePreset = preset{
	product: headless.Product{
		Name:    "opencode",
		Install: "install OpenCode with `npm install -g opencode-ai`",
		Login:   "run `opencode auth login`",
	},
	start: startOpenCode,
}

func startOpenCode(p *headless.Program, turn runners.Turn, private string) (dialect, error) {
	// No configuration can add rules to an agent whose name it does not know.
	agent := "rota-" + strings.ToLower(rand.Text()[:8])
	env, err := openCodeEnv(p, turn, agent, private)
	log := new(openCodeLog)
	return dialect{
		args: []string{"acp", "--hostname=127.0.0.1", "--port=0", "--mdns=false"}, env: env,
		briefed: true, limited: true, literal: true,
		mode: agent, model: p.Model, effort: p.Effort,
		prompting: func(*client) { *log = openCodeLog{} },
		allowed:   func(call toolCall) error { return issueTicket(private, call) },
		stderr:    log.line, update: log.update, settle: settleOpenCode,
	}, err
}

type openCodeLog struct {
	modelCalls int
	// messages counts the messages since the last tool call, and messageID names the latest.
	messages  int
	messageID string
}

// update stops OpenCode from asking again, for ever and with no pause, while each stream breaks off.
func (l *openCodeLog) update(c *client, u update) {
	const mostMessages = 5
	switch {
	case u.Kind == "tool_call":
		l.messages = 0
	case u.MessageID != "" && u.MessageID != l.messageID && strings.HasPrefix(u.Kind, "agent_"):
		l.messageID = u.MessageID
		l.messages++
		if l.messages > mostMessages {
			c.report.Abort(runners.FailCrash, brokeOffEachTime)
		}
	}
}

func (l *openCodeLog) line(c *client, line string) {
	if !c.prompting || !strings.Contains(line, " session.id="+c.session.ID) {
		return
	}
	if cause, ok := openCodeStreamError(line); ok {
		c.retrying(headless.Classify(0, cause), cause)
	} else if strings.Contains(line, " level=INFO ") && strings.Contains(line, " message=process ") {
		// OpenCode's own limit only asks the model to stop, so rota enforces the limit here.
		l.modelCalls++
		if c.program.MaxTurns > 0 && l.modelCalls > c.program.MaxTurns {
			c.report.Abort(runners.FailLimit, fmt.Sprintf("it went past the limit of %d model calls for one turn", c.program.MaxTurns))
		}
	}
}

func openCodeStreamError(line string) (cause string, ok bool) {
	_, fields, ok := strings.Cut(line, ` message="stream error" `)
	_, cause, _ = strings.Cut(fields, " error")
	_, cause, _ = strings.Cut(cause, "=")
	if quoted, err := strconv.QuotedPrefix(cause); err == nil {
		cause, _ = strconv.Unquote(quoted)
	}
	return cause, ok
}
