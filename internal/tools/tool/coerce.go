package tool

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Coerce gives arguments the types that their schema asks for, where the meaning is plain: "1" for a number,
// "false" for a boolean, 404 for a text, a list or an object written as a text, and one item for a list.
// All else is left as it is, for the tool to accept or refuse.
func Coerce(schema json.RawMessage, arguments string) string {
	var root jsonschema.Schema
	if json.Unmarshal(schema, &root) != nil || !json.Valid([]byte(arguments)) {
		return arguments
	}
	c := coercer{root: &root}
	mended := c.value(json.RawMessage(strings.TrimSpace(arguments)), c.choices(&root, 0), 0)
	if !c.changed {
		return arguments
	}
	return string(mended)
}

// deepest bounds the references and the values that are followed, since a schema may refer to itself.
const deepest = 8

// A coercer keeps values as text, so that a large number stays exact.
type coercer struct {
	root    *jsonschema.Schema
	changed bool
}

// choices returns the schemas of which a value must fit one. It returns none if a value of any type may fit.
func (c *coercer) choices(s *jsonschema.Schema, depth int) []*jsonschema.Schema {
	if s == nil || depth == deepest {
		return nil
	}
	if s.Type != "" || len(s.Types) > 0 {
		return []*jsonschema.Schema{s}
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		return c.choices(c.root.Defs[name], depth+1)
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		return c.choices(c.root.Definitions[name], depth+1)
	}
	var all []*jsonschema.Schema
	for _, part := range slices.Concat(s.AnyOf, s.OneOf, s.AllOf) {
		more := c.choices(part, depth+1)
		if len(more) == 0 {
			return nil
		}
		all = append(all, more...)
	}
	return all
}

func (c *coercer) value(given json.RawMessage, choices []*jsonschema.Schema, depth int) json.RawMessage {
	if len(choices) == 0 || depth == deepest {
		return given
	}
	for i, reading := range readings(given) {
		fitting := slices.DeleteFunc(slices.Clone(choices), func(s *jsonschema.Schema) bool { return !fits(reading, s) })
		if len(fitting) == 0 {
			continue
		}
		c.changed = c.changed || i > 0
		if len(fitting) > 1 {
			// Which of them describes the parts is not plain.
			return reading
		}
		return c.parts(reading, fitting[0], depth+1)
	}
	return given
}

// parts coerces what a list or an object holds.
func (c *coercer) parts(whole json.RawMessage, s *jsonschema.Schema, depth int) json.RawMessage {
	switch typeOf(whole) {
	case "array":
		var items []json.RawMessage
		_ = json.Unmarshal(whole, &items) // Its type says that this works.
		for i := len(s.PrefixItems); i < len(items); i++ {
			items[i] = c.value(items[i], c.choices(s.Items, 0), depth)
		}
		return marshal(items)
	case "object":
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(whole, &fields) // Its type says that this works.
		for name, field := range fields {
			described := s.Properties[name]
			if described == nil && len(s.PatternProperties) == 0 {
				described = s.AdditionalProperties
			}
			fields[name] = c.value(field, c.choices(described, 0), depth)
		}
		return marshal(fields)
	}
	return whole
}

// readings lists what a value may mean, the most literal first.
func readings(given json.RawMessage) []json.RawMessage {
	asList := marshal([]json.RawMessage{given})
	switch typeOf(given) {
	case "null", "array":
		return []json.RawMessage{given}
	case "object":
		return []json.RawMessage{given, asList}
	case "string":
		return append([]json.RawMessage{given}, readingsOfText(given, asList)...)
	}
	return []json.RawMessage{given, marshal(string(given)), asList}
}

func readingsOfText(given, asList json.RawMessage) (all []json.RawMessage) {
	var text string
	_ = json.Unmarshal(given, &text) // Its type says that this works.
	text = strings.TrimSpace(text)
	if text == "True" || text == "False" {
		text = strings.ToLower(text)
	}
	if json.Valid([]byte(text)) {
		all = append(all, json.RawMessage(text))
	}
	// Such a text may stand for no item, or for several.
	if text != "" && text != "null" && !strings.ContainsAny(text, ",\n") && !strings.HasPrefix(text, "[") {
		all = append(all, asList)
	}
	return all
}

func fits(value json.RawMessage, s *jsonschema.Schema) bool {
	allows := func(name string) bool { return s.Type == name || slices.Contains(s.Types, name) }
	if allows(typeOf(value)) {
		return true
	}
	var number float64
	return typeOf(value) == "number" && allows("integer") && json.Unmarshal(value, &number) == nil && number == math.Trunc(number)
}

// typeOf takes valid JSON that does not begin with a space.
func typeOf(value json.RawMessage) string {
	switch value[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

// marshal leaves "<" and "&" as they are, since a person may have to read and approve them.
func marshal(value any) json.RawMessage {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It is made of valid JSON.
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}
