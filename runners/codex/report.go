package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/usersettings"
	"github.com/rota-agents/rota/runners"
)

func (s *settings) report() usersettings.Report {
	r := usersettings.Report{Reread: true}
	leaveOut := func(format string, args ...any) { r.LeftOut = append(r.LeftOut, fmt.Sprintf(format, args...)) }
	ruleDirs := []string{filepath.Join(s.home, "rules")}
	for _, l := range s.layers {
		dir := filepath.Join(l.checkout, ".codex")
		entries, _ := os.ReadDir(dir)
		switch {
		case len(entries) == 0 || paths.Real("/", s.home) == dir:
		case l.trustLevel == trusted:
			ruleDirs = append(ruleDirs, filepath.Join(dir, "rules"))
		case l.trustLevel == "":
			leaveOut("Codex does not load %s, because the folder is not trusted: run `rota trust`.", dir)
		}
	}
	if !s.isConfined() {
		return r
	}
	if s.isReadOnly() && s.writes() {
		leaveOut("Codex cannot change files, because your own settings make it read-only: change that in %s.", filepath.Join(s.home, "config.toml"))
	}
	if s.SandboxMode == "danger-full-access" || s.DefaultPermissions == fullProfile {
		leaveOut("Codex's setting for full access has no effect: name more folders in `sandbox.writable`, or use full_auto with the sandbox off.")
	}
	for _, file := range filesThatAllow(ruleDirs) {
		leaveOut("The commands that %s allows stay in the sandbox: name the folders that they need in `sandbox.writable`.", file.path)
		if s.program.Trusted {
			r.Allow = append(r.Allow, file.patterns...)
		} else if len(file.patterns) > 0 && s.program.Approval == runners.AutoEdit {
			leaveOut("The allow rules of %s count only in a trusted folder: run `rota trust`.", file.path)
		}
	}
	if s.program.Approval == runners.FullAuto {
		return r
	}
	if names := enabled(s.Servers); names != "" {
		leaveOut("Codex's MCP servers (%s) act outside the sandbox, so they start only in full_auto.", names)
	}
	if names := enabled(s.Plugins); names != "" && !isOff(s.Features.Plugins) {
		leaveOut("The tools of Codex's plugins (%s) act outside the sandbox, so they work only in full_auto.", names)
	}
	if len(s.Notify) > 0 {
		leaveOut("Codex's `notify` program acts outside the sandbox, so it runs only in full_auto.")
	}
	return r
}

// enabled lists the names of those that are on. rota's own server is replaced, and not left out.
func enabled[T interface{ isOff() bool }](all map[string]T) string {
	var names []string
	for name, entry := range all {
		if !entry.isOff() && name != runners.MCPName {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
