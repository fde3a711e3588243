// Package script reduces TypeScript and JavaScript to their exported types and to ir.
package script

import (
	"path"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

type parser struct {
	tokens.Cursor
	ir.Binder
	// hoisted has the imports and functions of the current block, which count from its start.
	hoisted []*ir.Node
	// blocks and objects count those that are open.
	blocks, objects int
	// mayHaveSchemas makes objects keep the source of their fields.
	mayHaveSchemas bool
	// types are all at the top level, and exported gives the outer name for the inner.
	types    []facts.Type
	exported map[string]string
}

// Parse fills in the file. After a syntax error it still holds what could be made out.
func Parse(file *facts.File, text string) error {
	extension := strings.ToLower(path.Ext(file.Path))
	p := parser{
		Cursor:         lex(text, !strings.HasSuffix(extension, "ts")),
		mayHaveSchemas: strings.Contains(text, "zod") || strings.Contains(text, "z.") || strings.Contains(text, "xtend("),
		exported:       map[string]string{},
	}
	var code []*ir.Node
	p.Repeat(func() { code = append(code, p.statement()) })
	file.Language = facts.Script
	file.Code = ir.Encode(ir.Statements(ir.Group, append(p.hoisted, code...)...))
	for _, t := range p.types {
		if outer, ok := p.exported[t.Name]; ok {
			if outer != "default" {
				t.Name = outer
			}
			t.File = file.Path
			t.Exported = true
			file.Types = append(file.Types, t)
		}
	}
	return p.Err()
}

func (p *parser) noteType(name tokens.Token, definition string, confidence float64) {
	if p.blocks == 0 {
		p.types = append(p.types, facts.Type{Name: name.Text, Line: name.Line, Definition: definition, Confidence: confidence})
	}
}

// name returns the next token if it is a word.
func (p *parser) name() tokens.Token {
	if p.Peek(0).Kind != tokens.Word {
		return tokens.Token{}
	}
	return p.Next()
}
