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

// Aliases can make a small file endless.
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
			return nil, yamlError(path, text, err)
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

type yamlWalk struct{ nodes int }

func (w *yamlWalk) fill(n *node, from *yaml.Node, depth int) error {
	if w.nodes++; w.nodes > maxNodes || depth > maxDepth {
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
		n.kind, n.text, n.quoted = scalar, from.Value, from.Style != 0
	}
	return nil
}

func (w *yamlWalk) fillMapping(n *node, from *yaml.Node, depth int) error {
	n.kind = mapping
	for i := 0; i < len(from.Content); i += 2 {
		key, value := cmp.Or(from.Content[i].Alias, from.Content[i]), from.Content[i+1]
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

func yamlError(path, text string, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	at, problem := node{source: path}, parts[2]
	at.line, _ = strconv.Atoi(parts[1])
	lines := strings.Split(text, "\n")
	// The parser may blame a neighbour of the faulty line. For a tab it blames the start of the
	// value before, and for a control character or the first line it gives no number.
	suspects := []int{at.line, at.line + 1, at.line - 1}
	if strings.Contains(problem, "tab character") || strings.Contains(problem, "control characters") {
		for n := at.line + 2; n <= len(lines); n++ {
			suspects = append(suspects, n)
		}
	}
	for _, n := range suspects {
		if advice := yamlLineAdvice(lineOf(lines, n), problem); advice != "" {
			at.line = n
			return at.errorf("%s (%s)", advice, problem)
		}
	}
	return at.errorf("not valid YAML (%s): %s", problem, yamlAdvice(problem))
}

func yamlLineAdvice(line, problem string) string {
	if strings.HasPrefix(strings.TrimLeft(line, " "), "\t") {
		return "YAML does not allow tabs here: indent with spaces"
	}
	if strings.Contains(problem, "tab character") {
		return ""
	}
	return pasteAdvice(line)
}

func yamlAdvice(problem string) string {
	switch {
	case strings.Contains(problem, "mapping values are not allowed"):
		return `check the indentation, write "key: value" with a space, and put a value that contains ": " in quotes`
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return "put a value that contains a backslash in single quotes"
	case strings.Contains(problem, "anchor"), strings.Contains(problem, "alphabetic or numeric"):
		return "define an anchor (&name) before its use, and put a value that starts with * or & in quotes"
	default:
		return "check the indentation, colons, quotes and brackets from this line on"
	}
}
