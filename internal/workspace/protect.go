package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
)

// protected lists the paths whose contents make a program run commands, or widen an agent's rights.
// Each counts at any depth and in any letter case, with everything under it.
var protected = []struct {
	what  string
	paths []string
}{
	{"git's own data", []string{".git"}},
	{"rota's configuration", []string{
		".rota/config.yaml", ".rota/config.yml", ".rota/config.toml", ".rotaignore", ".config/rota",
	}},
	{"a coding agent's configuration", []string{
		".claude", ".claude.json", ".claude/settings.json", ".claude/settings.local.json", ".mcp.json",
		".codex", ".codex/config.toml", ".gemini", ".gemini/settings.json", ".cursor", ".cursor/mcp.json",
		".opencode", "opencode.json", "opencode.jsonc", ".qwen", ".kimi", ".grok", ".windsurf",
		".continue", ".roo", ".kiro", ".crush.json", "crush.json", ".aider.conf.yml",
		".vscode/mcp.json", ".github/hooks",
	}},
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
			if target, ok := w.locate(known); ok && target != "." && w.within(name, target) {
				return why(group.what)
			}
		}
	}
	if file, err := filepath.Abs(w.options.UserIgnoreFile); err == nil && w.options.UserIgnoreFile != "" {
		if target, ok := w.locate(file); ok && w.within(name, target) {
			return why("rota's configuration")
		}
	}
	return ""
}
