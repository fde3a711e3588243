package sandbox

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rota-agents/rota/internal/base/proc"
)

// Rules are a [Policy] spelt out, for this package's own enforcement or a vendor's sandbox. Paths are
// absolute and without symbolic links. All else can be read, and not written.
type Rules struct {
	// Writable is empty for rules that only make some paths read-only.
	Writable []string
	// ReadOnly and Hidden hold also within a writable path.
	ReadOnly, Hidden []string
	// Unset names variables.
	Unset []string

	// offPath is a folder to take off the PATH.
	offPath string
}

const confineFlag = "--rota-confine"

// command uses a URL's encoding, because JSON would alter a path that is not UTF-8.
func (r Rules) command(executable string, argv []string) []string {
	encoded := url.Values{"w": r.Writable, "r": r.ReadOnly, "h": r.Hidden, "u": r.Unset, "p": {r.offPath}}.Encode()
	return append([]string{executable, confineFlag, encoded}, argv...)
}

func parseRules(encoded string) (Rules, error) {
	values, err := url.ParseQuery(encoded)
	return Rules{Writable: values["w"], ReadOnly: values["r"], Hidden: values["h"], Unset: values["u"], offPath: values.Get("p")}, err
}

// init runs on the main thread and stays there, so the thread that is restricted is the one that execs.
func init() {
	if len(os.Args) > 3 && os.Args[1] == confineFlag {
		fmt.Fprintln(os.Stderr, "rota:", confineAndExec(os.Args[2], os.Args[3:]))
		syscall.Exit(126)
	}
}

// confineAndExec returns only if it fails.
func confineAndExec(encoded string, argv []string) error {
	r, err := parseRules(encoded)
	if err == nil {
		argv, err = r.enforce(argv)
	}
	if err != nil {
		return fmt.Errorf("the command was not run, because the sandbox could not be set up: %w; "+
			"the user can see why with `rota doctor`, or turn the sandbox off", err)
	}
	env := r.environment(os.Environ())
	path, err := proc.Look(argv[0], "", env)
	if err != nil {
		return err
	}
	return &proc.StartError{Program: argv[0], Err: syscall.Exec(path, argv, env)}
}

func (r Rules) environment(env []string) (kept []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if name == "PATH" && r.offPath != "" {
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return dir == r.offPath })
			pair = "PATH=" + strings.Join(dirs, ":")
		}
		// A shell that is named there would start this one again, from a folder that is now hidden.
		if name == "SHELL" && r.offPath != "" && filepath.Dir(value) == r.offPath {
			shell, _ := proc.Look(filepath.Base(value), "", []string{"PATH=/bin:/usr/bin:/usr/local/bin"})
			pair = "SHELL=" + cmp.Or(shell, "/bin/sh")
		}
		if !slices.Contains(r.Unset, name) {
			kept = append(kept, pair)
		}
	}
	return kept
}

// WriteProgram writes a program called name into dir, which runs command and then its own arguments under the
// policy. It is how a vendor's CLI is given a confined shell. dir may be put on the CLI's PATH, and must lie
// where commands cannot write.
func (p *Policy) WriteProgram(dir, name string, command ...string) (path string, err error) {
	if rules, confined := p.rulesToEnforce(); confined {
		return rules.WriteProgram(dir, name, command...)
	}
	return writeScript(dir, name, command)
}

// WriteProgram is [Policy.WriteProgram] for rules that have been changed.
func (r Rules) WriteProgram(dir, name string, command ...string) (path string, err error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	r.offPath = dir
	return writeScript(dir, name, r.command(executable, command))
}

func writeScript(dir, name string, command []string) (path string, err error) {
	script := "#!/bin/sh\nexec"
	for _, word := range command {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	path = filepath.Join(dir, name)
	return path, os.WriteFile(path, []byte(script+` "$@"`+"\n"), 0o700)
}
