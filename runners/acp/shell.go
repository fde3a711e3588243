package acp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/runners/internal/headless"
)

// pathShell stands in for a shell on a CLI's PATH. A program that begins with "#!/usr/bin/env bash", as the launcher
// of the CLI or of an MCP server may, is not the model's. A confined command never comes here: its PATH lacks this folder.
const pathShell = `#!/bin/sh
plain=%s
case $1 in /*) [ -f "$1" ] && [ -x "$1" ] && exec "$plain" "$@" ;; esac
` + forgetProbe + `%s
exec %s "$@"
`

// writePathShell writes a confined shell for a CLI that looks for one on its PATH, and returns its path. Hooks are
// lines of sh that may run "$plain" instead, for the user's hooks.
func writePathShell(p *headless.Program, private *headless.Private, name, hooks string) (string, error) {
	plain, err := proc.Look(name, "", p.Env)
	if err != nil {
		return "", fmt.Errorf("the agent needs a shell: %w", err)
	}
	confined, err := private.Program("confined-"+name, plain)
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(confined), name)
	return path, os.WriteFile(path, fmt.Appendf(nil, pathShell, shellWord(plain), hooks, shellWord(confined)), 0o700)
}

// firstOnPath returns the PATH on which program is found first.
func firstOnPath(p *headless.Program, program string) string {
	return "PATH=" + filepath.Dir(program) + ":" + cmp.Or(p.Getenv("PATH"), "/usr/bin:/bin")
}

// anyShellEnv confines the commands of an unknown agent, if it finds its shell by PATH or SHELL.
func anyShellEnv(p *headless.Program, private *headless.Private) ([]string, error) {
	if !p.Sandbox.Confines() {
		return nil, nil
	}
	var env []string
	// The last that is installed becomes SHELL.
	for _, name := range slices.Compact([]string{"sh", "zsh", "bash", filepath.Base(cmp.Or(p.Getenv("SHELL"), "bash"))}) {
		if _, err := proc.Look(name, "", p.Env); err != nil {
			continue
		}
		shell, err := writePathShell(p, private, name, "")
		if err != nil {
			return nil, err
		}
		env = []string{firstOnPath(p, shell), "SHELL=" + shell}
	}
	return env, nil
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
