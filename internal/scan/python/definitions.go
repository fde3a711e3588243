package python

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

// definition returns a Func or a Class.
func (p *parser) definition() *ir.Node {
	var decorators []*ir.Node
	for p.Take("@") {
		decorators = append(decorators, p.expression())
		p.Take(endOfLine)
	}
	p.Take("async")
	keyword := p.Next()
	name := p.Next()
	p.Take("[") // Type parameters.
	if keyword.Is("class") {
		return p.class(name, decorators)
	}
	params := slices.DeleteFunc(p.List(p.parameter), func(param *ir.Node) bool { return param == nil })
	if slices.ContainsFunc(decorators, func(d *ir.Node) bool { return d.Is(ir.Name) && d.Text == "staticmethod" }) {
		params = slices.Insert(params, 0, ir.New(ir.Param, p.Temporary().Text))
	}
	var result *ir.Node
	if p.Take("->") {
		result = p.expression()
	}
	defer func(outer map[string]bool) { p.globals = outer }(p.globals)
	p.globals = map[string]bool{}
	return ir.New(ir.Func, name.Text, append([]*ir.Node{ir.New(ir.List, "", params...), p.body(), result}, decorators...)...)
}

func (p *parser) parameter() *ir.Node {
	param := p.parameterName()
	if param == nil {
		return nil
	}
	if p.Take(":") {
		param.Kids[0] = p.item()
	}
	if p.Take("=") {
		param.Kids[1] = p.expression()
	}
	return param
}

// parameterName returns nil for the markers * and /.
func (p *parser) parameterName() *ir.Node {
	stars := ""
	if p.Sees("*", "**", "/") {
		stars = p.Next().Text
	}
	if p.Peek(0).Kind != tokens.Word {
		return nil
	}
	return ir.New(ir.Param, stars+p.Next().Text, nil, nil)
}

func (p *parser) lambda() *ir.Node {
	params := ir.New(ir.List, "")
	for more := true; more; more = p.Take(",") {
		if param := p.parameterName(); param != nil {
			params.Kids = append(params.Kids, param)
			if p.Take("=") {
				param.Kids[1] = p.expression()
			}
		}
	}
	p.Take(":")
	return ir.New(ir.Func, "", params, ir.New(ir.Return, "", p.expression()))
}

func (p *parser) class(name tokens.Token, decorators []*ir.Node) *ir.Node {
	bases := ir.New(ir.List, "")
	members := ir.New(ir.List, "")
	fields := ir.New(ir.List, "")
	if p.Sees("(") {
		bases.Kids = slices.DeleteFunc(p.List(p.argument), func(base *ir.Node) bool { return base.Is(ir.Field) })
	}
	p.suite(func() {
		start := p.At
		isAnnotated := p.Peek(1).Is(":")
		member := p.statement()
		switch value := member.Kid(0); {
		case !member.Is(ir.Declare):
			return
		case value.Is(ir.Func):
			members.Kids = append(members.Kids, value)
		case value == nil:
			members.Kids = append(members.Kids, member)
		default:
			members.Kids = append(members.Kids, ir.New(ir.Field, member.Text, value))
		}
		if !isAnnotated || strings.HasPrefix(member.Text, "_") || member.Text == "model_config" {
			return
		}
		if source := p.Source(start+2, p.At); !strings.HasPrefix(strings.TrimPrefix(source, "typing."), "ClassVar") {
			fields.Kids = append(fields.Kids, ir.New(ir.Field, member.Text, nil, ir.New(ir.String, source)))
		}
	})
	return ir.New(ir.Class, name.Text, bases, members, ir.New(ir.List, "", decorators...), fields).At(name.Line)
}
