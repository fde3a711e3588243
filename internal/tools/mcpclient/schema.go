package mcpclient

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// An object is a JSON Schema as a server sent it. A typed one would refuse the very schemas that
// need mending.
type object = map[string]any

// Anthropic refuses any other name for an argument.
var legalArgument = regexp.MustCompile(`^[a-zA-Z0-9_.-]+$`)

// portableSchema mends what makes a model API refuse a whole request. What it cannot keep of the
// schema it drops: the server still checks each call. It also returns the server's names for renamed arguments.
func portableSchema(input any) (schema json.RawMessage, originals map[string]string) {
	// Mending works on a copy, since a server's tool is defined again when any server's tools change.
	var top object
	text, _ := json.Marshal(input)
	if json.Unmarshal(text, &top) != nil || top == nil {
		top = object{}
	}
	properties, required := flatten(top, top, 0)
	for _, keyword := range []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"} {
		delete(top, keyword)
	}
	used := map[string]bool{}
	for name := range properties {
		used[name] = true
	}
	originals = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if len(name) <= 64 && legalArgument.MatchString(name) {
			continue
		}
		legal := claim(name, used)
		originals[legal] = name
		properties[legal] = properties[name]
		delete(properties, name)
		if slices.Contains(required, any(name)) {
			required = append(required, legal)
		}
	}
	top["type"] = "object"
	top["properties"] = properties
	top["required"] = required
	normalizeSchema(top)
	schema, _ = json.Marshal(top)
	return schema, originals
}

// flatten gathers the arguments from the alternatives and references at the top of a schema,
// where the APIs allow none.
func flatten(root, s object, depth int) (properties object, required []any) {
	const deepest = 4
	properties = object{}
	maps.Copy(properties, as[object](s["properties"]))
	required = slices.Clone(as[[]any](s["required"]))
	if depth == deepest {
		return properties, required
	}
	always := slices.Concat(as[[]any](s["allOf"]), []any{follow(root, as[string](s["$ref"]))})
	for i, part := range slices.Concat(always, as[[]any](s["anyOf"]), as[[]any](s["oneOf"])) {
		more, needed := flatten(root, as[object](part), depth+1)
		for name, property := range more {
			if other, ok := properties[name]; ok && !reflect.DeepEqual(other, property) {
				property = object{"anyOf": []any{other, property}}
			}
			properties[name] = property
		}
		if i < len(always) {
			required = append(required, needed...)
		}
	}
	return properties, required
}

// follow returns what a reference such as #/$defs/name points to, or nil.
func follow(root object, ref string) any {
	path, ok := strings.CutPrefix(ref, "#/")
	if !ok {
		return nil
	}
	var target any = root
	for name := range strings.SplitSeq(path, "/") {
		target = as[object](target)[name]
	}
	return target
}

// as returns the zero value if v is something else.
func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// normalizeSchema brings a schema and those inside it from older drafts, and from common slips, to draft 2020-12.
func normalizeSchema(s object) {
	if s == nil {
		return
	}
	maps.DeleteFunc(s, func(keyword string, value any) bool {
		return keyword == "$schema" || (value == nil && keyword != "const" && keyword != "default")
	})
	for _, keyword := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if _, ok := s[keyword].(bool); ok {
			delete(s, keyword)
		}
	}
	normalizeType(s)
	normalizeRequired(s)
	for _, keyword := range []string{"items", "additionalProperties", "not"} {
		normalizeSchema(as[object](s[keyword]))
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "prefixItems"} {
		for _, part := range as[[]any](s[keyword]) {
			normalizeSchema(as[object](part))
		}
	}
	for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		parts := as[object](s[keyword])
		for name, part := range parts {
			if as[object](part) == nil {
				parts[name] = object{}
			}
			normalizeSchema(as[object](part))
		}
	}
}

var jsonTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

func normalizeType(s object) {
	if name, ok := s["type"].(string); ok && !slices.Contains(jsonTypes, name) {
		delete(s, "type")
	}
	if tuple := as[[]any](s["items"]); len(tuple) > 0 {
		s["items"] = object{"anyOf": tuple}
	}
	// OpenAI refuses an array that does not describe its items.
	if isArray := s["type"] == "array" || slices.Contains(as[[]any](s["type"]), "array"); isArray && as[object](s["items"]) == nil {
		s["items"] = object{}
	}
}

// normalizeRequired keeps each name once, and only those that are described, as Gemini demands.
func normalizeRequired(s object) {
	var kept []any
	for _, name := range as[[]any](s["required"]) {
		if name, ok := name.(string); ok && !slices.Contains(kept, any(name)) {
			if _, described := as[object](s["properties"])[name]; described {
				kept = append(kept, name)
			}
		}
	}
	delete(s, "required")
	if len(kept) > 0 {
		s["required"] = kept
	}
}
