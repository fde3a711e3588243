package mcpclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/encode"
)

// readArguments returns the object to send, under the server's own names. Values are not decoded,
// so that a large number stays exact.
func readArguments(text string, schema json.RawMessage, originals map[string]string) (json.RawMessage, error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(text), "{}")), &given); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("they are not a JSON object (%w)", err)
		}
		return nil, errors.New("they are not a JSON object")
	}
	fields := map[string]json.RawMessage{}
	var top object
	_ = json.Unmarshal(schema, &top) // We wrote it.
	for name, value := range given {
		// Models write null for an argument that they mean to leave out.
		if string(value) == "null" && !takesNull(top, name) {
			continue
		}
		fields[cmp.Or(originals[name], name)] = value
	}
	return encode.IndentedJSON(fields)
}

func takesNull(top object, argument string) bool {
	if property, ok := as[object](top["properties"])[argument]; ok {
		return allowsNull(top, as[object](property), 0)
	}
	others := top["additionalProperties"]
	return others != false && allowsNull(top, as[object](others), 0)
}

func allowsNull(root, s object, depth int) bool {
	const deepest = 6
	if s == nil || s["nullable"] == true || depth == deepest {
		return true
	}
	if kind, ok := s["type"]; ok && kind != "null" && !slices.Contains(as[[]any](kind), "null") {
		return false
	}
	if values, ok := s["enum"].([]any); s["const"] != nil || (ok && !slices.Contains(values, nil)) {
		return false
	}
	allows := func(part any) bool { return allowsNull(root, as[object](part), depth+1) }
	if choices := slices.Concat(as[[]any](s["anyOf"]), as[[]any](s["oneOf"])); len(choices) > 0 && !slices.ContainsFunc(choices, allows) {
		return false
	}
	return allows(follow(root, as[string](s["$ref"]))) && !slices.ContainsFunc(as[[]any](s["allOf"]), func(part any) bool { return !allows(part) })
}
