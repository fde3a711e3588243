package openapi

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// loadJSON returns JSON as the YAML parser would, with lines. That parser refuses some of JSON's
// escapes, and is slower.
func loadJSON(text string) (*yaml.Node, error) {
	// Nothing deeper than the default of a variable of an operation's server is needed.
	const deepest = 9
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	document := &yaml.Node{}
	open := []*yaml.Node{document}
	line := 1
	counted := 0
	skipped := 0
	for len(open) > 1 || len(document.Content) == 0 {
		token, err := decoder.Token()
		offset := int(decoder.InputOffset())
		line += strings.Count(text[counted:offset], "\n")
		counted = offset
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		opens := token == json.Delim('{') || token == json.Delim('[')
		closes := token == json.Delim('}') || token == json.Delim(']')
		switch {
		case closes && skipped > 0:
			skipped--
		case closes:
			open = open[:len(open)-1]
		case opens && len(open) > deepest:
			skipped++
		case len(open) <= deepest:
			node := newNode(token, line)
			parent := open[len(open)-1]
			parent.Content = append(parent.Content, node)
			if opens {
				open = append(open, node)
			}
		}
	}
	return document.Content[0], nil
}

func newNode(token json.Token, line int) *yaml.Node {
	switch token {
	case json.Delim('{'):
		return &yaml.Node{Kind: yaml.MappingNode, Line: line}
	case json.Delim('['):
		return &yaml.Node{Kind: yaml.SequenceNode, Line: line}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
}
