package config

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/rota-agents/rota/internal/base/atomicfile"
	"github.com/rota-agents/rota/internal/workspace/checks"
	"github.com/rota-agents/rota/internal/workspace/projects"
)

const templateHead = `# Settings for rota in this project. All are optional: remove a # to use one.
# ROTA_* variables override this file, and it overrides ~/.config/rota/config.yaml.

`

const templateTail = `
#agents:                    # they speak in this order
#  coder:
#    runner: claude         # or native, script, external, or another vendor CLI such as codex
#    approval: auto_edit    # read_only, ask, auto_edit or full_auto
#    allow: ["run_shell go test *"]
#  reviewer:
#    runner: codex
#    role: Review the change for bugs and missing tests.
#  judge:
#    model: gpt-6.2-sol
#    api_key_env: OPENAI_API_KEY    # the variable's name, never the key

#threads:
#  policy: round-robin
#  rounds: 3
`

// template returns a new project's settings, in which only the check is active, if there is one.
func template(check string) string {
	const meaning = "# The shell command that verifies the agents' work. It passes by exiting with 0.\n"
	if check == "" {
		return templateHead + meaning + "#check: make test\n" + templateTail
	}
	const origin = "# rota init chose it from the project's files, and has not run it.\n"
	return templateHead + meaning + origin + "check: " + yamlText(check) + "\n" + templateTail
}

// Init writes a commented .rota/config.yaml, unless the project has a configuration, and trusts
// the folder either way. If the project's files show how its tests are run, the new file sets
// that command as the check.
func Init(home, root string) (created bool, err error) {
	if inTurn() {
		return false, ErrInTurn
	}
	if err := projects.EnsureDir(root); err != nil {
		return false, err
	}
	dir := filepath.Join(root, projects.Dir)
	existing, err := filesIn(dir)
	if err != nil {
		return false, err
	}
	if len(existing) == 0 {
		text := template(checks.Propose(root))
		err := atomicfile.Create(filepath.Join(dir, fileName), []byte(text), 0o644)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return false, err
		}
		created = err == nil
	}
	return created, Trust(home, root)
}
