package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

var geminiPreset = preset{
	product: headless.Product{
		Name:    "gemini",
		Install: "install Gemini CLI with `npm install -g @google/gemini-cli`",
		Login: "set GEMINI_API_KEY, or run `gemini` and choose an API key or Vertex AI with /auth. " +
			"Google no longer serves personal logins there, and only /auth replaces one",
	},
	load: loadGemini, checkLogin: checkGeminiLogin,
}

// gemini is what has been learnt of the current turn beyond the protocol.
type gemini struct {
	modelCalls int
	// unstated is the tokens of the calls so far, which are told apart only in the answer.
	unstated int64
	// broken is true from a failed model call until the next call finishes.
	broken bool
}

// A geminiSetup holds what each process is started with.
type geminiSetup struct {
	program  *headless.Program
	settings *geminiSettings
	hooks    []hook
	// policy repeats the user's rules.
	policy string
	// reported is the risky file that the report on the settings has named.
	reported string
}

func loadGemini(p *headless.Program) (*setup, error) {
	settings, err := readGeminiSettings(p)
	if err != nil {
		return nil, err
	}
	g := &geminiSetup{program: p, settings: settings}
	rules, rulesErr := settings.rules(p)
	hooks, hooksErr := settings.hooks(p)
	policy, policyErr := repeatGeminiRules(rules)
	if err := cmp.Or(checkGeminiSystemPolicies(filepath.Join(geminiSystemDir(), "policies")), settings.check(p), rulesErr, hooksErr, policyErr); err != nil {
		return nil, err
	}
	g.hooks = hooks
	g.policy = policy
	s := &setup{report: usersettings.Report{Reread: true}, start: g.start}
	s.takeGeminiRules(p, rules)
	g.note(s)
	return s, nil
}

// note reports what is left out.
func (g *geminiSetup) note(s *setup) {
	self, _ := os.Executable() // Without it, the entries of `rota connect` count as anyone's.
	g.reported = riskyGeminiFile(g.program, &runners.MCPServer{Command: []string{self}})
	if g.reported != "" {
		s.leaveOut("%s", distrusted("gemini", g.reported, "GEMINI.md"))
	}
	for _, h := range g.hooks {
		if g.reported != "" && h.event != "BeforeTool" && h.event != "AfterTool" {
			s.leaveOut("The %s hooks in %s do not run, because gemini runs none in a folder that it does not trust: run `rota trust`", h.event, h.source)
		}
		if h.event == "AfterTool" {
			s.leaveOut("The AfterTool hooks in %s do not run, because gemini leaves them out over ACP: block calls in a BeforeTool hook", h.source)
		}
	}
	if !g.startsServers() {
		for _, file := range append(slices.Clone(g.settings.files), g.settings.project) {
			s.dropServers(file.path, file.values.MCPServers)
		}
	}
}

func (g *geminiSetup) startsServers() bool {
	return startsServers(g.program, len(g.settings.project.values.MCPServers) > 0)
}

func (g *geminiSetup) start(turn runners.Turn, private *headless.Private) (dialect, error) {
	p := g.program
	risky := riskyGeminiFile(p, turn.MCP)
	args, env, err := g.rights(turn, private, risky)
	if err != nil {
		return dialect{}, err
	}
	state := new(gemini)
	d := dialect{
		args: append(args, "--acp"), limited: true, literal: true, effort: p.Effort, retryMark: "[Retry ",
		// Without GEMINI_CLI_NO_RELAUNCH, Gemini starts twice to give itself a larger heap.
		env:    append(env, "GEMINI_CLI_NO_RELAUNCH=true", names.GeminiWorker+"=1"),
		free:   []string{"glob", "list_directory", "update_topic", "write_todos", "list_background_processes", "read_background_output"},
		update: state.update, settle: state.settle, end: state.end,
		describe: describeGemini, team: isGeminiTeamCall, vet: g.vet, permission: g.permission, failure: geminiFailure,
	}
	if p.Model != "" {
		d.args = append(d.args, "--model="+p.Model)
	}
	d.prompting = func(c *client) {
		*state = gemini{}
		if risky != "" && g.reported == "" {
			c.noticeOnce(distrusted("gemini", risky, "GEMINI.md"))
		}
	}
	return d, nil
}

// rights returns what makes Gemini CLI ask about every call, in every approval mode, and use the confined shell.
func (g *geminiSetup) rights(turn runners.Turn, private *headless.Private, risky string) (args, env []string, err error) {
	p := g.program
	if risky != "" {
		if err := g.checkDistrust(risky); err != nil {
			return nil, nil, err
		}
	}
	if strings.Contains(private.Dir, ",") {
		return nil, nil, runners.Failf(runners.FailPermission, "gemini cannot read a policy from %s: set ROTA_HOME to a folder without a comma", private.Dir)
	}
	policy := geminiPolicy
	if p.Approval == runners.ReadOnly {
		policy += geminiReadOnlyPolicy
	}
	// Gemini skips a file with a fault, so rota's own rules have one to themselves.
	_, ownErr := private.Write("rota.toml", policy)
	_, userErr := private.Write("user.toml", g.policy)
	env, envErr := geminiEnvNames.keep(p, g.settings.env)
	if err := cmp.Or(ownErr, userErr, envErr); err != nil {
		return nil, nil, err
	}
	args = []string{"--approval-mode=default", "--admin-policy=" + private.Dir}
	if !g.startsServers() {
		args = append(args, onlyTeamServer(turn))
	}
	// Gemini starts no MCP server, rota's included, in a folder that it does not trust.
	env = append(env, "GEMINI_CLI_TRUST_WORKSPACE="+strconv.FormatBool(risky == ""))
	shell, err := writePathShell(p, private, "bash", geminiHookShell)
	return args, append(env, firstOnPath(p, shell), "GEMINI_CLI=", "GEMINI_PROJECT_DIR="), err
}

// vet finds a call's arguments, which Gemini CLI does not send, and shows them to the user's hooks.
func (g *geminiSetup) vet(c *client, call *toolCall, then func(objection)) {
	recorded, found := findGeminiCall(g.settings.home, c.session.ID, call.ID)
	if found {
		call.Name = recorded.Name
		call.Input = recorded.Args
	}
	hooks := slices.DeleteFunc(slices.Clone(g.hooks), func(h hook) bool { return !h.guards(call.Name) })
	switch {
	case !found && (len(hooks) > 0 || call.Name == "grep_search"):
		then(objection{refusal: "The call cannot be checked, because gemini has kept no record of its arguments."})
	case len(hooks) == 0:
		then(objection{})
	default:
		c.announce(call)
		env := slices.Concat(c.program.Env, c.turn.Env)
		input := geminiHookInput{
			Session: c.session.ID, Transcript: recorded.file, Dir: c.program.Dir,
			Event: "BeforeTool", Time: time.Now().UTC(), Tool: call.Name, Arguments: call.Input,
		}
		var o objection
		c.inBackground(func(ctx context.Context) { o = runBeforeTool(ctx, hooks, env, input) }, func() { then(o) })
	}
}

func (g *gemini) update(c *client, u update) {
	switch u.Kind {
	case "usage_update":
		g.modelCalls++
		g.unstated += max(0, u.Used)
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
		} else if rest, ok := strings.CutPrefix(thought.Text, c.dialect.retryMark); ok {
			_, cause, _ := strings.Cut(rest, "] ")
			// Gemini words throttling as a quota too. It does not retry when a quota is used up, so only the
			// status is classified.
			c.retrying(headless.Classify(httpStatus(0, cause), ""), cause)
		}
	}
}

func (g *gemini) settle(c *client, a *answer) {
	if u := a.Usage; u != nil {
		g.unstated = 0
		c.state(runners.Usage{
			InputTokens: max(0, u.InputTokens), CachedTokens: count(u.CachedReadTokens),
			OutputTokens: max(0, u.OutputTokens) + count(u.ThoughtTokens), // Its total leaves thoughts out.
		})
	}
	// Gemini reports a finished turn however the model's last call ended.
	if a.StopReason == sdk.StopReasonEndTurn && g.broken {
		c.fail(c.diagnose(runners.FailOutage, brokeOffEachTime))
	}
}

// end states the usage of a turn that had no answer. Nearly all of an agent's tokens are input.
func (g *gemini) end(c *client, _ string) {
	if g.unstated > 0 && !c.watched.seesUsage() {
		c.state(runners.Usage{InputTokens: g.unstated})
	}
}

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

// permission describes a search, and shows any other call's title, which may alone have its arguments.
func (g *geminiSetup) permission(call toolCall, p *runners.Permission) {
	if call.Name == "grep_search" {
		var input struct {
			Pattern string `json:"pattern"`
			Dir     string `json:"dir_path"`
			Glob    string `json:"include_pattern"`
			Fixed   bool   `json:"fixed_strings"`
		}
		headless.Decode(call.Input, &input)
		// Gemini's search takes the text literally only where it has ripgrep.
		if input.Fixed {
			input.Pattern = regexp.QuoteMeta(input.Pattern) + "|" + input.Pattern
		}
		describeSearch(p, input.Dir, "(?i)"+input.Pattern, input.Glob)
		p.Routine = true
		if input.Dir == "" {
			p.Paths = append(p.Paths, g.settings.searchedDirs(g.program)...)
		}
	}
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
