package config

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These limits stop YAML aliases from expanding a small file without end.
const (
	maxDepth = 32
	maxNodes = 100_000
)

func parseYAML(path, text string) (*node, error) {
	root := &node{source: path}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlError(path, err)
		case document.Content[0].ShortTag() == "!!null":
			continue
		case root.kind != null:
			second := node{source: path, line: document.Line}
			return nil, second.errorf("a second YAML document starts here: remove the --- line")
		}
		root.line = document.Content[0].Line
		if err := new(yamlWalk).fill(root, document.Content[0], 0); err != nil {
			return nil, err
		}
	}
}

// A yamlWalk converts the YAML parser's tree to nodes, and counts them.
type yamlWalk struct{ nodes int }

func (w *yamlWalk) fill(n *node, from *yaml.Node, depth int) error {
	w.nodes++
	if w.nodes > maxNodes || depth > maxDepth {
		top := node{source: n.source, line: n.line}
		return top.errorf("the values nest or repeat too much: look for an alias (*name) that contains itself")
	}
	if from.Alias != nil {
		from = from.Alias
	}
	switch tag := from.ShortTag(); {
	case !strings.HasPrefix(tag, "!!") || tag == "!!binary":
		return n.errorf("YAML tags are not supported: put a value that starts with ! in quotes")
	case from.Kind == yaml.MappingNode:
		return w.fillMapping(n, from, depth)
	case from.Kind == yaml.SequenceNode:
		n.kind = list
		for _, item := range from.Content {
			if err := w.fill(n.add(item.Line), item, depth+1); err != nil {
				return err
			}
		}
	case tag == "!!null":
		n.text = from.Value
	default:
		n.kind = scalar
		n.text = from.Value
		n.quoted = from.Style != 0
	}
	return nil
}

func (w *yamlWalk) fillMapping(n *node, from *yaml.Node, depth int) error {
	n.kind = mapping
	for i := 0; i < len(from.Content); i += 2 {
		key := cmp.Or(from.Content[i].Alias, from.Content[i])
		value := from.Content[i+1]
		if key.Kind != yaml.ScalarNode {
			return n.errorf("a key must be plain text: put a value that starts with { or [ in quotes")
		}
		entry := n.child(key.Value, key.Line)
		merge := key.ShortTag() == "!!merge"
		if merge {
			entry.path = n.path
		}
		if err := w.fill(entry, value, depth+1); err != nil {
			return err
		}
		switch {
		case !merge:
			n.children = append(n.children, entry)
		case entry.kind == list:
			n.merges = append(n.merges, entry.children...)
		default:
			n.merges = append(n.merges, entry)
		}
	}
	return nil
}

var yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// yamlError puts the parser's line number, if it gives one, where rota's other errors have theirs.
func yamlError(path string, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	at := node{source: path, line: line}
	return at.errorf("not valid YAML: %s", parts[2])
}
