package codex

import (
	"github.com/rota-agents/rota/internal/workspace/sandbox"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

// profileName is the name of the profile that rota makes. Codex would merge it with one of the user's of the same name.
const profileName = "rota-sandbox"

// overrides are the settings that rota lays over the user's, for one thread.
type overrides struct {
	Endpoints          map[string]endpointOverride `toml:"model_providers,omitempty"`
	Effort             string                      `toml:"model_reasoning_effort,omitempty"`
	Projects           map[string]project          `toml:"projects,omitempty"`
	DefaultPermissions string                      `toml:"default_permissions"`
	Permissions        map[string]table            `toml:"permissions,omitempty"`
	Environment        environmentPolicy           `toml:"shell_environment_policy"`
	LoginShell         bool                        `toml:"allow_login_shell"`
	Features           features                    `toml:"features"`
	Hooks              hookOverrides               `toml:"hooks"`
	Servers            map[string]serverOverride   `toml:"mcp_servers,omitempty"`
	Notify             *[]string                   `toml:"notify,omitempty"`
}

type features struct {
	Hooks         *bool `toml:"hooks,omitempty"`
	Plugins       *bool `toml:"plugins,omitempty"`
	Apps          *bool `toml:"apps,omitempty"`
	ShellSnapshot *bool `toml:"shell_snapshot,omitempty"`
	// Goals would have Codex begin turns by itself.
	Goals *bool `toml:"goals,omitempty"`
	// InstantInterrupt would have a steering message cut off a model call, whose usage is then never reported.
	InstantInterrupt *bool `toml:"instant_interrupt,omitempty"`
	// Terminal lets the model type into a running command, which no hook sees.
	Terminal *bool `toml:"unified_exec_tty,omitempty"`
}

// overrides holds Codex to the approval mode and the sandbox. private is the folder that the gate works in.
func (s *settings) overrides(gate *hookgate.Gate, private string) (*overrides, error) {
	o := &overrides{
		Effort:   s.program.Effort,
		Servers:  map[string]serverOverride{},
		Projects: map[string]project{},
		Hooks:    s.hookOverrides(gate),
		// A snapshot would put the environment, with the turn's token, in a file that any agent can read. Without one,
		// a login shell would reset the PATH, and export keys again.
		LoginShell: false,
		Features:   features{Hooks: new(true), ShellSnapshot: new(false), Goals: new(false), InstantInterrupt: new(false)},
	}
	for _, l := range s.layers {
		if l.trustLevel != "" {
			o.Projects[l.workspace] = project{TrustLevel: l.trustLevel}
		}
	}
	if s.program.Approval != runners.FullAuto {
		s.leaveOutPrograms(o)
	}
	if s.program.Approval == runners.Ask || s.program.Approval == runners.AutoEdit {
		o.Features.Terminal = new(false)
	}
	if !s.needsSandbox() {
		o.DefaultPermissions = fullProfile
		o.Environment = s.environment(nil)
		return o, nil
	}
	confined, err := s.confinedProfile(private)
	if err != nil {
		return nil, err
	}
	o.DefaultPermissions = profileName
	o.Permissions = map[string]table{profileName: confined.table()}
	o.Environment = s.environment(s.rules().Unset)
	return o, nil
}

func (s *settings) needsSandbox() bool { return s.isConfined() || s.hasOwnSandbox() }

func (s *settings) writes() bool { return s.program.Approval != runners.ReadOnly }

// isConfined is true below full_auto even if rota's sandbox is off, because only Codex's can hold it to the mode.
func (s *settings) isConfined() bool {
	return s.program.Sandbox != nil || s.program.Approval != runners.FullAuto
}

func (s *settings) rules() sandbox.Rules {
	policy := s.program.Sandbox
	if policy == nil {
		policy = sandbox.New(sandbox.Options{Root: s.workspace, Env: s.program.Env})
	}
	if !s.writes() || s.isReadOnly() {
		policy = policy.ReadOnly()
	}
	rules := policy.Rules()
	if s.program.Sandbox == nil {
		return sandbox.Rules{Writable: rules.Writable, ReadOnly: rules.ReadOnly}
	}
	return rules
}

// leaveOutPrograms turns off what acts outside the sandbox and protects nothing.
func (s *settings) leaveOutPrograms(o *overrides) {
	o.Notify = &[]string{}
	o.Features.Apps = new(false)
	if !s.hasPluginHooks() {
		o.Features.Plugins = new(false)
	}
	for name := range s.Servers {
		o.Servers[name] = serverOverride{Enabled: false}
	}
}
