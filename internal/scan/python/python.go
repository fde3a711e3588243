// Package python reduces Python source to ir.
package python

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

type parser struct {
	tokens.Cursor
	ir.Binder
	// globals are the names that the current function assigns outside itself.
	globals map[string]bool
}

// Parse fills in the file. After a syntax error it still holds what could be made out.
func Parse(file *facts.File, text string) error {
	p := parser{Cursor: lex(text), globals: map[string]bool{}}
	var code []*ir.Node
	p.Repeat(func() { code = append(code, p.statement()) })
	file.Language = facts.Python
	file.Code = ir.Encode(ir.Statements(ir.Group, code...))
	return p.Err()
}

// suite calls read for each statement after a colon.
func (p *parser) suite(read func()) {
	if !p.Take(":") {
		p.Unexpected()
	}
	if p.Take(endOfLine) {
		p.Inside(read)
		return
	}
	for before := -1; p.More() && p.At > before && !p.Take(endOfLine); {
		before = p.At
		read()
	}
}

func (p *parser) body() *ir.Node {
	var code []*ir.Node
	p.suite(func() { code = append(code, p.statement()) })
	return ir.Statements(ir.Group, code...)
}

func (p *parser) statement() *ir.Node { return p.Nested(p.bareStatement) }

// bareStatement keeps every branch, since any of them may be taken.
func (p *parser) bareStatement() *ir.Node {
	p.Take("async")
	switch {
	case p.Take(endOfLine, ";"):
	case p.Sees("@", "def", "class"):
		definition := p.definition()
		return ir.New(ir.Declare, definition.Text, definition)
	case p.Take("if"):
		return p.branch()
	case p.Take("for"):
		pattern := p.targets()
		return p.Each(pattern, p.expressions(), p.body())
	case p.Take("with"):
		return ir.Statements(ir.Group, p.expressions(), p.body())
	case p.Sees("while", "try", "except", "else", "finally"), p.Sees("match", "case") && p.seesHeader():
		p.skipTo(":", endOfLine)
		return p.body()
	case p.Sees("import", "from"):
		return p.imports()
	case p.Take("return"):
		if !p.seesEnd() {
			return ir.New(ir.Return, "", p.expressions())
		}
	case p.Take("global", "nonlocal"):
		for !p.seesEnd() {
			p.globals[p.Next().Text] = true
		}
	case p.Sees("raise", "assert", "del"), p.Sees("type") && p.Peek(1).Kind == tokens.Word:
		p.skipTo(endOfLine, ";")
	default:
		return p.assignment()
	}
	return nil
}

func (p *parser) seesEnd() bool { return !p.More() || p.Sees(endOfLine, ";") }

func (p *parser) skipTo(marks ...string) {
	for p.More() && !p.Sees(marks...) {
		p.Next()
	}
}

// seesHeader tells the keywords match and case from variables.
func (p *parser) seesHeader() bool {
	start := p.At
	defer func() { p.At = start }()
	p.Next()
	if p.Sees("=", ":", ".", ",") {
		return false
	}
	p.skipTo(":", "=", ";", endOfLine, "match", "case")
	return !p.Sees("=", ";", endOfLine) && p.More()
}

func (p *parser) branch() *ir.Node {
	condition := p.expression()
	then := p.body()
	switch {
	case p.Take("elif"):
		return ir.Branch(condition, then, p.Nested(p.branch))
	case p.Take("else"):
		return ir.Branch(condition, then, p.body())
	}
	return ir.Branch(condition, then, nil)
}

func (p *parser) assignment() *ir.Node {
	target := p.expressions()
	var kind *ir.Node
	if p.Take(":") {
		kind = p.expression()
	}
	if p.Take("+=") {
		if !target.Is(ir.Name) {
			return p.expressions()
		}
		return ir.New(ir.Assign, "", target, ir.New(ir.Concat, "", target, p.expressions()))
	}
	if kind == nil && !p.Sees("=") {
		return target
	}
	value := p.value()
	if target.Is(ir.Name) && p.globals[target.Text] {
		return ir.New(ir.Assign, "", target, value)
	}
	code := p.Bind(target, value)
	if code.Is(ir.Declare) {
		code.Kids = append(code.Kids, kind)
	}
	return code
}

// value reads "= value" if it comes next. None is unknown, so that it displaces no router.
func (p *parser) value() *ir.Node {
	if !p.Take("=") {
		return nil
	}
	value := p.expressions()
	if p.Sees("=") { // As in app = application = Flask().
		return ir.New(ir.Assign, "", value, p.Nested(p.value))
	}
	if value.Is(ir.Name) && value.Text == "None" {
		return nil
	}
	return value
}

func (p *parser) imports() *ir.Node {
	var from *ir.Node
	if p.Next().Is("from") {
		from = ir.New(ir.Import, p.dottedName())
		p.Take("import")
	}
	one := func() *ir.Node {
		if p.Take("*") {
			return ir.New(ir.Lazy, "*", from)
		}
		name := p.dottedName()
		alias := name
		if p.Take("as") {
			alias = p.Next().Text
		} else if from == nil {
			name, _, _ = strings.Cut(name, ".")
			alias = name
		}
		if from == nil {
			return ir.New(ir.Lazy, alias, ir.New(ir.Import, name))
		}
		return ir.New(ir.Lazy, alias, ir.Dot(from, name))
	}
	if p.Sees("(") {
		return ir.Statements(ir.Group, p.List(one)...)
	}
	code := []*ir.Node{one()}
	for p.Take(",") {
		code = append(code, one())
	}
	return ir.Statements(ir.Group, code...)
}

func (p *parser) dottedName() string {
	var name strings.Builder
	for p.Sees(".", "...") || (p.Peek(0).Kind == tokens.Word && !p.Sees("import", "as")) {
		name.WriteString(p.Next().Text)
	}
	return name.String()[:min(name.Len(), longestName)]
}

// longestName bounds what each name of an import repeats.
const longestName = 300
