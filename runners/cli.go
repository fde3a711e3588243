package runners

import "time"

// CLIOptions configure the runner of any vendor CLI.
type CLIOptions struct {
	// Command is the program and its leading arguments. The default is the CLI's usual name, on the PATH of Env.
	Command []string
	// Dir is the workspace.
	Dir string
	// SettingsDir has the project's settings for the CLI, if Dir is a copy in which an agent could have changed them.
	SettingsDir string
	// Env is the whole environment, before each turn's variables are added.
	Env []string
	// Model and Effort default to the CLI's own.
	Model, Effort string
	// Approval is required. What the mode leaves to patterns or to a person goes to [Turn.Gate].
	Approval Approval
	// IdleTimeout ends a turn that shows no progress while no tool is running. The default is 4 minutes.
	IdleTimeout time.Duration
	// MaxTurns bounds the model calls of a turn, where the CLI can. Zero is no bound.
	MaxTurns int
	// Pool keeps the process between turns, where the CLI can. It may be nil.
	Pool *Pool
}
