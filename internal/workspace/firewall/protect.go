package firewall

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/vendors"
)

const gitHooks = "git's hooks"

// protected lists the paths whose contents make a program run commands, or widen an agent's rights.
// Each counts at any depth and in any letter case, with everything under it.
var protected = []struct {
	what  string
	paths []string
}{
	{what: "git's own data", paths: []string{".git"}},
	{what: gitHooks, paths: []string{".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"}},
	{
		what: "rota's configuration",
		paths: []string{
			".rota/config.yaml", ".rota/config.yml", ".rota/config.toml", ".rotaignore", ".config/rota",
		},
	},
	{what: "the user's Keeper notes", paths: []string{".rota/keeper"}},
	{what: "a coding agent's configuration", paths: append(vendors.SettingsPaths(),
		// These belong to agents that rota does not run, but the user may.
		".cursor", ".cursor/mcp.json", ".windsurf", ".continue", ".roo", ".kiro", ".crush.json", "crush.json",
		".aider.conf.yml", ".vscode/mcp.json", ".github/hooks",
	)},
}

// Protection says why writing a relative path needs a person, or returns "".
func (w *Workspace) Protection(name string) string {
	why := func(what string) string { return fmt.Sprintf("%s is part of %s", Show(name), what) }
	folded := "/" + strings.ToLower(strings.ToUpper(name)) + "/"
	for _, group := range protected {
		for _, known := range group.paths {
			if strings.Contains(folded, "/"+known+"/") {
				return why(group.what)
			}
			// People link such files to a shared one, which then has the same power.
			if w.leadsOver(known, name) {
				return why(group.what)
			}
		}
	}
	if file, err := filepath.Abs(w.options.UserIgnoreFile); err == nil && w.options.UserIgnoreFile != "" && w.leadsOver(file, name) {
		return why("rota's configuration")
	}
	if w.git.Load() == nil {
		w.git.CompareAndSwap(nil, w.askGit())
	}
	git := w.git.Load()
	if slices.ContainsFunc(git.hooks, func(hook string) bool { return w.leadsOver(hook, name) }) {
		return why(gitHooks)
	}
	if w.leadsOver(git.excludes, name) {
		return why("git's configuration")
	}
	return ""
}

// leadsOver reports whether known leads to name, or to a folder above it other than the root.
func (w *Workspace) leadsOver(known, name string) bool {
	target, ok := w.locate(known)
	return ok && target != "." && w.within(name, target)
}
