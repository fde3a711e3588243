package codex

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// The requests with which a new process gets to its first turn. Each is sent when the one before has been answered.
const (
	initialize   = "initialize"
	readConfig   = "config/read"
	readAccount  = "account/read"
	startThread  = "thread/start"
	resumeThread = "thread/resume"
	forkThread   = "thread/fork"
	startTurn    = "turn/start"
)

type initializeParams struct {
	Client struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"clientInfo"`
	Capabilities struct {
		Experimental bool `json:"experimentalApi"`
	} `json:"capabilities"`
}

// effectiveConfig is what Codex has made of its settings, among which may be some of an administrator's that rota cannot read.
type effectiveConfig struct {
	Provider     string `json:"model_provider"`
	LoginMethod  string `json:"forced_login_method"`
	Instructions string `json:"developer_instructions"`
}

// threadParams repeat every setting for a thread that is resumed, where Codex would take those that it was saved with.
type threadParams struct {
	Thread       string `json:"threadId,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
	Dir          string `json:"cwd,omitempty"`
	Model        string `json:"model,omitempty"`
	Provider     string `json:"modelProvider"`
	Permissions  string `json:"permissions"`
	Policy       any    `json:"approvalPolicy"`
	Reviewer     string `json:"approvalsReviewer"`
	Instructions string `json:"developerInstructions,omitempty"`
	Config       table  `json:"config"`
}

func (p *parser) initialize(r *headless.Report) {
	var hello initializeParams
	hello.Client.Name = "rota"
	hello.Client.Version = "1"
	hello.Capabilities.Experimental = true // Permission profiles and the granular approval policy need it.
	p.request(r, initialize, hello)
}

func (p *parser) answered(r *headless.Report, method string, answer *result) {
	switch method {
	case initialize:
		product, _, _ := strings.Cut(answer.UserAgent, " ")
		_, version, _ := strings.Cut(product, "/")
		r.Version(version)
		r.Send(outgoing{Method: "initialized"})
		p.request(r, readConfig, struct{}{})
	case readConfig:
		p.effective = answer.Config
		p.request(r, readAccount, struct{}{})
	case readAccount:
		p.logIn(r, answer.accountState)
	case startThread, resumeThread, forkThread:
		p.opened(r, method, answer)
	}
}

func (p *parser) logIn(r *headless.Report, account accountState) {
	var usable bool
	p.login, usable = p.settings.chooseLogin(p.effective, account)
	r.BilledTo(p.login.billing)
	switch {
	case !usable:
		r.Fail(runners.FailAuth, "it is not logged in")
	case p.session.ID == "":
		p.openThread(r, startThread)
	default:
		p.openThread(r, resumeThread)
	}
}

func (p *parser) openThread(r *headless.Report, method string) {
	s := p.settings
	p.overrides.Endpoints = p.login.endpoints
	var overrides table
	if err := convert(p.overrides, &overrides); err != nil {
		r.Fail(runners.FailInvalid, err.Error())
		return
	}
	thread := threadParams{
		Model:       s.program.Model,
		Provider:    p.login.provider,
		Permissions: p.overrides.DefaultPermissions,
		Policy:      approvalPolicy(s.program.Approval),
		Reviewer:    "user", // Otherwise the user's settings could have a model answer in rota's place.
		// These take the place of the user's own.
		Instructions: strings.TrimSpace(cmp.Or(s.Instructions, p.effective.Instructions) + "\n\n" + p.turn.System),
		Config:       merge(s.namedProfile(), overrides),
	}
	// A new thread works where the process does. If told the folder, Codex would save it as trusted.
	if method != startThread {
		thread.Thread = p.session.ID
		thread.ExcludeTurns = true
		thread.Dir = s.program.Dir
	}
	p.request(r, method, thread)
}

func (p *parser) opened(r *headless.Report, method string, answer *result) {
	if method == resumeThread && answer.Thread.ID != p.session.ID {
		r.Fail(runners.FailUnknownSession, fmt.Sprintf("it opened another thread instead of resuming %q", p.session.ID))
		return
	}
	p.main = answer.Thread.ID
	p.thread(p.main).model = answer.Model
	p.thread(p.main).hasTotal = method == startThread
	p.staysConfined = answer.Policy.Granular != nil && !answer.Policy.Granular.Sandbox
	p.startTurn(r)
}

func (p *parser) startTurn(r *headless.Report) {
	p.request(r, startTurn, turnParams{Thread: p.main, Input: textInput(p.turn.Prompt)})
}

// refused ends the turn if it cannot do without the request.
func (p *parser) refused(r *headless.Report, method, reason string) {
	isLost := strings.Contains(reason, "no rollout found") || strings.Contains(reason, "invalid session id")
	switch {
	case method == resumeThread && strings.Contains(reason, "active writer"):
		// Another worker's warm process holds the thread, or the user has opened it. A copy has the same history.
		p.openThread(r, forkThread)
	case (method == resumeThread || method == forkThread) && isLost:
		r.Fail(runners.FailUnknownSession, fmt.Sprintf("it cannot resume %q: %s", p.session.ID, reason))
	case method == initialize, method == readConfig, method == readAccount,
		method == startThread, method == resumeThread, method == forkThread, method == startTurn:
		r.Fail(startFailure(reason))
	}
}
