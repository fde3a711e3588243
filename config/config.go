package config

import (
	"errors"
	"fmt"
	"time"
)

// ErrInvalid is matched by every error that a change of configuration or of an agent's
// specification would cure.
var ErrInvalid = errors.New("invalid configuration")

// Options says where [Load] looks.
type Options struct {
	// Root is the project root. The default is the current folder.
	Root string
	// File, if set, is read in place of the workspace's file, and needs no trust.
	File string
	// Home is where trust is recorded. The default is the result of [Home].
	Home string
	// Linked is set for a project other than the one that the command is run in.
	// ROTA_NAME and ROTA_THREADS_DIR do not apply to it.
	Linked bool
}

// Config holds the settings of one project.
type Config struct {
	// Name labels the project. The default is the name of its folder.
	Name    string
	Bus     Bus
	Threads Threads
	// Trusted says whether the folder's own files may name commands and addresses.
	Trusted bool
	// Check is the shell command that must pass in a thread whose members may change the project's files.
	Check string
	// Notify is the shell command that is told when a run ends, or needs a person.
	Notify string
	// Protect has globs of further files that the check depends on, beside the usual tests.
	Protect []string
	// WaitForQuota is how long after its start a run may sleep until a quota is back. Zero is not at all.
	WaitForQuota time.Duration
	// Teams are by name in lower case.
	Teams map[string]Team
	// Checkpoints makes agents' changes undoable.
	Checkpoints bool
	// CheckpointLimitMiB bounds what undo keeps of earlier steps, in each checkout.
	CheckpointLimitMiB int
	Sandbox            Sandbox
	WorkTree           WorkTree
	// DefaultProvider is in lower case, and may name no existing provider.
	DefaultProvider string
	// Providers are by name in lower case, which may be that of no existing provider.
	Providers map[string]Provider
	// Models are by name, exactly as written.
	Models     map[string]Model
	MCPServers map[string]MCPServer
	// Agents are in the order of the workspace's file, then those that only the user's file has.
	Agents []Agent
	// Warnings are to be shown to the user.
	Warnings []string

	project                           values            // the project keys
	teams, providers, models, servers map[string]values // the keys that are set under each name
	defaults                          values            // the top-level agent keys
	declared                          map[string]values // each configured agent's own keys
}

// A Team is a named set of options for a run. Fields that are not set are zero.
type Team struct {
	// Agents and Judge are as -a takes them.
	Agents               []string
	Judge, Policy, Until string
	Verdict, Isolate     bool
	// NoCheck and NoVerdict say that the team turns a default off, with an empty until or a verdict of false.
	NoCheck, NoVerdict bool
	Rounds, MaxTokens  int
	MaxCost            float64
	Timeout            time.Duration
	// WaitForQuota and RetryFor are how long its runs wait for a quota and for an outage.
	WaitForQuota, RetryFor time.Duration
}

// Threads holds the defaults of new threads.
type Threads struct {
	// Policy is in lower case with hyphens, or empty when unset. It may name no existing policy.
	Policy string
	// Rounds is zero when unset.
	Rounds int
	// Dir is the folder of the threads' Markdown files: absolute, or relative to the project root.
	Dir string
}

// Sandbox says how the commands that models start or influence are confined.
type Sandbox struct {
	Enabled bool
	// Writable names more places to write: absolute, relative to the project root, or starting with "~/".
	Writable []string
	// Readable names keys that are not to be hidden: a path as in Writable, or a variable as $NAME.
	Readable []string
}

// WorkTree says how a new work tree is made ready to work in.
type WorkTree struct {
	// Setup is a shell command that runs once in each new tree.
	Setup string
	// Copy names the ignored files to bring along, in the patterns of a .gitignore.
	Copy []string
}

// A Provider holds the user's settings for one model API. What is unset is zero.
type Provider struct {
	Model, BaseURL, APIKeyEnv string
	RequestsPerMinute         int
	// Headers are added to each request. Their values are as written, and may refer to variables as ${NAME}.
	Headers map[string]string
}

// A Model adds to or corrects what rota knows about a model.
type Model struct {
	// Prices are in dollars per million tokens. Nil is unset, and zero is free.
	Input, Output, Cached, CacheWrite *float64
	// ContextWindow is in tokens, and zero when unset.
	ContextWindow int
}

// An MCPServer has either a Command or a URL.
type MCPServer struct {
	// Type is stdio, http or sse.
	Type    string
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
}

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{ErrInvalid, e.error} }

func invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }
