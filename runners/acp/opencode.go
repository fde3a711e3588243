package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// openCodePatience bounds the wait for the arguments of a call, which follow within milliseconds.
const openCodePatience = 10 * time.Second

var openCodePreset = preset{
	product: headless.Product{
		Name:    "opencode",
		Install: "install OpenCode with `npm install -g opencode-ai`",
		Login:   "run `opencode auth login`",
	},
	load: loadOpenCode, checkLogin: checkOpenCodeLogin,
}

// An openCodeSetup holds what each process is started with.
type openCodeSetup struct {
	program  *headless.Program
	settings *openCodeSettings
	rules    openCodeRules
}

func loadOpenCode(p *headless.Program) (*setup, error) {
	settings, err := readOpenCodeSettings(p)
	if err != nil {
		return nil, err
	}
	o := &openCodeSetup{program: p, settings: settings, rules: settings.rules(p)}
	s := &setup{report: usersettings.Report{Reread: p.Trusted}, start: o.start}
	s.takeOpenCodeRules(p, o.rules)
	s.noteOpenCodeSettings(p, settings)
	return s, settings.check(p)
}

func (o *openCodeSetup) start(turn runners.Turn, private *headless.Private) (dialect, error) {
	p := o.program
	// No configuration can add rules to an agent whose name it does not know.
	agent := "rota-" + strings.ToLower(rand.Text()[:8])
	env, err := o.env(turn, agent, private)
	log := new(openCodeLog)
	return dialect{
		args: []string{"acp", "--hostname=127.0.0.1", "--port=0", "--mdns=false"}, env: env,
		briefed: true, limited: true, literal: true, qualifiesModel: true, statesCost: true,
		mode: agent, model: cmp.Or(p.Model, o.settings.model()), effort: p.Effort,
		prompting: func(*client) { *log = openCodeLog{} },
		allowed:   func(call toolCall) error { return issueTicket(private.Dir, call) },
		free:      []string{"skill", "todowrite"}, vet: vetOpenCode, permission: o.permission,
		stderr: log.line, calling: log.priceCalls, update: log.update, settle: settleOpenCode, end: endOpenCode,
	}, err
}

// vetOpenCode waits for a call's arguments. A request for permission lacks some, and may overtake the update that has them.
func vetOpenCode(c *client, call *toolCall, then func(objection)) {
	deadline := time.Now().Add(openCodePatience)
	needsUpdate := slices.Contains([]sdk.ToolKind{sdk.ToolKindExecute, sdk.ToolKindRead, sdk.ToolKindSearch}, call.Kind)
	var look func()
	look = func() {
		whole := toolCall{Input: call.tracked}
		switch {
		case !needsUpdate || (call.tracked != nil && whole.line() == call.line()):
			then(objection{})
		case time.Now().After(deadline):
			then(objection{refusal: "The call cannot be checked, because its arguments are not known. Try again."})
		default:
			c.inBackground(func(context.Context) {}, look)
		}
	}
	look()
}

// permission marks the reads that OpenCode would make unasked. It asks separately about a folder outside the workspace.
func (o *openCodeSetup) permission(call toolCall, p *runners.Permission) {
	var input struct {
		Path    string `json:"path"`
		Pattern string `json:"pattern"`
		Include string `json:"include"`
	}
	headless.Decode(call.Input, &input)
	switch {
	case p.Access == runners.AccessShell:
		// The request leaves out the folder.
		whole := toolCall{Input: call.tracked}
		p.Command, p.Dir = whole.command(o.program.Dir)
	case call.Kind != sdk.ToolKindSearch:
	case call.Name == "grep":
		// Given a file, OpenCode searches the whole of its folder.
		dir := paths.From(o.program.Dir, input.Path)
		if !paths.IsDir(dir) {
			dir = filepath.Dir(dir)
		}
		describeSearch(p, dir, input.Pattern, input.Include)
		p.Search.SkipsIgnored = input.Include == "" || len(p.Search.Globs) > 0
	case call.Name == "glob" || call.Name == "list":
		p.Access = runners.AccessRead
		p.Paths = []string{cmp.Or(input.Path, ".")}
	}
	p.Routine = p.Access == runners.AccessRead
}

type openCodeLog struct {
	modelCalls int
	// priced is the turn's tokens when the database was last asked for their cost.
	priced int64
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
		if !c.watched.seesUsage() {
			stateOpenCode(c)
		}
	case u.MessageID != "" && u.MessageID != l.messageID && strings.HasPrefix(u.Kind, "agent_"):
		l.messageID = u.MessageID
		l.messages++
		if l.messages > mostMessages {
			c.report.Abort(runners.FailOutage, brokeOffEachTime)
		}
	}
}

func (l *openCodeLog) line(c *client, line string) {
	if !c.prompting || !strings.Contains(line, " session.id="+c.session.ID) {
		return
	}
	if cause, ok := openCodeStreamError(line); ok {
		c.said.Reset()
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
