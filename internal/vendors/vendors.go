// Package vendors describes each runner, once. The settings, the doctor, the protection of files and
// the choice of a default team all read this table.
package vendors

import (
	"slices"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/acp"
	"github.com/rota-agents/rota/runners/claude"
	"github.com/rota-agents/rota/runners/codex"
	"github.com/rota-agents/rota/runners/grok"
	"github.com/rota-agents/rota/runners/script"
)

// A Vendor is one kind of runner.
type Vendor struct {
	// Name is the runner's name in the settings and after -a.
	Name string
	// Install is the command that installs a vendor's CLI. rota looks for such a CLI on the PATH, under Name.
	Install string
	// Tested is the version of the CLI that the tests run. It and its later patch releases are the tested range.
	Tested string
	// New builds the runner. It is nil if no program is started: rota calls the model, or the agent posts by hand.
	// The runner of a vendor's CLI is also a login.Checker.
	New func(runners.CLIOptions) (runners.Runner, error)
	// SettingsPaths are the files and folders of a project that configure the CLI. Writing them needs a person.
	SettingsPaths []string
	// LoginPaths hold the user's login, from the home folder. The models' commands cannot read them.
	LoginPaths []string
	// HomeVariable moves the CLI's own folder, which is otherwise Home in the home folder.
	HomeVariable, Home string

	// AnyProgram is set if the user names the program, so that rota cannot keep it from writing.
	AnyProgram bool
	// OwnTools is set if it brings its own tools for files and commands.
	OwnTools bool
	// Steerable is set if a message of the user's reaches the model in mid-turn.
	Steerable bool
	// ReportsTokens and ReportsCost say what rota learns of its usage.
	ReportsTokens, ReportsCost bool
	// PricedLike names the provider whose prices estimate a turn's cost until the CLI has reported it.
	PricedLike string
}

// table has the vendors' CLIs in the order in which rota picks them.
var table = []Vendor{
	{Name: "native", Steerable: true, ReportsTokens: true},
	{
		Name: "claude", Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358", New: builder(claude.New),
		SettingsPaths: []string{".claude", ".claude.json", ".claude/settings.json", ".claude/settings.local.json", ".mcp.json"},
		LoginPaths:    []string{".claude/.credentials.json", ".claude.json", ".claude/.claude.json"},
		HomeVariable:  "CLAUDE_CONFIG_DIR", Home: ".claude",
		OwnTools: true, Steerable: true, ReportsTokens: true, ReportsCost: true, PricedLike: "anthropic",
	},
	{
		Name: "codex", Install: "npm install -g @openai/codex", Tested: "0.177.3", New: builder(codex.New),
		SettingsPaths: []string{".codex", ".codex/config.toml"},
		LoginPaths:    []string{".codex/auth.json"},
		HomeVariable:  "CODEX_HOME", Home: ".codex",
		OwnTools: true, Steerable: true, ReportsTokens: true,
	},
	{
		Name: "gemini", Install: "npm install -g @google/gemini-cli", Tested: "0.72.0", New: overACP("gemini"),
		SettingsPaths: []string{".gemini", ".gemini/settings.json"},
		LoginPaths:    []string{".gemini/oauth_creds.json", ".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json", ".gemini/.env"},
		HomeVariable:  "GEMINI_CLI_HOME", Home: ".",
		OwnTools: true, ReportsTokens: true,
	},
	{
		Name: "grok", Install: "npm install -g @xai-official/grok", Tested: "1.0.41", New: builder(grok.New),
		SettingsPaths: []string{".grok", ".grok/config.toml", ".claude/settings.json", ".claude/settings.local.json", ".mcp.json", ".cursor/hooks.json", ".cursor/mcp.json", ".envrc"},
		LoginPaths:    []string{".grok/auth.json", ".grok/sessions/.rota"},
		HomeVariable:  "GROK_HOME", Home: ".grok",
		OwnTools: true, ReportsTokens: true,
	},
	{
		Name: "opencode", Install: "npm install -g opencode-ai", Tested: "1.19.5", New: overACP("opencode"),
		SettingsPaths: []string{".opencode", "opencode.json", "opencode.jsonc"},
		LoginPaths:    []string{".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"},
		OwnTools:      true, ReportsTokens: true, ReportsCost: true,
	},
	{
		Name: "kimi", Install: "npm install -g @moonshot-ai/kimi-code", Tested: "2.1.0", New: overACP("kimi"),
		SettingsPaths: []string{".kimi-code", ".kimi-code/mcp.json", ".kimi", ".mcp.json"},
		LoginPaths:    []string{".kimi-code/credentials", ".kimi-code/config.toml"},
		HomeVariable:  "KIMI_CODE_HOME", Home: ".kimi-code",
		OwnTools: true, ReportsTokens: true,
	},
	{
		Name: "qwen", Install: "npm install -g @qwen-code/qwen-code", Tested: "0.24.4", New: overACP("qwen"),
		SettingsPaths: []string{".qwen", ".qwen/settings.json", ".mcp.json"},
		LoginPaths:    []string{".qwen/oauth_creds.json", ".qwen/.env"},
		HomeVariable:  "QWEN_HOME", Home: ".qwen",
		OwnTools: true, ReportsTokens: true,
	},
	{Name: "acp", New: overACP("acp"), AnyProgram: true, OwnTools: true},
	{Name: "script", New: newScript, AnyProgram: true},
	{Name: "external"},
}

// Names lists every runner.
func Names() []string {
	var names []string
	for _, vendor := range table {
		names = append(names, vendor.Name)
	}
	return names
}

// Named returns the runner of that name, or a zero Vendor.
func Named(name string) Vendor {
	i := slices.IndexFunc(table, func(vendor Vendor) bool { return vendor.Name == name })
	if i < 0 {
		return Vendor{}
	}
	return table[i]
}

// CLIs lists the vendors' own programs, in the order in which rota picks them.
func CLIs() []Vendor {
	return slices.DeleteFunc(slices.Clone(table), func(vendor Vendor) bool { return vendor.Install == "" })
}

// SettingsPaths lists those of all vendors.
func SettingsPaths() []string {
	var all []string
	for _, vendor := range table {
		all = append(all, vendor.SettingsPaths...)
	}
	return all
}

// LoginPaths lists those of all vendors, each starting with "~/".
func LoginPaths() []string {
	var all []string
	for _, vendor := range table {
		for _, path := range vendor.LoginPaths {
			all = append(all, "~/"+path)
		}
	}
	return all
}

// Homes has each vendor's Home, by its HomeVariable.
func Homes() map[string]string {
	homes := map[string]string{}
	for _, vendor := range table {
		if vendor.HomeVariable != "" {
			homes[vendor.HomeVariable] = vendor.Home
		}
	}
	return homes
}

func builder[R runners.Runner](build func(runners.CLIOptions) (R, error)) func(runners.CLIOptions) (runners.Runner, error) {
	return func(opts runners.CLIOptions) (runners.Runner, error) { return build(opts) }
}

func overACP(preset string) func(runners.CLIOptions) (runners.Runner, error) {
	return func(opts runners.CLIOptions) (runners.Runner, error) { return acp.New(preset, opts) }
}

func newScript(opts runners.CLIOptions) (runners.Runner, error) {
	options := script.Options{Command: opts.Command, Dir: opts.Dir, Env: opts.Env, Model: opts.Model, IdleTimeout: opts.IdleTimeout}
	// A script that may write is the user's own program.
	if opts.Approval == runners.ReadOnly {
		options.Sandbox = opts.Sandbox.KeepingVariables()
	}
	return script.New(options)
}
