package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// A reader types commands into one shell. Every program that they start must exit 0, also in a
// pipe or in the background.
type reader struct {
	*world
	shell *interp.Runner

	transcript *output
	servers    []*process
}

// harmless are the programs that a page may start. Any other could reach outside the test.
var harmless = []string{"rota", "git", "jq", "curl"}

// readyLines has what each command that keeps running says once it is ready.
var readyLines = map[string]string{"rota up": "Serving ", "rota watch": "Watching ", "rota hub run": "msg=ready"}

// asSetup marks the context of a script that prepares or checks, and is not from the page.
type asSetup struct{}

func newReader(w *world) *reader {
	r := &reader{world: w, transcript: new(output)}
	var err error
	r.shell, err = interp.New(interp.Dir(w.root), interp.Env(expand.ListEnviron(w.env...)), interp.Params("-e"), interp.ExecHandlers(r.handle))
	w.check(err)
	w.Cleanup(func() {
		if w.Failed() {
			w.Log(r.transcript)
		}
	})
	return r
}

// enter runs a script, and returns its stdout.
func (r *reader) enter(ctx context.Context, script string) string {
	r.Helper()
	if script == "" {
		return ""
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	r.check(err)
	fmt.Fprintf(r.transcript, "$ %s\n", script)
	stdout := new(output)
	r.check(interp.StdIO(nil, io.MultiWriter(stdout, r.transcript), r.transcript)(r.shell))
	for _, statement := range file.Stmts {
		if err := r.shell.Run(ctx, statement); err != nil || r.Failed() {
			r.Fatalf("%s: %v", script, err)
		}
	}
	return stdout.String()
}

func (r *reader) handle(run interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) (err error) {
		command := ""
		if args[0] == "rota" {
			command, _ = accept(args[1:])
		}
		setup := ctx.Value(asSetup{}) != nil
		switch {
		case readyLines[command] != "":
			err = r.serve(interp.HandlerCtx(ctx), args[1:], readyLines[command])
		case setup:
			return run(ctx, args)
		case !slices.Contains(harmless, args[0]):
			err = fmt.Errorf("no test covers this: list it in notRunHere, or %s in harmless", args[0])
		case len(args) == 1 && command == "rota":
			r.tryREPL()
		default:
			err = run(ctx, args)
		}
		// A job that is cancelled may end after the test.
		if err != nil && ctx.Err() == nil {
			r.Errorf("%q: %v", args, err)
		}
		return err
	}
}

// serve leaves a command running, as if in another terminal. What it prints goes to $OUT/served.
func (r *reader) serve(shell interp.HandlerContext, args []string, ready string) error {
	p := r.command(args...)
	p.Dir, p.Env = shell.Dir, nil
	for name, variable := range shell.Env.Each {
		if variable.Exported {
			p.Env = append(p.Env, name+"="+variable.String())
		}
	}
	stdout, err := os.Create(filepath.Join(r.dir, "served"))
	if err != nil {
		return err
	}
	defer stdout.Close()
	p.Stdout = stdout
	r.servers = append(r.servers, p.start())
	r.until("it is ready", func() bool { return strings.Contains(p.err.String(), ready) || gone(p.Process.Pid) })
	if !strings.Contains(p.err.String(), ready) {
		return fmt.Errorf("it ended: %w: %s", p.wait(), &p.err)
	}
	return nil
}

func (r *reader) tryREPL() {
	repl := r.onTerminal()
	repl.expect("you> ")
	repl.press(":q\r")
	repl.exits(0)
}

// leave waits for the shell's jobs, and stops what keeps running.
func (r *reader) leave(ctx context.Context) {
	r.enter(ctx, "wait")
	for _, server := range slices.Backward(r.servers) {
		r.check(server.Process.Signal(syscall.SIGINT))
		server.exits(0)
	}
}

// offer makes a PATH of the system's programs and these, so that a page runs alike whatever else is installed.
func (w *world) offer(programs ...string) (bin string) {
	bin = filepath.Join(w.dir, "bin")
	w.check(os.Mkdir(bin, 0o755))
	for _, program := range programs {
		path, err := exec.LookPath(program)
		w.check(err)
		w.check(os.Symlink(path, filepath.Join(bin, program)))
	}
	w.env = append(w.env, "PATH="+bin+":/usr/bin:/bin")
	return bin
}
