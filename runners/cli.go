package runners

import (
	"time"

	"github.com/rota-agents/rota/internal/domain/login"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

// CLIOptions configure the runner of any vendor CLI.
type CLIOptions struct {
	// Command is the program and its leading arguments. The default is the CLI's usual name, on the PATH of Env.
	Command []string
	// Dir is the workspace.
	Dir string
	// SettingsDir has the project's settings for the CLI, if Dir is a copy in which an agent could have changed them.
	SettingsDir string
	// Trusted is set if the user trusts the project, so that its settings for the CLI count in full.
	Trusted bool
	// Sandbox confines the model's commands. Only rota itself can make one, and nil confines nothing.
	Sandbox *Sandbox
	// PrivateDir is for files that those commands must not read or change. The default is the temporary folder.
	PrivateDir string
	// Env is the whole environment, before each turn's variables are added.
	Env []string
	// AgentEnv is the part of Env that the user has set for this agent in particular. A key there goes before a login.
	AgentEnv map[string]string
	// Model and Effort default to the CLI's own.
	Model, Effort string
	// Approval is required. What the mode leaves to patterns or to a person goes to [Turn.Gate].
	Approval Approval
	// IdleTimeout ends a turn that shows no progress while no tool is running. The default is 4 minutes,
	// or more for a CLI that itself waits longer for its model.
	IdleTimeout time.Duration
	// MaxTurns bounds the model calls of a turn, where the CLI can. Zero is no bound.
	MaxTurns int
	// Pool keeps the process between turns, where the CLI can. It may be nil.
	Pool *Pool
	// OnVersion, if set, is told the CLI's version whenever a process of it says so.
	OnVersion func(version string)
}

// A Sandbox says what a model's commands may write and read. It is exported for rota's own packages only.
type Sandbox = sandbox.Policy

// SandboxRules are a [Sandbox] spelt out. They are exported for rota's own packages only.
type SandboxRules = sandbox.Rules

// A SandboxReport says what a [Sandbox] enforces. It is exported for rota's own packages only.
type SandboxReport = sandbox.Report

// UserSettings says what has become of the user's own settings for a CLI. It is exported for rota's own packages only.
type UserSettings = usersettings.Report

// A LoginStatus says whether a CLI is logged in. It is exported for rota's own packages only.
type LoginStatus = login.Status

// A LoginState is the verdict in a [LoginStatus]. It is exported for rota's own packages only.
type LoginState = login.State
