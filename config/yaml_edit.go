package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A yamlSource finds nodes in their text. Encoding a changed tree would lose the file's layout,
// and the parser tells only where a node starts.
type yamlSource string

// yamlEdits proposes a splice that puts value at the end of keys, unless it would lose a comment.
func yamlEdits(text string, keys []string, value *node) []splice {
	var before, after yaml.Node
	if yaml.Unmarshal([]byte(text), &before) != nil {
		return nil
	}
	if len(before.Content) == 0 || before.Content[0].Kind != yaml.MappingNode {
		return []splice{linesAfter(text, len(text), yamlBlock("", keys, value))}
	}
	edit := yamlSource(text).put(before.Content[0], keys, value)
	if edit.from > edit.to || edit.to > len(text) || yaml.Unmarshal([]byte(edit.on(text)), &after) != nil {
		return nil
	}
	if edit.from < edit.to && !slices.Equal(commentWords(&before), commentWords(&after)) {
		return nil
	}
	return []splice{edit}
}

func commentWords(n *yaml.Node) []string {
	words := strings.Fields(n.HeadComment + " " + n.LineComment + " " + n.FootComment)
	for _, child := range n.Content {
		words = append(words, commentWords(child)...)
	}
	slices.Sort(words)
	return words
}

func yamlBlock(indent string, keys []string, value *node) string {
	line := indent + yamlText(keys[0]) + ":"
	if len(keys) == 1 {
		return line + " " + yamlNotation.value(value)
	}
	return line + "\n" + yamlBlock(indent+"  ", keys[1:], value)
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 }

func indentOf(key *yaml.Node) string { return strings.Repeat(" ", key.Column-1) }

func (s yamlSource) put(in *yaml.Node, keys []string, value *node) splice {
	for i := 0; i < len(in.Content); i += 2 {
		key, old, rest := in.Content[i], in.Content[i+1], keys[1:]
		switch {
		case key.Value != keys[0]:
			continue
		case len(rest) > 0 && old.Kind == yaml.MappingNode:
			return s.put(old, rest, value)
		case len(rest) > 0 && isBlank(old) && !isFlow(in):
			return linesAfter(string(s), s.end(key), yamlBlock(indentOf(key)+"  ", rest, value))
		case len(rest) > 0 && old.Kind == yaml.AliasNode:
			return s.replace(key, old, "{<<: *"+old.Value+", "+yamlNotation.pair(nest(rest, value).children[0])+"}")
		}
		return s.replace(key, old, yamlNotation.value(nest(rest, value)))
	}
	end, pair := s.contentEnd(in), yamlNotation.pair(nest(keys, value).children[0])
	switch {
	case !isFlow(in):
		return linesAfter(string(s), end, yamlBlock(indentOf(in.Content[0]), keys, value))
	case len(in.Content) > 0:
		pair = ", " + pair
	}
	return splice{end, end, pair}
}

func (s yamlSource) replace(key, old *yaml.Node, value string) splice {
	if old.Anchor != "" {
		value = "&" + old.Anchor + " " + value
	}
	from := s.end(key)
	switch colon := s.skip(from, yamlColon); {
	case isBlank(old) && old.Anchor == "":
		return splice{from, colon, ": " + value}
	case old.Line > key.Line:
		// A comment may follow the colon.
		return splice{colon, s.end(old), " " + value + string(s[colon:endOfLine(string(s), colon)])}
	}
	return splice{s.start(old), s.end(old), value}
}

var (
	yamlColon      = regexp.MustCompile(`^[ \t]*:`)
	yamlProperties = regexp.MustCompile(`^([&!][^\s,\]}]*[ \t]*)*`)
	yamlDouble     = regexp.MustCompile(`(?s)^"([^"\\]|\\.)*"`)
	yamlSingle     = regexp.MustCompile(`^'([^']|'')*'`)
	yamlCloser     = regexp.MustCompile(`^([\s,]|#.*)*[\]}]`)
)

func (s yamlSource) skip(offset int, over *regexp.Regexp) int {
	offset = min(offset, len(s))
	return offset + len(over.FindString(string(s[offset:])))
}

func (s yamlSource) start(n *yaml.Node) (offset int) {
	for range n.Line - 1 {
		offset = min(endOfLine(string(s), offset)+1, len(s))
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(string(s[offset:]))
		offset += size
	}
	return offset
}

// contentEnd returns where a collection's last item ends, or else its opening bracket.
func (s yamlSource) contentEnd(n *yaml.Node) int {
	last := len(n.Content) - 1
	switch {
	case last < 0:
		return min(s.skip(s.start(n), yamlProperties)+1, len(s))
	case n.Kind == yaml.MappingNode && isBlank(n.Content[last]):
		return s.skip(s.end(n.Content[last-1]), yamlColon)
	}
	return s.end(n.Content[last])
}

func (s yamlSource) end(n *yaml.Node) int {
	offset := s.skip(s.start(n), yamlProperties)
	switch {
	case n.Kind == yaml.AliasNode:
		return min(offset+len("*"+n.Value), len(s))
	case isFlow(n):
		return s.skip(s.contentEnd(n), yamlCloser)
	case n.Kind != yaml.ScalarNode:
		return s.contentEnd(n)
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return s.skip(offset, yamlDouble)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return s.skip(offset, yamlSingle)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		offset = endOfLine(string(s), offset)
	}
	// Without quotes there are no escapes: only white space differs between the value and its text.
	for _, r := range n.Value {
		if i := strings.IndexRune(string(s[offset:]), r); i >= 0 && !unicode.IsSpace(r) {
			offset += i + utf8.RuneLen(r)
		}
	}
	return offset
}
