package script

import (
	"strings"

	"github.com/rota-agents/rota/internal/scan/ir"
	"github.com/rota-agents/rota/internal/scan/tokens"
)

// typeDeclaration reads an interface or an alias, and returns its name.
func (p *parser) typeDeclaration() string {
	keyword := p.Next()
	name := p.name()
	p.typeArguments()
	for p.Take("extends", ",") {
		p.skipType()
	}
	if keyword.Is("type") && p.Take("=") {
		p.Take("|")
	}
	start := p.At
	hasBraces := p.Sees("{")
	p.Next()
	bodyEnd := p.At
	if keyword.Is("type") {
		p.At = start
		p.skipType()
	}
	if hasBraces && p.At == bodyEnd {
		p.noteType(name, p.Source(start+1, p.At-1), 0.98)
	} else {
		p.noteType(name, p.Source(start, p.At), 0.9)
	}
	return name.Text
}

// enum declares an object, since paths are often kept in one.
func (p *parser) enum() *ir.Node {
	name := p.name()
	start := p.At
	members := p.List(func() *ir.Node { return ir.New(ir.Field, p.Next().Text, p.initialValue()) })
	p.noteType(name, p.Source(start+1, p.At-1), 0.9)
	return ir.New(ir.Declare, name.Text, ir.New(ir.Object, "", append([]*ir.Node{nil}, members...)...))
}

// annotation reads ": Type" if it comes next, and returns the name that the type starts with.
func (p *parser) annotation() *ir.Node {
	if !p.Take(":") {
		return nil
	}
	start := p.At
	if p.Sees("Promise") && p.Peek(1).Is("<") {
		p.At += 2
	}
	name := p.dottedName()
	p.typeArguments()
	if p.Sees("[") || (name.Is(ir.Name) && strings.ToLower(name.Text) == name.Text) { // An array, or the likes of string.
		name = nil
	}
	p.At = start
	p.skipType()
	return name
}

func (p *parser) dottedName() *ir.Node {
	if p.Peek(0).Kind != tokens.Word {
		return nil
	}
	name := ir.New(ir.Name, p.Next().Text)
	for p.Take(".") {
		name = ir.Dot(name, p.name().Text)
	}
	return name
}

func (p *parser) skipType() {
	// Conditions and branches count the ? and : that conditional types still need.
	for conditions, branches := 0, 0; ; {
		switch isParameters := p.skipTypeOperand(); {
		case p.Take("|", "&"), isParameters && p.Take("=>"), !p.Peek(0).First && p.Take("is"):
		case p.Take("extends"):
			conditions++
		case conditions > 0 && p.Take("?"):
			conditions--
			branches++
		case branches > 0 && p.Take(":"):
			branches--
		default:
			return
		}
	}
}

// skipTypeOperand reports whether it passed what may be the parameters of a function type.
func (p *parser) skipTypeOperand() (isParameters bool) {
	for p.Sees("|", "&", "-", "keyof", "typeof", "readonly", "unique", "infer", "asserts", "abstract", "new", "import") {
		p.Next()
	}
	p.typeArguments()
	if p.Peek(0).Kind == tokens.Mark && !p.Sees("(", "[", "{", tokens.Template) {
		return false
	}
	isParameters = p.Sees("(") && !p.Peek(1).Is("(") && !p.Peek(2).Is("|", "&", "<", ".", "[")
	p.Next()
	for {
		switch {
		case p.Take("."):
			p.name()
		case p.Peek(0).First || (!p.Take("[") && !p.typeArguments()):
			return isParameters
		}
		isParameters = false
	}
}

// typeArguments passes <...> if that comes next and can hold types.
func (p *parser) typeArguments() bool {
	// This also bounds how often a token is looked at in vain.
	const deepest = 20
	start := p.At
	for depth := 0; (depth > 0 || p.Sees("<")) && p.More() && depth < deepest; {
		switch t := p.Next(); {
		case t.Is("<"):
			depth++
		case t.Is(">"):
			depth--
			if depth == 0 {
				return true
			}
		case t.Kind == tokens.Mark && !t.Is("(", "[", "{", tokens.Template, ",", ".", "|", "&", "?", ":", "=>", "=", "-"):
			depth = deepest
		}
	}
	p.At = start
	return false
}

// callsWithTypes passes the <T> of f<T>(), and leaves a < b > c alone.
func (p *parser) callsWithTypes() bool {
	start := p.At
	if p.typeArguments() && (!p.More() || p.Peek(0).First || p.Sees("(", tokens.Template, ";", ",", "{", "implements")) {
		return true
	}
	p.At = start
	return false
}
