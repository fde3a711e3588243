// Package shell is the run_shell tool.
//
// Before a command runs, its syntax is read for what it would evidently do. That is a guard rail
// against mistakes: it cannot see into a script or a program. Only the sandbox enforces anything.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/base/awake"
	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/tools/tool"
	"github.com/rota-agents/rota/internal/workspace/firewall"
	"github.com/rota-agents/rota/internal/workspace/sandbox"
)

const (
	defaultSeconds = 120
	mostSeconds    = 1800
	// outputLimit leaves room in a result for the exit status and advice.
	outputLimit = clip.ToolOutput - 2000
)

const description = "Run a command line in a new shell (bash, or else sh) and return its output, " +
	"with stdout and stderr interleaved. There is no input and no terminal. No variable or cd carries over " +
	"to the next call. A process started with & runs until your turn ends: send its output to a file if you " +
	"need it later. Long output loses its middle."

const endedNote = "[What this command left running has been ended, since it had the right to write protected files. Start it in a call of its own.]"

// Options configure the tool.
type Options struct {
	// Root is the workspace, as an absolute path.
	Root string
	// Sandbox confines commands, unless it is nil.
	Sandbox *sandbox.Policy
	// Protected says why only a person may approve a write to rel, or returns "". The path has
	// slashes, and is relative to Root or else to the user's home. Nil protects nothing.
	Protected func(rel string) (why string)
	// Workspace says what a command may show unasked. If it is nil, no command counts as harmless.
	Workspace *firewall.Workspace
}

type toolbox struct {
	Options
	// scratch has the paths of the temporary files that lines have been free to create.
	scratch *sync.Map
}

type arguments struct {
	Command string  `json:"command" jsonschema:"The command line."`
	Cwd     string  `json:"cwd,omitempty" jsonschema:"The folder to start in, relative to the workspace. Default: its root."`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"Seconds until the command is stopped. Default 120, at most 1800."`
}

// Name is the tool's name, and the first word of a pattern for commands.
const Name = "run_shell"

// Arguments returns the JSON of a call that runs a line in a folder, which may be empty.
func Arguments(line, dir string) string {
	text, _ := json.Marshal(arguments{Command: line, Cwd: dir})
	return string(text)
}

// Tool returns run_shell.
func Tool(o Options) tool.Tool {
	o.Root = paths.Real("/", o.Root)
	t := toolbox{Options: o, scratch: &sync.Map{}}
	return tool.Define(Name, description, tool.Acts, t.prepare)
}

func (t toolbox) prepare(_ context.Context, caller tool.Caller, args arguments) (tool.Action, error) {
	o := t.Options
	if err := args.check(); err != nil {
		return tool.Action{}, err
	}
	dir, err := o.folder(args.Cwd)
	if err != nil {
		return tool.Action{}, err
	}
	argv, language := findShell(caller.Env)
	script, err := parse(args.Command, language)
	if err != nil {
		return tool.Action{}, fmt.Errorf("the command was not run: %w. Correct it, or put it in a script file and run that", err)
	}
	found := inspect(o, caller.Env, dir, script)
	if found.refusal != nil {
		return tool.Action{}, found.refusal
	}
	preview := args.Command
	if dir != o.Root {
		preview = fmt.Sprintf("# in %q\n%s", strings.TrimPrefix(dir, o.Root+"/"), preview)
	}
	command := proc.Command{
		Argv: append(argv, args.Command), Dir: dir, Env: slices.Concat(caller.Env, []string{"PWD=" + dir}),
		Background: caller.Background,
	}
	if found.needsPerson != "" {
		// Such a command runs only once a person has approved it, and may be meant to change what is protected.
		o.Sandbox = o.Sandbox.Unprotected()
	}
	action := tool.Action{
		Preview: preview, Subjects: subjects(script, found.staysInside, harmless{}), NeedsPerson: found.needsPerson,
		Run: func(ctx context.Context) (string, error) {
			seconds := min(cmp.Or(args.Timeout, defaultSeconds), mostSeconds)
			if found.needsPerson != "" {
				return o.runAlone(ctx, command, seconds)
			}
			return o.run(ctx, command, seconds)
		},
	}
	if t.Workspace != nil {
		action.Unsafe = func(ctx context.Context) []string { return t.unsafeSubjects(ctx, caller, script, found) }
	}
	return action, nil
}

func (a arguments) check() error {
	switch {
	case strings.TrimSpace(a.Command) == "":
		return errors.New("command is empty: give the command line to run")
	case a.Timeout < 0:
		return fmt.Errorf("timeout is negative: give up to %d seconds, or leave it out", mostSeconds)
	}
	return nil
}

func (o Options) folder(cwd string) (string, error) {
	dir := paths.Real(o.Root, cwd)
	if !paths.Within(dir, o.Root) {
		return "", fmt.Errorf("cwd %q is outside the workspace: name a folder in %s, or leave cwd out", cwd, o.Root)
	}
	if !isFolder(dir) {
		return "", fmt.Errorf("cwd %q is not a folder: name an existing one, relative to the workspace's root", cwd)
	}
	return dir, nil
}

// isFolder reports whether path can be entered.
func isFolder(path string) bool {
	_, err := os.Stat(path + "/.")
	return err == nil
}

// findShell also returns the shell's language: sh and bash split some lines into different commands.
func findShell(env []string) ([]string, syntax.LangVariant) {
	if bash, err := proc.Look("bash", "", env); err == nil {
		// Without --norc, bash reads ~/.bashrc when it finds the variables of an ssh session.
		return []string{bash, "--norc", "-c", "--"}, syntax.LangBash
	}
	return []string{"/bin/sh", "-c", "--"}, syntax.LangPOSIX
}

// runAlone lets nothing outlive the command, or a later one could use the rights that a person gave to this one.
func (o Options) runAlone(ctx context.Context, command proc.Command, seconds float64) (string, error) {
	command.Background = proc.NewBackground(ctx)
	defer command.Background.Close()
	output, err := o.run(ctx, command, seconds)
	if command.Background.Running() {
		output = strings.TrimSuffix(output, "\n") + "\n" + endedNote
	}
	return output, err
}

func (o Options) run(ctx context.Context, command proc.Command, seconds float64) (string, error) {
	if paths.Real("/", command.Dir) != command.Dir {
		return "", errors.New("cwd was replaced by a link while the call waited: call again")
	}
	timedOut := fmt.Errorf("timed out after %g seconds, and everything it started was ended. Give a longer "+
		"timeout (at most %d), do less at once, or avoid commands that never end", seconds, mostSeconds)
	ctx, cancel := awake.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)), timedOut)
	defer cancel()
	buffer := clip.NewBuffer(outputLimit)
	command.Argv = o.Sandbox.Wrap(command.Argv)
	command.Stdout = buffer
	command.Stderr = buffer
	err := proc.Run(ctx, command)
	output := strings.ToValidUTF8(buffer.String(), "?")

	_, exited := errors.AsType[*proc.ExitError](err)
	switch {
	case err == nil:
		return cmp.Or(output, "(no output)"), nil
	case errors.Is(err, timedOut):
		return output, timedOut
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return output, fmt.Errorf("the command was stopped: %w", context.Cause(ctx))
	case exited && o.Sandbox.Explain(output) != "":
		return output, fmt.Errorf("%w\n%s", err, sandbox.Advice)
	}
	return output, err
}
