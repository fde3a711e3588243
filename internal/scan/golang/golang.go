// Package golang reduces Go source to its exported types and to ir.
package golang

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// ModulePath returns the path that a go.mod file declares.
func ModulePath(text string) string {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		if words := strings.Fields(line); len(words) == 2 && words[0] == "module" {
			return strings.Trim(words[1], "\"`")
		}
	}
	return ""
}

// Parse fills in the file. After a syntax error it still holds what could be made out.
func Parse(file *facts.File, text string) error {
	positions := token.NewFileSet()
	tree, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	if faults, ok := errors.AsType[scanner.ErrorList](err); ok && len(faults) > 0 {
		// The message is left out, since it can quote a string that is secret.
		err = fmt.Errorf("line %d: syntax error", faults[0].Pos.Line)
	}
	if tree == nil || !tree.Package.IsValid() {
		return err
	}
	l := lowering{file: file, text: text, positions: positions.File(tree.Package)}
	if strings.Contains("\n"+text[:l.positions.Offset(tree.Package)], "\n//go:build ignore\n") {
		return nil
	}
	var code []*ir.Node
	for _, spec := range tree.Imports {
		code = append(code, importOf(spec))
	}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			code = append(code, l.funcDecl(decl))
		case *ast.GenDecl:
			code = append(code, l.specs(decl, ir.Lazy)...)
			l.exportedTypes(decl)
		}
	}
	file.Language = facts.Go
	file.Name = tree.Name.Name
	file.Code = ir.Encode(ir.New(ir.Group, "", code...))
	return err
}

type lowering struct {
	file      *facts.File
	text      string
	positions *token.File
	depth     int
	// result is the name of the current function's first result, if it has one.
	result string
}

// line disregards //line comments, which point into other files.
func (l *lowering) line(pos token.Pos) int { return l.positions.PositionFor(pos, false).Line }

// importOf gives an Import, with the name that the file has for it if that is written out.
func importOf(spec *ast.ImportSpec) *ir.Node {
	target, _ := strconv.Unquote(spec.Path.Value)
	if spec.Name == nil {
		return ir.New(ir.Import, target)
	}
	return ir.New(ir.Import, target, ir.New(ir.Name, spec.Name.Name))
}

// PackageName guesses the name of a package whose source is not at hand.
func PackageName(importPath string) string {
	return strings.TrimPrefix(path.Base(WithoutVersion(importPath)), "go-")
}

// WithoutVersion drops the major version from an import path.
func WithoutVersion(importPath string) string {
	if rest := strings.TrimRight(importPath, "0123456789"); rest != importPath && strings.HasSuffix(rest, "/v") {
		return strings.TrimSuffix(rest, "/v")
	}
	return importPath
}

func (l *lowering) exportedTypes(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.TypeSpec)
		if !ok || !spec.Name.IsExported() || spec.Type == nil {
			continue
		}
		from := spec.Type.Pos()
		to := spec.Type.End()
		confidence := 0.9
		if body, ok := spec.Type.(*ast.StructType); ok {
			from = body.Fields.Opening + 1
			to = body.Fields.Closing
			confidence = 0.98
		}
		l.file.Types = append(l.file.Types, facts.Type{
			Name: spec.Name.Name, File: l.file.Path, Line: l.line(spec.Pos()), Exported: true, Confidence: confidence,
			Definition: oneLine(l.text[l.positions.Offset(from):l.positions.Offset(max(from, to))]),
		})
	}
}

// oneLine drops comments, and writes out the semicolons that line ends stand for.
func oneLine(source string) string {
	var tokens scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(source))
	tokens.Init(file, []byte(source), nil, 0)
	var out strings.Builder
	for end, ended := 0, false; ; {
		pos, kind, text := tokens.Scan()
		switch {
		case kind == token.EOF:
			return out.String()
		case kind == token.SEMICOLON:
			ended = true
			continue
		case ended && kind != token.RBRACE:
			out.WriteString("; ")
		case out.Len() > 0 && file.Offset(pos) > end:
			out.WriteByte(' ')
		}
		if text == "" {
			text = kind.String()
		}
		out.WriteString(text)
		end = file.Offset(pos) + len(text)
		ended = false
	}
}
