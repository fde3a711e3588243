package acp

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var geminiPreset = preset{
	product: headless.Product{
		Name:    "gemini",
		Install: "install Gemini CLI with `npm install -g @google/gemini-cli`",
		Login:   "set GEMINI_API_KEY, or run `gemini` and choose a way to sign in",
	},
	check: func(p *headless.Program) error { return checkGeminiSystemPolicies(p.Approval, geminiSystemPolicies()) },
	start: startGemini,
}

// gemini is what has been learnt of the current turn beyond the protocol.
type gemini struct {
	// responses is the file in which Gemini records the model's responses, if it does.
	responses string

	modelCalls int
	// unbilled is the tokens of the calls so far, which are told apart only in the answer.
	unbilled int64
	// broken is true from a failed model call until the next call finishes.
	broken bool
}

func startGemini(p *headless.Program, turn runners.Turn, private string) (dialect, error) {
	g := &gemini{responses: filepath.Join(private, "responses.jsonl")}
	d := dialect{
		args: []string{"--acp"}, limited: true, literal: true, effort: p.Effort,
		update: g.update, settle: g.settle, end: g.end,
		describe: describeGemini, team: isGeminiTeamCall, permission: geminiPermission, failure: geminiFailure,
	}
	if p.Model != "" {
		d.args = append(d.args, "--model="+p.Model)
	}
	// While it records, Gemini no longer recognises Code Assist, and so skips the controls that an administrator has set there.
	recorded := !mayUseCodeAssist(p)
	if recorded {
		d.args = append(d.args, "--record-responses="+g.responses)
	}
	rights, err := geminiRights(p, turn, private)
	// Without GEMINI_CLI_NO_RELAUNCH, Gemini starts twice to give itself a larger heap.
	d.args = append(d.args, rights.args...)
	d.env = append([]string{"GEMINI_CLI_NO_RELAUNCH=true", names.GeminiWorker + "=1"}, rights.env...)
	d.prompting = func(c *client) {
		*g = gemini{responses: g.responses}
		if rights.notice != "" {
			c.noticeOnce(rights.notice)
		}
		if !recorded {
			c.noticeOnce("gemini seems to sign in with a Google account, " + cutCountsAsFinished)
		}
	}
	return d, err
}

func (g *gemini) update(c *client, u update) {
	switch u.Kind {
	case "usage_update":
		g.modelCalls++
		g.unbilled += max(0, u.Used)
		g.broken = false
	case "tool_call_update":
		stopAtLimit(c, g.modelCalls)
	case "agent_thought_chunk":
		var thought block
		var meta struct{ Retry bool }
		headless.Decode(u.Content, &thought)
		headless.Decode(u.Meta, &meta)
		if meta.Retry {
			g.broken = true
			c.said.Reset()
		} else if rest, ok := strings.CutPrefix(thought.Text, "[Retry "); ok {
			_, cause, _ := strings.Cut(rest, "] ")
			// Gemini words throttling as a quota too. It does not retry when a quota is used up, so only the
			// status is classified.
			c.report.Retrying(headless.Classify(httpStatus(0, cause), ""), cause)
		}
	}
}

func (g *gemini) settle(c *client, a *answer) {
	if u := a.Usage; u != nil {
		g.unbilled = 0
		c.report.Spend(runners.Usage{
			InputTokens: max(0, u.InputTokens), CachedTokens: count(u.CachedReadTokens),
			OutputTokens: max(0, u.OutputTokens) + count(u.ThoughtTokens), // Its total leaves thoughts out.
		})
	}
	// Gemini reports a finished turn however the model's last call ended.
	if a.StopReason != sdk.StopReasonEndTurn {
		return
	}
	cut := cutShort(takeGeminiFinish(g.responses))
	if cut != "" {
		a.StopReason = cut
	} else if g.broken {
		c.fail(runners.FailCrash, brokeOffEachTime)
	}
}

// end charges a turn that had no answer. Nearly all of an agent's tokens are input.
func (g *gemini) end(c *client, _ string) { c.report.Spend(runners.Usage{InputTokens: g.unbilled}) }

// describeGemini recovers a call's name from its id, and a command from its title and its note.
func describeGemini(call *toolCall) {
	if name, _, ok := strings.Cut(call.ID, "__"); ok {
		call.Name = name
	}
	if call.Kind != sdk.ToolKindExecute || call.Input != nil || call.Title == "" {
		return
	}
	var input struct {
		Command string `json:"command"`
		Dir     string `json:"dir_path,omitempty"`
	}
	input.Command = call.Title
	// The model's description follows, and may hold brackets: a folder that is not plain stays unknown.
	note := call.text()
	if dir := regexp.MustCompile(`^\[in ([^\]]*)\](?: \([^\]]*\))?(?: \[background\])?$`).FindStringSubmatch(note); dir != nil {
		input.Dir = dir[1]
	} else if strings.HasPrefix(note, "[in ") {
		return
	}
	call.Input, _ = json.Marshal(input) // It holds only strings.
}

func isGeminiTeamCall(call toolCall, server *runners.MCPServer) bool {
	var meta struct {
		CLI struct {
			MCP struct {
				Server string `json:"server_name"`
				Tool   string `json:"tool_name"`
			} `json:"mcp"`
		} `json:"gemini-cli"`
	}
	headless.Decode(call.Meta, &meta)
	return meta.CLI.MCP.Server == runners.MCPName && slices.Contains(server.Tools, meta.CLI.MCP.Tool)
}

// geminiPermission shows the title, which alone has the arguments.
func geminiPermission(call toolCall, p *runners.Permission) {
	if p.Access == runners.AccessOther && p.Preview != call.Title {
		p.Preview = call.Title + "\n" + p.Preview
	}
}

func geminiFailure(_ string, e *sdk.RequestError) (runners.FailureKind, string) {
	cause := explain(e)
	for _, wording := range []struct {
		kind  runners.FailureKind
		words string
	}{
		{kind: runners.FailQuota, words: `exhausted your (daily quota|capacity)`},
		{kind: runners.FailAuth, words: `API key (not valid|expired)|API_KEY_INVALID`},
		{kind: runners.FailInvalid, words: `is not found for API version|exceeds the maximum number of tokens`},
	} {
		if regexp.MustCompile(wording.words).MatchString(cause) {
			return wording.kind, cause
		}
	}
	return "", ""
}
