package acp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/rota-agents/rota/internal/base/version"
	"github.com/rota-agents/rota/runners"
)

// methodSetModel is how agents that have no configuration options choose a model.
const methodSetModel = "session/set_model"

// greetingPatience bounds the wait for the answer to initialize.
const greetingPatience = time.Minute

// offer is what an agent says of a session and of what can be chosen in it.
type offer struct {
	SessionID string `json:"sessionId"`
	Models    *struct {
		Current string `json:"currentModelId"`
	} `json:"models"`
	ConfigOptions []configOption `json:"configOptions"`
}

type configOption struct {
	ID       sdk.SessionConfigId `json:"id"`
	Category string              `json:"category"`
	Current  string              `json:"currentValue"`
}

func (o offer) option(category string) (configOption, bool) {
	i := slices.IndexFunc(o.ConfigOptions, func(o configOption) bool { return o.Category == category })
	if i < 0 {
		return configOption{}, false
	}
	return o.ConfigOptions[i], true
}

// model is empty if the agent does not say which it uses.
func (o offer) model() string {
	option, ok := o.option("model")
	if !ok && o.Models != nil {
		return o.Models.Current
	}
	return option.Current
}

type initializeResult struct {
	ProtocolVersion   int `json:"protocolVersion"`
	AgentCapabilities struct {
		LoadSession bool `json:"loadSession"`
		Session     struct {
			Resume *struct{} `json:"resume"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
	AgentInfo struct {
		Version string `json:"version"`
	} `json:"agentInfo"`
}

func (c *client) initialize() {
	hello := sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber}
	hello.ClientInfo = &sdk.Implementation{Name: "rota", Version: version.String()}
	hello.ClientCapabilities.Fs.ReadTextFile = c.dialect.delegates
	hello.ClientCapabilities.Fs.WriteTextFile = c.dialect.delegates
	hello.ClientCapabilities.Terminal = c.dialect.delegates
	kind := runners.FailCrash
	limit := min(greetingPatience, c.program.IdleTimeout)
	if c.dialect.unproven {
		kind = runners.FailInvalid
	}
	greeted := c.report.Expect(limit, kind, fmt.Sprintf("%s within %v%s", notAnAgent, limit, checkCommand))
	call(c, sdk.AgentMethodInitialize, hello, func(g initializeResult) {
		greeted()
		c.report.Version(g.AgentInfo.Version)
		switch {
		case g.ProtocolVersion != sdk.ProtocolVersionNumber:
			c.fail(runners.FailInvalid, fmt.Sprintf("it speaks version %d of ACP, and rota version %d", g.ProtocolVersion, sdk.ProtocolVersionNumber))
		case c.turn.Session.ID == "":
			c.newSession()
		case g.AgentCapabilities.Session.Resume != nil:
			c.reopenSession(sdk.AgentMethodSessionResume)
		case g.AgentCapabilities.LoadSession:
			c.reopenSession(sdk.AgentMethodSessionLoad)
		default:
			c.fail(runners.FailUnknownSession, "it cannot load a session")
		}
	})
}

func (c *client) newSession() {
	request := sdk.NewSessionRequest{Cwd: c.program.Dir, McpServers: mcpServers(c.turn.MCP)}
	call(c, sdk.AgentMethodSessionNew, request, func(o offer) {
		c.session.ID = o.SessionID
		if o.SessionID == "" {
			c.fail(runners.FailCrash, "it gave the new session no id")
			return
		}
		c.chooseMode(o)
	})
}

// reopenSession resumes or loads the session. Both take the same request, and loading also replays the history.
func (c *client) reopenSession(method string) {
	c.session = c.turn.Session
	request := sdk.LoadSessionRequest{SessionId: c.sessionID(), Cwd: c.program.Dir, McpServers: mcpServers(c.turn.MCP)}
	call(c, method, request, c.chooseMode)
}

func (c *client) sessionID() sdk.SessionId { return sdk.SessionId(c.session.ID) }

func mcpServers(server *runners.MCPServer) []sdk.McpServer {
	if server == nil {
		return []sdk.McpServer{}
	}
	stdio := sdk.McpServerStdio{Name: runners.MCPName, Command: server.Command[0], Args: server.Command[1:], Env: []sdk.EnvVariable{}}
	for _, pair := range server.Env {
		name, value, _ := strings.Cut(pair, "=")
		stdio.Env = append(stdio.Env, sdk.EnvVariable{Name: name, Value: value})
	}
	return []sdk.McpServer{{Stdio: &stdio}}
}

// chooseMode does not go by the mode that the agent reports: Kimi says "default" whatever it is in.
func (c *client) chooseMode(o offer) {
	if c.dialect.mode == "" {
		c.chooseModel(o)
		return
	}
	request := sdk.SetSessionModeRequest{SessionId: c.sessionID(), ModeId: sdk.SessionModeId(c.dialect.mode)}
	call(c, sdk.AgentMethodSessionSetMode, request, func(struct{}) { c.chooseModel(o) })
}

func (c *client) chooseModel(o offer) {
	c.model = cmp.Or(c.dialect.model, c.program.Model, o.model())
	if _, ok := o.option("model"); ok || o.Models == nil || c.dialect.model == "" {
		c.choose(o, "model", "model", c.dialect.model, c.chooseEffort)
		return
	}
	request := struct {
		SessionID string `json:"sessionId"`
		ModelID   string `json:"modelId"`
	}{SessionID: c.session.ID, ModelID: c.dialect.model}
	call(c, methodSetModel, request, func(struct{}) { c.chooseEffort(o) })
}

func (c *client) chooseEffort(o offer) {
	c.choose(o, "thought_level", "effort", c.dialect.effort, func(offer) {
		if c.program.MaxTurns > 0 && !c.dialect.limited {
			c.noticeOnce("this agent has no turn limit, so the one that is set has no effect")
		}
		// A warm process journals the prompt only once it answers, in case it has to be replaced.
		c.report.Session(c.turn.Session)
		c.prompt()
	})
}

// choose sets an option, and passes on the new offer, since one choice may change the others.
func (c *client) choose(o offer, category, setting, value string, then func(offer)) {
	option, ok := o.option(category)
	switch {
	case value == "":
		then(o)
	case !ok:
		c.noticeOnce(fmt.Sprintf("this agent offers no choice of %s, so %q has no effect", setting, value))
		then(o)
	default:
		request := sdk.SetSessionConfigOptionValueId{SessionId: c.sessionID(), ConfigId: option.ID, Value: sdk.SessionConfigValueId(value)}
		call(c, sdk.AgentMethodSessionSetConfigOption, request, then)
	}
}
