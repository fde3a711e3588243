package notify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/base/terminal"
)

// Check finds what can be known to be wrong with the command without running it: its syntax,
// a program that is missing, and a script that has changed.
func (n *Notifier) Check(ctx context.Context) error {
	if err := n.checkScripts(); err != nil {
		return err
	}
	complaint := clip.NewBuffer(4 << 10)
	if err := proc.Run(ctx, proc.Command{Argv: []string{shell, "-n", "-c", n.Line}, Dir: n.Dir, Env: os.Environ(), Stderr: complaint}); err != nil {
		if ctx.Err() != nil || complaint.String() == "" {
			return err
		}
		return fmt.Errorf("the shell cannot read it: %s", terminal.Line(n.Redact(complaint.String()), longestText))
	}
	statements := parse(n.Line).Stmts
	if len(statements) == 0 {
		return nil
	}
	// What comes first may define, install or test for whatever follows.
	for _, program := range surePrograms(statements[0], n.Dir) {
		if !n.canRun(ctx, program) {
			return fmt.Errorf("there is no program %.80q that can be run", program)
		}
	}
	return nil
}

func (n *Notifier) canRun(ctx context.Context, program string) bool {
	if _, err := proc.Look(program, n.Dir, os.Environ()); err == nil {
		return true
	}
	if strings.Contains(program, "/") {
		return false
	}
	// It may be built into the shell.
	return proc.Run(ctx, proc.Command{Argv: []string{shell, "-c", `command -v "$0"`, program}, Dir: n.Dir, Env: os.Environ()}) == nil
}

// parse returns no statements for a line that it cannot read.
func parse(line string) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return &syntax.File{}
	}
	return file
}

// surePrograms lists the programs without which a statement cannot succeed.
func surePrograms(statement *syntax.Stmt, dir string) []string {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		// An assignment may be one to PATH.
		if words := wordsOf(command, dir); len(words) > 0 && len(command.Assigns) == 0 {
			return words[:1]
		}
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe {
			return append(surePrograms(command.X, dir), surePrograms(command.Y, dir)...)
		}
		if command.Op == syntax.AndStmt {
			return surePrograms(command.X, dir)
		}
	}
	return nil
}

// wordsOf returns a call's words, up to the first that cannot be known without running something.
func wordsOf(call *syntax.CallExpr, dir string) (words []string) {
	config := &expand.Config{Env: expand.ListEnviron(append(os.Environ(), "PWD="+dir)...), NoUnset: true}
	for _, word := range call.Args {
		fields, err := expand.Fields(config, word)
		if err != nil {
			break
		}
		words = append(words, fields...)
	}
	return words
}

// scriptsIn lists the files under root that a line runs, by themselves or with an interpreter. Agents can write those.
func scriptsIn(root, dir, line string) (scripts []string) {
	root = paths.Real("/", root)
	for node := range syntax.Preorder(parse(line)) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		for _, program := range programsOf(wordsOf(call, dir)) {
			found, _ := proc.Look(program, dir, os.Environ())
			// A link in the project can be replaced as well as the file that it leads to.
			for _, path := range []string{paths.From(paths.Real("/", dir), program), paths.Real(dir, cmp.Or(found, program))} {
				if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) && !paths.IsDir(path) {
					scripts = append(scripts, name)
				}
			}
		}
	}
	return scripts
}

// programsOf returns a call's program, and what that runs in turn if it is an interpreter.
func programsOf(words []string) (programs []string) {
	interpreter := regexp.MustCompile(`^(\.|source|exec|env|(ba|da|z|k|fi)?sh|python[\d.]*|node|bun|ruby|perl|php|osascript)$`)
	for _, word := range words {
		if strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			continue
		}
		programs = append(programs, word)
		if !interpreter.MatchString(filepath.Base(word)) {
			break
		}
	}
	return programs
}
