package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/rota-agents/rota/internal/base/encode"
)

// setTOML returns versions of text with value at the end of keys, the best first. The TOML library
// drops comments when it encodes, so the text itself is edited.
func setTOML(text string, keys []string, value *node) []string {
	var versions []string
	for _, s := range tomlSplices(text, keys, value) {
		versions = append(versions, text[:s.from]+s.text+text[s.to:])
	}
	return versions
}

// A splice replaces a range of bytes with text.
type splice struct {
	from, to int
	text     string
}

// linesAfter inserts lines below the line of text that holds offset.
func linesAfter(text string, offset int, lines string) splice {
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		return splice{from: offset + i + 1, to: offset + i + 1, text: lines + "\n"}
	}
	return splice{from: 0, to: len(text), text: withFinalNewline(text) + lines + "\n"}
}

// A tomlEdit is one value to put into the text of a TOML file.
type tomlEdit struct {
	text  string
	keys  []string
	value *node
}

// tomlSplices proposes splices that put value at the end of keys, the best first.
func tomlSplices(text string, keys []string, value *node) []splice {
	e := tomlEdit{text: text, keys: keys, value: value}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table, closest []string // the current table, and the deepest one that is a prefix of keys
	var inClosest splice        // inserts into closest; the zero value inserts at the top of the file
	found := false
	end := 0
	for parser.NextExpression() {
		expr := parser.Expression()
		path, keyEnd := tomlPath(expr)
		end = keyEnd
		if expr.Kind != unstable.KeyValue {
			table = path
		} else {
			path = slices.Concat(table, path)
			if e.hasPrefix(path) {
				return e.inPair(path, expr)
			}
			_, end, _ = e.valueAfter(keyEnd)
		}
		if e.hasPrefix(table) && len(table) >= len(closest) && len(table) < len(keys) {
			closest = table
			found = true
			inClosest = linesAfter(text, end, e.pair(table))
		}
	}
	if end == 0 {
		inClosest = linesAfter(text, len(text), e.pair(nil))
	} else if !found {
		inClosest.text = e.pair(nil) + "\n"
	}
	if parent := keys[:len(keys)-1]; len(closest) < len(parent) {
		return []splice{linesAfter(text, len(text), "\n["+tomlDotted(parent)+"]\n"+e.pair(parent)), inClosest}
	}
	return []splice{inClosest}
}

// hasPrefix reports whether the keys start with path.
func (e tomlEdit) hasPrefix(path []string) bool {
	return len(path) <= len(e.keys) && slices.Equal(path, e.keys[:len(path)])
}

// pair returns the assignment as it is written inside the table.
func (e tomlEdit) pair(table []string) string {
	return tomlDotted(e.keys[len(table):]) + " = " + tomlValue(e.value)
}

// inPair changes an assignment whose path is a prefix of the keys. It proposes nothing if that
// would remove a comment.
func (e tomlEdit) inPair(path []string, pair *unstable.Node) []splice {
	_, keyEnd := tomlPath(pair)
	from, to, commented := e.valueAfter(keyEnd)
	rest := e.keys[len(path):]
	if len(rest) == 0 || pair.Value().Kind != unstable.InlineTable {
		if commented {
			return nil
		}
		return []splice{{from: from, to: to, text: tomlValue(nest(rest, e.value))}}
	}
	end := from + 1
	separator := ""
	for inner := pair.Value().Children(); inner.Next(); separator = ", " {
		innerPath, keyEnd := tomlPath(inner.Node())
		innerPath = slices.Concat(path, innerPath)
		if e.hasPrefix(innerPath) {
			return e.inPair(innerPath, inner.Node())
		}
		_, end, _ = e.valueAfter(keyEnd)
	}
	return []splice{{from: end, to: end, text: separator + e.pair(path)}}
}

// valueAfter finds a key's value. The parser does not tell its range, so this takes the shortest
// text that is a whole value.
func (e tomlEdit) valueAfter(keyEnd int) (from, to int, commented bool) {
	from = len(e.text) - len(strings.TrimLeft(e.text[keyEnd:], " \t="))
	closer := map[byte]byte{'[': ']', '{': '}', '"': '"', '\'': '\''}[e.text[from]]
	for to = from + 1; to <= len(e.text); to++ {
		if (closer != 0 && e.text[to-1] != closer) || (to < len(e.text) && strings.IndexByte(" \t\n,}#", e.text[to]) < 0) {
			continue
		}
		var decoded any
		if written := e.text[from:to]; toml.Unmarshal([]byte("v = "+written), &decoded) == nil {
			return from, to, strings.Count(written, "#") > strings.Count(fmt.Sprint(decoded), "#")
		}
	}
	return from, len(e.text), true
}

// tomlPath returns the parts of the key of a header or an assignment, and where the key ends.
func tomlPath(expr *unstable.Node) (path []string, end int) {
	for key := expr.Key(); key.Next(); {
		path = append(path, string(key.Node().Data))
		end = int(key.Node().Raw.Offset + key.Node().Raw.Length)
	}
	return path, end
}

func tomlDotted(path []string) string {
	var parts []string
	for _, name := range path {
		parts = append(parts, tomlKey(name))
	}
	return strings.Join(parts, ".")
}

var tomlWord = regexp.MustCompile(`^[\w-]+$`)

func tomlKey(name string) string {
	if tomlWord.MatchString(name) {
		return name
	}
	return encode.Quoted(name)
}

// tomlValue writes n on one line.
func tomlValue(n *node) string {
	var items []string
	for _, child := range n.children {
		item := tomlValue(child)
		if n.kind == mapping {
			item = tomlKey(child.name) + " = " + item
		}
		items = append(items, item)
	}
	switch {
	case n.kind == mapping:
		return "{" + strings.Join(items, ", ") + "}"
	case n.kind == list:
		return "[" + strings.Join(items, ", ") + "]"
	case n.isLiteral():
		return n.text
	}
	return encode.Quoted(n.text)
}

// nest returns a mapping that has value at the end of path, or with no path the value itself.
func nest(path []string, value *node) *node {
	if len(path) == 0 {
		return value
	}
	child := *nest(path[1:], value)
	child.name = path[0]
	return &node{kind: mapping, children: []*node{&child}}
}
