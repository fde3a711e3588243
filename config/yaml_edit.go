package config

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/base/encode"
)

// setYAML returns text with value at the end of keys. It reports false if a comment would be lost.
func setYAML(text string, keys []string, value *node) (string, bool) {
	return editYAML(text, func(root *yaml.Node) { setInMapping(root, keys, value) })
}

// editYAML lets edit change the top-level mapping of text, and returns the new text. It reports
// false if a comment would be lost.
func editYAML(text string, edit func(root *yaml.Node)) (string, bool) {
	documents, err := decodeDocuments(text)
	if err != nil {
		return "", false
	}
	marks := commentMarks(text, documents)
	var edited strings.Builder
	i := slices.IndexFunc(documents, func(document *yaml.Node) bool { return document.Content[0].Kind == yaml.MappingNode })
	if i >= 0 {
		edit(documents[i].Content[0])
	} else {
		// The parser drops the comments of a file that holds nothing else, so that text is copied.
		edited.WriteString(withFinalNewline(text))
		root := &yaml.Node{Kind: yaml.MappingNode}
		edit(root)
		documents = []*yaml.Node{root}
	}
	encoder := yaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	for _, document := range documents {
		prepareForEncoder(document)
		if err := encoder.Encode(document); err != nil {
			return "", false
		}
	}
	if err := encoder.Close(); err != nil {
		return "", false
	}
	return edited.String(), commentMarks(edited.String(), documents) >= marks
}

func decodeDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		document := new(yaml.Node)
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// commentMarks counts the # signs of text that are in no key or value of nodes. Counting the
// nodes' comments instead would miss those that the parser drops.
func commentMarks(text string, nodes []*yaml.Node) int {
	marks := strings.Count(text, "#")
	for _, n := range nodes {
		walkYAML(n, func(n *yaml.Node) { marks -= strings.Count(n.Value, "#") })
	}
	return marks
}

// walkYAML visits the descendants of n in the file's order, and then n. It follows no alias.
func walkYAML(n *yaml.Node, visit func(*yaml.Node)) {
	for _, child := range n.Content {
		walkYAML(child, visit)
	}
	visit(n)
}

// prepareForEncoder changes the style of nodes that the encoder would not write back faithfully.
func prepareForEncoder(document *yaml.Node) {
	walkYAML(document, func(n *yaml.Node) {
		switch {
		case n.Tag == "!!merge":
			// The encoder would write "!!merge <<".
			n.Tag = ""
		case n.Style == yaml.FoldedStyle && strings.Contains(strings.TrimRight(n.Value, "\n"), "\n"):
			// The encoder adds line breaks to folded text that has indented lines.
			n.Style = yaml.LiteralStyle
		case n.Style == yaml.FlowStyle && hasEmptyValue(n):
			// Between braces the encoder writes no value as '', which is a value.
			n.Style = 0
		}
	})
}

func hasEmptyValue(n *yaml.Node) bool {
	isEmpty := n.Tag == "!!null" && n.Value == ""
	return isEmpty || slices.ContainsFunc(n.Content, hasEmptyValue)
}

// keyIndex returns where a mapping's Content has the key, or -1. The key's value follows it.
func keyIndex(parent *yaml.Node, name string) int {
	for i := 0; parent.Kind == yaml.MappingNode && i < len(parent.Content); i += 2 {
		if parent.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// setInMapping puts value at the end of keys, and adds the mappings that are missing on the way.
func setInMapping(parent *yaml.Node, keys []string, value *node) {
	i := keyIndex(parent, keys[0])
	if i < 0 {
		i = len(parent.Content)
		parent.Content = append(parent.Content, yamlString(keys[0]), &yaml.Node{})
	}
	key := parent.Content[i]
	old := parent.Content[i+1]
	if len(keys) == 1 {
		parent.Content[i+1] = replacement(key, old, yamlValue(value))
		return
	}
	if old.Kind != yaml.MappingNode {
		inner := &yaml.Node{Kind: yaml.MappingNode}
		if old.Kind == yaml.AliasNode {
			// A merge keeps the anchor's keys, and leaves the anchor's other users as they are.
			inner.Style = yaml.FlowStyle
			inner.Content = []*yaml.Node{{Kind: yaml.ScalarNode, Value: "<<"}, {Kind: yaml.AliasNode, Value: old.Value}}
		}
		parent.Content[i+1] = replacement(key, old, inner)
	}
	setInMapping(parent.Content[i+1], keys[1:], value)
}

// replacement returns value with the anchor of old, and moves the comments beside and below old
// to where the encoder will write them.
func replacement(key, old, value *yaml.Node) *yaml.Node {
	value.Anchor = old.Anchor
	key.HeadComment = joinComments(key.HeadComment, old.HeadComment)
	key.FootComment = joinComments(footComments(old), key.FootComment)
	beside := strings.TrimSpace(key.LineComment + " " + old.LineComment)
	if value.Kind == yaml.MappingNode && value.Style != yaml.FlowStyle {
		key.LineComment = beside
	} else {
		key.LineComment = ""
		value.LineComment = beside
	}
	return value
}

// footComments returns the comments below n and below its descendants. The parser gives a comment
// that follows a collection to the collection's last item.
func footComments(n *yaml.Node) string {
	var comments string
	walkYAML(n, func(n *yaml.Node) { comments = joinComments(comments, n.FootComment) })
	return comments
}

func joinComments(comments ...string) string {
	comments = slices.DeleteFunc(comments, func(comment string) bool { return comment == "" })
	return strings.Join(comments, "\n")
}

// yamlValue converts n to a node that is written on one line.
func yamlValue(n *node) *yaml.Node {
	if n.isLiteral() {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.text}
	}
	if n.kind != list && n.kind != mapping {
		return yamlString(n.text)
	}
	collection := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	if n.kind == mapping {
		collection.Kind = yaml.MappingNode
	}
	for _, child := range n.children {
		if n.kind == mapping {
			collection.Content = append(collection.Content, yamlString(child.name))
		}
		collection.Content = append(collection.Content, yamlValue(child))
	}
	return collection
}

func yamlString(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if needsQuotes(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// yamlText returns text as a YAML string on one line.
func yamlText(text string) string {
	if needsQuotes(text) {
		return encode.Quoted(text)
	}
	return text
}

var (
	yamlWord     = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	yamlReserved = regexp.MustCompile(`^(?i:true|false|yes|no|y|n|on|off|null)$`)
)

// needsQuotes is stricter than the encoder, so that readers of YAML 1.1 also take "no" for text.
func needsQuotes(text string) bool {
	return !yamlWord.MatchString(text) || yamlReserved.MatchString(text)
}
