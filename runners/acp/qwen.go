package acp

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

const qwenPollInterval = 250 * time.Millisecond

var qwenPreset = preset{
	product: headless.Product{
		Name:    "qwen",
		Install: "install Qwen Code with `npm install -g @qwen-code/qwen-code`, under Node 22 or later",
		Login: "run `qwen` and then /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL. " +
			"Its free login, Qwen OAuth, has ended, and only /auth replaces it",
	},
	load: loadQwen, checkLogin: checkQwenLogin,
}

// qwen is what has been learnt of the current turn beyond the protocol.
type qwen struct {
	modelCalls int
	// streamed is the usage in the updates, which leave out attempts that were given up.
	streamed runners.Usage
	// record is nil until the first prompt.
	record *qwenRecord
}

// A qwenSetup holds what each process is started with.
type qwenSetup struct {
	program  *headless.Program
	settings *qwenSettings
	// skills are the project's that have hooks.
	skills        map[string]string
	startsServers bool
}

func loadQwen(p *headless.Program) (*setup, error) {
	settings, err := readQwenSettings(p)
	if err != nil {
		return nil, err
	}
	hasServers := len(settings.project.values.MCPServers) > 0 || paths.Exists(filepath.Join(settingsDir(p), ".mcp.json"))
	q := &qwenSetup{program: p, settings: settings, skills: skillsWithHooks(p, settingsDir(p)), startsServers: startsServers(p, hasServers)}
	s := &setup{report: usersettings.Report{Reread: true}, start: q.start}
	s.takeQwenRules(p, settings)
	if risky := riskyQwenFile(p); risky != "" {
		s.leaveOut("%s", distrusted("qwen", risky, "QWEN.md"))
	}
	for _, file := range settings.files {
		if file.values.Tools.DiscoveryCommand != "" {
			s.leaveOut("The discoveryCommand in %s is not run, because its tools would run outside the sandbox: offer them by MCP", file.path)
		}
	}
	if !q.startsServers {
		for _, file := range append(slices.Clone(settings.files), settings.project) {
			s.dropServers(file.path, file.values.MCPServers)
		}
	}
	return s, settings.check(p)
}

// env returns what makes Qwen Code ask about every call, in every approval mode, and use the confined shell.
func (s *qwenSetup) env(private *headless.Private) ([]string, error) {
	p := s.program
	distrust := riskyQwenFile(p) != ""
	_, defaults := qwenSystemSettingsFiles(p)
	env, envErr := qwenEnvNames.keep(p, s.settings.env)
	system, systemErr := private.Write("settings.json", s.settings.systemText(p, distrust))
	shell, shellErr := writePathShell(p, private, "bash", qwenHookShell)
	if err := cmp.Or(envErr, systemErr, shellErr); err != nil {
		return nil, err
	}
	env = append(env, "QWEN_CODE_SYSTEM_SETTINGS_PATH="+system, "QWEN_CODE_SYSTEM_DEFAULTS_PATH="+defaults,
		firstOnPath(p, shell), "QWEN_CODE=", "QWEN_PROJECT_DIR=")
	if !distrust {
		return env, nil
	}
	folders, err := private.Write("folders.json", "{"+jsonText(p.Dir)+`: "DO_NOT_TRUST"}`)
	return append(env, "QWEN_CODE_TRUSTED_FOLDERS_PATH="+folders), err
}

func (s *qwenSetup) start(turn runners.Turn, private *headless.Private) (dialect, error) {
	p := s.program
	env, err := s.env(private)
	q := new(qwen)
	d := dialect{
		args: []string{"--acp", "--chat-recording"}, mode: "default", limited: true, halts: true,
		// The first prompt would otherwise not wait for rota's tools. It needs a moment to finish its record.
		env: append(env, "QWEN_CODE_LEGACY_MCP_BLOCKING=1", "QWEN_CODE_NO_RELAUNCH=true"), linger: 2 * time.Second,
		prompting: q.prompting, update: q.update, settle: q.settle, end: q.end, describe: describeQwen, permission: qwenPermission,
		vet: s.vet, free: []string{"skill"},
	}
	if !s.startsServers {
		d.args = append(d.args, onlyTeamServer(turn))
	}
	// The flag covers the time until the session's mode is chosen.
	d.args = append(d.args, "--approval-mode="+d.mode)
	if p.Model != "" {
		d.args = append(d.args, "--model="+p.Model)
	}
	return d, err
}

func (q *qwen) prompting(c *client) {
	*q = qwen{record: followQwenRecord(c)}
	c.report.Every(qwenPollInterval, func() {
		// The record may report a failure late, so the text that has been streamed since is kept.
		for _, failure := range q.record.read(c) {
			c.retrying(failure.Kind, failure.Message)
		}
	})
}

// settle need not wait for the record, because Qwen Code writes it out before it answers a finished turn.
func (q *qwen) settle(c *client, a *answer) {
	q.stateRetries(c)
	a.Reply = q.record.reply(a.Reply)
}

func (q *qwen) end(c *client, _ string) {
	if q.record != nil {
		q.stateRetries(c)
	}
}

func (q *qwen) stateRetries(c *client) {
	q.record.read(c)
	c.state(q.streamed.Add(q.record.used.Balance(q.streamed)))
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
		q.streamed = q.streamed.Add(tokens(meta.Usage))
		c.state(q.streamed)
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
	var input struct {
		Path    string `json:"path"`
		Pattern string `json:"pattern"`
		Glob    string `json:"glob"`
	}
	headless.Decode(call.Input, &input)
	changesFile := slices.ContainsFunc(call.Content, func(content callContent) bool { return content.Path != "" })
	switch {
	case call.Name == "grep_search":
		describeSearch(p, input.Path, "(?i)"+input.Pattern, input.Glob)
	case p.Access == runners.AccessOther && (call.Name == "glob" || call.Name == "list_directory"):
		p.Access = runners.AccessRead
		p.Paths = []string{cmp.Or(input.Path, ".")}
	case p.Access == runners.AccessShell && changesFile:
		// Qwen Code makes the change of a simple `sed -i` itself, outside the sandbox.
		*p = runners.Permission{Tool: p.Tool, Access: runners.AccessEdit, Paths: call.paths(), Preview: call.preview()}
	}
}
