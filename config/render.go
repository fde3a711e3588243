package config

import (
	"regexp"
	"strings"

	"github.com/rota-agents/rota/internal/base/encode"
)

var (
	yamlWord     = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	yamlReserved = regexp.MustCompile(`^(?i:true|false|yes|no|y|n|on|off|null)$`)
	tomlWord     = regexp.MustCompile(`^[\w-]+$`)
	// literal is what both formats write without quotes when it is not meant as text.
	literal = regexp.MustCompile(`^(true|false|(0|[1-9][0-9]{0,14})(\.[0-9]+)?)$`)
)

// A notation writes values on one line.
type notation struct {
	key, text func(string) string
	assign    string
}

var (
	yamlNotation = notation{yamlText, yamlText, ": "}
	tomlNotation = notation{tomlKey, encode.Quoted, " = "}
)

func (w notation) value(n *node) string {
	var items []string
	for _, child := range n.children {
		if n.kind == mapping {
			items = append(items, w.pair(child))
		} else {
			items = append(items, w.value(child))
		}
	}
	switch {
	case n.kind == mapping:
		return "{" + strings.Join(items, ", ") + "}"
	case n.kind == list:
		return "[" + strings.Join(items, ", ") + "]"
	case !n.quoted && literal.MatchString(n.text):
		return n.text
	}
	return w.text(n.text)
}

func (w notation) pair(n *node) string { return w.key(n.name) + w.assign + w.value(n) }

// nest returns a mapping that has value at the end of path, or with no path the value itself.
func nest(path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	child := *nest(path[1:], value)
	child.name = path[0]
	return &node{kind: mapping, children: []*node{&child}}
}

func yamlText(text string) string {
	if yamlWord.MatchString(text) && !yamlReserved.MatchString(text) {
		return text
	}
	return encode.Quoted(text)
}

func tomlKey(name string) string {
	if tomlWord.MatchString(name) {
		return name
	}
	return encode.Quoted(name)
}
