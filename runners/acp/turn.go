package acp

import (
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/child"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// maxNudges bounds how often one turn is started again after a refusal.
const maxNudges = 10

// An update is news of a session. It is read more leniently than the library would.
type update struct {
	Kind      string `json:"sessionUpdate"`
	MessageID string `json:"messageId"`
	// Content is one block in a chunk, and a list in a tool call.
	Content json.RawMessage `json:"content"`
	Used    int64           `json:"used"`
	Meta    json.RawMessage `json:"_meta"`
}

type block struct {
	Text string `json:"text"`
}

func (c *client) prompt() {
	text := c.turn.Prompt
	if c.turn.Session.ID == "" && c.turn.System != "" && !c.dialect.briefed {
		text = "<instructions>\n" + c.turn.System + "\n</instructions>\n\n" + text
	}
	if !c.dialect.literal || strings.IndexAny(strings.TrimSpace(strings.ReplaceAll(text, "\ufeff", "")), "/$") == 0 {
		text = c.program.EscapeMentions(text)
	}
	if c.dialect.prompting != nil {
		c.dialect.prompting(c)
	}
	c.report.Ready()
	c.send(text)
}

func (c *client) send(text string) {
	c.prompting = true
	c.watched.finish = ""
	c.conversed += len(text)
	request := sdk.PromptRequest{SessionId: c.sessionID(), Prompt: []sdk.ContentBlock{sdk.TextBlock(text)}}
	c.request(sdk.AgentMethodSessionPrompt, request, c.answered)
}

// keepSession waits until a model has answered, since a session whose first prompt failed may lack
// the system prompt, and is better made again.
func (c *client) keepSession() { c.report.Session(c.session) }

func (c *client) notified(params json.RawMessage) {
	var n struct {
		SessionID string          `json:"sessionId"`
		Update    json.RawMessage `json:"update"`
	}
	var u update
	if !c.prompting || !headless.Decode(params, &n) || n.SessionID != c.session.ID || !headless.Decode(n.Update, &u) {
		return
	}
	var chunk block
	switch u.Kind {
	case "agent_message_chunk":
		headless.Decode(u.Content, &chunk)
		c.say(u.MessageID, chunk.Text)
	case "agent_thought_chunk":
		headless.Decode(u.Content, &chunk)
		if c.dialect.retryMark == "" || !strings.HasPrefix(chunk.Text, c.dialect.retryMark) {
			c.report.Thinking(chunk.Text)
		}
	case "tool_call", "tool_call_update":
		c.track(n.Update, u.Kind == "tool_call")
	case "usage_update":
		c.context = u.Used
	}
	if c.dialect.update != nil {
		c.dialect.update(c, u)
	}
}

func (c *client) say(messageID, piece string) {
	if piece == "" {
		return
	}
	c.keepSession()
	c.conversed += len(piece)
	if messageID != c.messageID {
		c.endMessage()
		c.messageID = messageID
	}
	if c.said.Len() <= child.MaxReply {
		c.said.WriteString(piece)
	}
	if strings.TrimSpace(piece) != "" {
		c.refusal = ""
	}
	c.report.StreamText(piece)
}

func (c *client) endMessage() string {
	text := c.said.String()
	c.said.Reset()
	c.report.FinishText(text)
	return text
}

// retrying passes on the CLI's word that it tries a call again, unless the probe has shown the failure.
func (c *client) retrying(kind runners.FailureKind, cause string) {
	if !c.watched.any {
		c.report.Retrying(kind, cause)
	}
}

func (c *client) answered(m message) {
	c.prompting = false
	c.endJobs()
	a := answer{Error: m.Error, Reply: c.endMessage()}
	headless.Decode(m.Result, &a)
	c.closeCalls()
	if c.dialect.settle == nil {
		c.stateUnknown(a)
	}
	if c.cancelled {
		c.fail(runners.FailCrash, "its turn was cancelled")
		return
	}
	c.correctCut(&a)
	if c.dialect.settle != nil {
		c.dialect.settle(c, &a)
	}
	if c.dialect.halts && c.refusal != "" && a.StopReason == sdk.StopReasonEndTurn && c.nudges < maxNudges {
		c.nudges++
		c.send(c.program.EscapeMentions("You were refused " + c.refusal + "\nCarry on with your turn."))
		return
	}
	if kind, cause := c.verdict(a); kind != "" {
		c.fail(kind, cause)
		return
	}
	c.keepSession()
	c.closeAccount()
	c.report.Reply(a.Reply)
}

// verdict returns no kind for a finished turn.
func (c *client) verdict(a answer) (runners.FailureKind, string) {
	if a.Error != nil {
		return c.diagnose(c.judge(sdk.AgentMethodSessionPrompt, a.Error))
	}
	if c.refusal != "" && (a.StopReason == sdk.StopReasonEndTurn || a.StopReason == sdk.StopReasonCancelled) {
		return runners.FailPermission, "it stopped without a reply when it was refused " + c.refusal
	}
	switch a.StopReason {
	case sdk.StopReasonEndTurn:
		if a.Reply == "" && len(c.calls) == 0 {
			return c.diagnose(runners.FailCrash, "it ended the turn without saying or doing anything")
		}
		return "", ""
	case sdk.StopReasonMaxTurnRequests:
		return runners.FailLimit, "it reached its limit of model calls for one turn"
	case sdk.StopReasonMaxTokens:
		c.report.Billable()
		return runners.FailInvalid, reachedTokenLimit
	case sdk.StopReasonRefusal:
		c.report.Billable()
		return runners.FailRefusal, "the model refused to go on"
	}
	return runners.FailCrash, fmt.Sprintf("it stopped before it had finished, with the reason %q", a.StopReason)
}

// stopAtLimit ends a turn whose tools have all answered, if it may not call the model again.
// The CLI does not wait for leave, so one more call may have begun by the time that it has stopped.
func stopAtLimit(c *client, modelCalls int) {
	limit := c.program.MaxTurns
	if limit > 0 && modelCalls >= limit && !c.hasOpenCalls() {
		c.report.Abort(runners.FailLimit, fmt.Sprintf("it reached the limit of %d model calls for one turn", limit))
	}
}
