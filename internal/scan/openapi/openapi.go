// Package openapi reads the routes of OpenAPI 3 and Swagger 2 documents.
package openapi

import (
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/scan/facts"
)

// Resembles is a cheap test that every OpenAPI document passes, and few other files.
func Resembles(text string) bool {
	return (hasKey(text, "openapi") || hasKey(text, "swagger")) && hasKey(text, "paths")
}

// hasKey looks for a quoted word, or for a key that starts a line.
func hasKey(text, key string) bool {
	return strings.Contains(text, `"`+key+`"`) || strings.Contains(text, "'"+key+"'") ||
		strings.HasPrefix(text, key+":") || strings.Contains(text, "\n"+key+":")
}

// Parse adds the document's routes to the file, if it is OpenAPI.
func Parse(file *facts.File, text string) error {
	top, err := load(file.Path, text)
	if err != nil {
		return err
	}
	if scalar(top, "openapi") == "" && scalar(top, "swagger") == "" {
		return nil
	}
	base, baseKnown := serverPath(top, scalar(top, "basePath"), true)
	for key, item := range entries(field(top, "paths")) {
		if !strings.HasPrefix(key.Value, "/") {
			continue
		}
		item = follow(top, item)
		itemBase, itemKnown := serverPath(item, base, baseKnown)
		for name, operation := range entries(item) {
			method := strings.ToUpper(name.Value)
			if !facts.IsMethod(method) {
				continue
			}
			prefix, known := serverPath(operation, itemBase, itemKnown)
			route := facts.NewRoute(method, prefix+key.Value, facts.Braces)
			route.File = file.Path
			route.Line = name.Line
			route.Confidence = 0.9
			if !known {
				route.UnresolvedPrefix = true
				route.Confidence = 0.6
			}
			file.Routes = append(file.Routes, route)
		}
	}
	return nil
}

func load(name, text string) (*yaml.Node, error) {
	if strings.HasSuffix(strings.ToLower(name), ".json") {
		return loadJSON(text)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return nil, err
	}
	return document.Content[0], nil
}

// serverPath returns the path of the owner's first server, or else what it inherits.
func serverPath(owner *yaml.Node, inherited string, inheritedKnown bool) (path string, known bool) {
	servers := field(owner, "servers")
	if servers == nil || len(servers.Content) == 0 {
		return inherited, inheritedKnown
	}
	url := scalar(servers.Content[0], "url")
	for name, variable := range entries(field(servers.Content[0], "variables")) {
		if value := field(variable, "default"); value != nil && len(url)+len(value.Value) < 1000 {
			url = strings.ReplaceAll(url, "{"+name.Value+"}", value.Value)
		}
	}
	_, rest, hasHost := strings.Cut(url, "//")
	if hasHost {
		_, url, _ = strings.Cut(rest, "/")
	}
	if i := strings.LastIndexByte(url, '}'); i >= 0 {
		return url[i+1:], false
	}
	return strings.TrimPrefix(url, "."), true
}

// follow resolves a reference within the document.
func follow(top, item *yaml.Node) *yaml.Node {
	pointer, ok := strings.CutPrefix(scalar(item, "$ref"), "#/")
	if !ok {
		return item
	}
	for name := range strings.SplitSeq(pointer, "/") {
		top = field(top, strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~"))
	}
	return top
}

func entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
			value := mapping.Content[i+1]
			if value.Alias != nil {
				value = value.Alias
			}
			if !yield(mapping.Content[i], value) {
				return
			}
		}
	}
}

func field(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

func scalar(mapping *yaml.Node, name string) string {
	if value := field(mapping, name); value != nil {
		return value.Value
	}
	return ""
}
