package notify

import (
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

// Check finds what can be known to be wrong with the command without running it: its syntax, and
// a program that is missing.
func (n *Notifier) Check(ctx context.Context) error {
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
	for _, program := range surePrograms(statements[0]) {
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
func surePrograms(statement *syntax.Stmt) []string {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		// An assignment may be one to PATH.
		if words := wordsOf(command); len(words) > 0 && len(command.Assigns) == 0 {
			return words[:1]
		}
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe {
			return append(surePrograms(command.X), surePrograms(command.Y)...)
		}
		if command.Op == syntax.AndStmt {
			return surePrograms(command.X)
		}
	}
	return nil
}

// wordsOf returns a call's words, up to the first that cannot be known without running something.
func wordsOf(call *syntax.CallExpr) (words []string) {
	config := &expand.Config{Env: expand.ListEnviron(os.Environ()...), NoUnset: true}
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
	interpreter := regexp.MustCompile(`^(\.|source|exec|env|(ba|da|z|k|fi)?sh|python[\d.]*|node|bun|deno|ruby|perl|php|osascript)$`)
	root = paths.Real("/", root)
	add := func(word string) {
		for _, path := range []string{paths.From(paths.Real("/", dir), word), paths.Real(dir, word)} {
			if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) && !paths.IsDir(path) {
				scripts = append(scripts, name)
			}
		}
	}
	syntax.Walk(parse(line), func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		for i, word := range wordsOf(call) {
			isInterpreter := interpreter.MatchString(filepath.Base(word))
			if path, err := proc.Look(word, dir, os.Environ()); err == nil && i == 0 {
				word = path
			}
			if !strings.HasPrefix(word, "-") {
				add(word)
			}
			if !isInterpreter && !strings.HasPrefix(word, "-") {
				break
			}
		}
		return true
	})
	return scripts
}
