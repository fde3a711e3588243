package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/encode"
	"github.com/rota-agents/rota/internal/paths"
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
	if values, ok := s["enum"].([]any); s["const"] != nil || ok && !slices.Contains(values, nil) {
		return false
	}
	allows := func(part any) bool { return allowsNull(root, as[object](part), depth+1) }
	if choices := slices.Concat(as[[]any](s["anyOf"]), as[[]any](s["oneOf"])); len(choices) > 0 && !slices.ContainsFunc(choices, allows) {
		return false
	}
	return allows(follow(root, as[string](s["$ref"]))) && !slices.ContainsFunc(as[[]any](s["allOf"]), func(part any) bool { return !allows(part) })
}

// protection says why a call needs a person, if a string anywhere in its arguments is evidently a
// protected path. It is a guard rail: only the server knows what its arguments mean.
func (o Options) protection(arguments json.RawMessage) string {
	if o.Protected == nil {
		return ""
	}
	root := paths.Real("/", o.Dir)
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		for _, path := range asPaths(root, as[string](token)) {
			if paths.Within(path, root) {
				path = strings.TrimPrefix(path, root)
			}
			if why := o.Protected(strings.TrimPrefix(path, "/")); why != "" {
				return "the call may change a protected path: " + why
			}
		}
	}
	return ""
}

// asPaths returns the absolute path that text spells and the one it leads to, or none if it is other text.
func asPaths(root, text string) []string {
	const longest = 4096
	if address, err := url.Parse(text); err == nil && address.Scheme == "file" {
		text = address.Path
	}
	if text == "" || len(text) > longest || strings.Contains(text, "\n") || strings.Contains(text, "://") {
		return nil
	}
	spelled := paths.From(root, text)
	// With a space it is a sentence, unless it starts at the top or its folder is there.
	if strings.Contains(text, " ") && !filepath.IsAbs(text) {
		if _, err := os.Stat(filepath.Dir(spelled)); err != nil {
			return nil
		}
	}
	return []string{spelled, paths.Real(root, text)}
}
