package shell

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/base/paths"
)

// A call is one program being started.
type call struct {
	name  string
	args  []string
	input string
	// swept is true if the arguments come from a search of whole folders.
	swept bool
}

// simple follows a simple command.
func (in *inspector) simple(st *state, cmd *syntax.CallExpr, input string) string {
	argv := in.fields(st, cmd.Args...)
	if len(argv) == 0 {
		in.assign(st, st, cmd.Assigns)
		return ""
	}
	if len(cmd.Assigns) > 0 {
		scope := st.fork()
		in.assign(st, scope, cmd.Assigns)
		if !oneOf(argv[0], "cd read") {
			st = scope
		}
	}
	if body, ok := st.funcs[argv[0]]; ok {
		return in.callFunction(st, body, argv, input)
	}
	output := in.start(st, argv, call{input: input})
	if argv[0] == "cd" {
		in.staysInside[cmd] = len(argv) == 2 && !strings.HasPrefix(argv[1], "-") && !hasGlob(argv[1]) && st.vars["CDPATH"] == "" &&
			!slices.ContainsFunc(st.dirs, func(dir string) bool { return !isKnown(dir) || !paths.Within(paths.Real("/", dir), in.root) })
	}
	return output
}

func (in *inspector) callFunction(st *state, body *syntax.Stmt, argv []string, input string) string {
	outer := st.arguments()
	delete(st.funcs, argv[0]) // Once is enough for a function that calls itself.
	st.setArguments(argv[1:])
	output := in.deeper(st, []*syntax.Stmt{body}, input)
	st.setArguments(outer)
	st.funcs[argv[0]] = body
	return output
}

// start follows argv, which inherits its input from the call that starts it, and returns what it prints.
func (in *inspector) start(st *state, argv []string, from call) string {
	if len(argv) == 0 || !in.spend() {
		return ""
	}
	if strings.Contains(argv[0], downloaded) {
		in.refuseDownload()
	}
	// The usual file system of macOS finds rm when asked for RM.
	c := call{name: strings.ToLower(filepath.Base(argv[0])), args: argv[1:], input: from.input, swept: from.swept}
	if output, ok := in.unwrap(st, c); ok {
		return output
	}
	in.builtin(st, c)
	in.checkProgram(c)
	in.checkFiles(st, c)
	if c.name == "git" {
		in.checkGit(st, c.args)
	}
	return in.output(st, c)
}

// builtin applies what a command does to the shell itself.
func (in *inspector) builtin(st *state, c call) {
	switch c.name {
	case "cd", "pushd":
		changeFolder(st, cmp.Or(parseOptions(c.args, "").operand(0), st.vars["HOME"]))
	case "popd":
		changeFolder(st, "-")
	case "read", "mapfile", "readarray", "getopts":
		for _, name := range c.args {
			st.vars[name] = derived(c.input)
		}
	case "printf":
		for _, name := range parseOptions(c.args, "-v").values("-v") {
			st.vars[name] = unknown
		}
	case "unset":
		for _, name := range c.args {
			delete(st.vars, name)
		}
	}
}

// changeFolder takes a cd to succeed if its folder exists now. Otherwise the shell may stay where
// it is, which is what makes `cd biuld; rm -rf *` dangerous.
func changeFolder(st *state, target string) {
	previous := cmp.Or(st.vars["OLDPWD"], unknown)
	if target == "-" {
		target = previous
	}
	st.vars["OLDPWD"] = st.dir()
	var reached, stayed []string
	for _, dir := range st.dirs {
		next := paths.From(dir, target)
		reached = append(reached, next)
		if isKnown(next) && !isFolder(next) {
			stayed = append(stayed, dir)
		}
	}
	st.dirs = union(reached, nil)
	st.failedDirs = stayed
}

// output predicts what a call prints, for the programs whose output commonly becomes a path or a script.
func (in *inspector) output(st *state, c call) string {
	o := parseOptions(c.args, "")
	switch c.name {
	case "curl", "wget", "fetch":
		return downloaded
	case "echo":
		o, _ = leadingOptions(c.args, "")
		return bounded(strings.Join(o.operands, " ") + "\n")
	case "printf":
		return printed(c.args)
	case "cat", "tee":
		if c.name == "tee" || len(o.operands) == 0 {
			return c.input
		}
	case "pwd":
		return st.dir()
	case "cd":
		return ""
	case "mktemp":
		return in.temp[0] + "/" + unknown
	case "which":
		return o.operand(0)
	case "realpath":
		return paths.From(st.dir(), o.operand(0))
	case "dirname":
		if isKnown(o.operand(0)) {
			return filepath.Dir(o.operand(0))
		}
	case "git":
		if o.has("--show-toplevel") {
			return in.root
		} else if o.has("--git-dir --git-common-dir") {
			return in.root + "/.git"
		}
	}
	return derived(c.input + strings.Join(c.args, ""))
}

// printed knows the formats of printf that only pass text on.
func printed(args []string) string {
	lines := strings.NewReplacer(`\n`, "\n", `\0`, "\n")
	switch {
	case len(args) == 1 && !strings.Contains(args[0], "%"):
		return lines.Replace(args[0])
	case len(args) > 1 && strings.TrimSpace(lines.Replace(args[0])) == "%s":
		return bounded(strings.Join(args[1:], "\n"))
	}
	return derived(strings.Join(args, ""))
}
