package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// mostBytes is under the size that Linux allows one argument.
const mostBytes = 120_000

// A script is shell source with its syntax.
type script struct {
	source string
	stmts  []*syntax.Stmt
}

// parse refuses the forms that the parser and a real shell would split into different commands.
func parse(source string, language syntax.LangVariant) (script, error) {
	if len(source) > mostBytes {
		return script{}, fmt.Errorf("it is longer than %d bytes", mostBytes)
	}
	if strings.ContainsAny(source, "\r\x00") {
		return script{}, errors.New(`it has a raw carriage return or NUL: end lines with a line feed alone, and write printf '\r' for the character`)
	}
	file, err := syntax.NewParser(syntax.Variant(language), syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return script{}, fmt.Errorf("its syntax is wrong at %w", err)
	}
	for node := range syntax.Preorder(file) {
		if comment, ok := node.(*syntax.Comment); ok && strings.HasSuffix(comment.Text, "\\\n") {
			return script{}, fmt.Errorf("the comment on line %d ends in a backslash", comment.Pos().Line())
		}
	}
	return script{source: source, stmts: file.Stmts}, nil
}

// text returns a node as it was written.
func (s script) text(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.source))
	return s.source[min(int(node.Pos().Offset()), end):end]
}
