package link

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// A schema is a zod object.
type schema struct {
	shape facts.Shape
	// listed keeps an import or an alias from listing it again.
	listed bool
}

func (o *object) setSource(name, source string) {
	if o.sources == nil {
		o.sources = map[string]string{}
	}
	o.sources[name] = source
}

func (s *schema) asObject() *object {
	o := &object{}
	for _, field := range s.shape {
		o.set(field.Name, opaque)
		o.setSource(field.Name, field.Text)
	}
	return o
}

// extended returns a schema with the fields of an object, or of another schema, added.
func (m *machine) extended(shape facts.Shape, more value) *schema {
	fields := slices.Clone(shape)
	switch more := more.(type) {
	case *schema:
		fields = append(fields, more.shape...)
	case *object:
		for _, key := range more.keys {
			fields = append(fields, facts.Field{Name: key, Text: more.sources[key]})
		}
	}
	m.spend(len(fields))
	return &schema{shape: facts.NewShape(fields)}
}

func (m *machine) callSchema(s *schema, name string, args arguments) value {
	mask, _ := args.at(0).(*object)
	masked := func(field facts.Field) bool {
		if mask == nil {
			return true
		}
		_, ok := mask.fields[field.Name]
		return ok
	}
	next := m.extended(s.shape, nil)
	switch name {
	case "extend", "safeExtend", "merge", "and":
		return m.extended(s.shape, args.at(0))
	case "pick", "omit":
		next.shape = slices.DeleteFunc(next.shape, func(field facts.Field) bool { return masked(field) == (name == "omit") })
	case "partial", "required":
		for i, field := range next.shape {
			if masked(field) {
				next.shape[i].Text = strings.TrimSuffix(field.Text, ".optional()")
			}
			if masked(field) && name == "partial" {
				next.shape[i].Text += ".optional()"
			}
		}
	case "strict", "strip", "passthrough", "loose", "catchall", "refine", "superRefine", "check", "transform", "describe", "meta", "openapi",
		"optional", "nullable", "nullish", "default", "readonly", "brand":
	default:
		return opaque
	}
	return next
}

// noteSchema lists a schema that is declared at the top of a file.
func (m *machine) noteSchema(declaration *ir.Node, v value, s *scope) {
	found, ok := v.(*schema)
	if !ok || found.listed || s != s.unit.module.scope || strings.HasPrefix(declaration.Text, "#") {
		return
	}
	found.listed = true
	m.result.Schemas = append(m.result.Schemas, facts.Schema{
		Name: declaration.Text, Type: "zod", File: s.unit.Path, Line: int(declaration.Line), Shape: slices.Clone(found.shape), Confidence: 0.92,
	})
}
