package codex

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/encode"
	"github.com/rota-agents/rota/runners/internal/hookgate"
)

// hooks has what the user has decided about each hook. A key is the hook's file or plugin, a colon, and its place there.
type hooks struct {
	State map[string]hookState `toml:"state"`
}

type hookState struct {
	Enabled *bool `toml:"enabled,omitempty"`
	// TrustedHash is that of the hook as the user saw it. Codex runs no hook that has another.
	TrustedHash string `toml:"trusted_hash,omitempty"`
}

type hookOverrides struct {
	// These are run as well as the user's own.
	SessionStart []hookGroup          `toml:"SessionStart"`
	PreToolUse   []hookGroup          `toml:"PreToolUse"`
	State        map[string]hookState `toml:"state"`
}

type hookGroup struct {
	Hooks []hook `toml:"hooks"`
}

type hook struct {
	Type    string `toml:"type"`
	Command string `toml:"command"`
	Timeout int    `toml:"timeout"`
}

// hookOverrides adds rota's hooks, and lets just those of the user's run that would in the checkout.
func (s *settings) hookOverrides(gate *hookgate.Gate) hookOverrides {
	state := map[string]hookState{}
	for key, decided := range s.Hooks.State {
		if isOff(s.Features.Hooks) {
			// Hooks are turned on only for rota's sake.
			decided.Enabled = new(false)
			state[key] = decided
		}
		if copied, ok := s.inWorkspace(key); ok {
			state[copied] = decided
		}
	}
	trust := func(event, command string) []hookGroup {
		own := hook{Type: "command", Command: command, Timeout: hookgate.Timeout}
		// This is Codex's key for an event's first hook among the overrides.
		state["/<session-flags>/config.toml:"+event+":0:0"] = hookState{Enabled: new(true), TrustedHash: own.hash(event)}
		return []hookGroup{{Hooks: []hook{own}}}
	}
	return hookOverrides{SessionStart: trust("session_start", gate.StartHook()), PreToolUse: trust("pre_tool_use", gate.CallHook()), State: state}
}

// hash is what Codex knows a hook by: the digest of this JSON, with its keys in order.
func (h hook) hash(event string) string {
	command, _ := encode.JSON(h.Command) // Any string can be encoded.
	identity := fmt.Sprintf(`{"event_name":%q,"hooks":[{"async":false,"command":%s,"timeout":%d,"type":%q}]}`,
		event, bytes.TrimSpace(command), h.Timeout, h.Type)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity)))
}

// hasPluginHooks reports whether the user has trusted a hook of a plugin's, which may be one that blocks.
func (s *settings) hasPluginHooks() bool {
	for key, decided := range s.Hooks.State {
		plugin, _, _ := strings.Cut(key, ":")
		if !filepath.IsAbs(plugin) && decided.TrustedHash != "" && !isOff(decided.Enabled) && !isOff(s.Plugins[plugin].Enabled) {
			return !isOff(s.Features.Hooks)
		}
	}
	return false
}
