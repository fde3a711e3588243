package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlEdit looks for the place of one value.
type tomlEdit struct {
	text  string
	keys  []string
	value *node
}

// tomlEdits proposes splices that put value at the end of keys, the best first.
func tomlEdits(text string, keys []string, value *node) []splice {
	e := tomlEdit{text, keys, value}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table, closest []string // closest is the deepest table that the keys lead through
	var inClosest splice        // at the top, unless a better place turns up
	found, end := false, 0
	for parser.NextExpression() {
		expr := parser.Expression()
		path, keyEnd := tomlPath(expr)
		if end = keyEnd; expr.Kind != unstable.KeyValue {
			table = path
		} else if path = slices.Concat(table, path); e.leadsThrough(path) {
			return e.inPair(path, expr)
		} else {
			_, end, _ = e.valueAfter(keyEnd)
		}
		if e.leadsThrough(table) && len(table) >= len(closest) && len(table) < len(keys) {
			closest, found = table, true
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

func (e tomlEdit) leadsThrough(path []string) bool {
	return len(path) <= len(e.keys) && slices.Equal(path, e.keys[:len(path)])
}

// pair returns the assignment as it is written inside the table.
func (e tomlEdit) pair(table []string) string {
	return tomlDotted(e.keys[len(table):]) + " = " + tomlNotation.value(e.value)
}

// inPair changes an assignment whose path the keys lead through.
func (e tomlEdit) inPair(path []string, pair *unstable.Node) []splice {
	_, keyEnd := tomlPath(pair)
	from, to, commented := e.valueAfter(keyEnd)
	rest := e.keys[len(path):]
	if len(rest) == 0 || pair.Value().Kind != unstable.InlineTable {
		if commented {
			return nil
		}
		return []splice{{from, to, tomlNotation.value(nest(rest, e.value))}}
	}
	end, separator := from+1, ""
	for inner := pair.Value().Children(); inner.Next(); separator = ", " {
		innerPath, keyEnd := tomlPath(inner.Node())
		if innerPath = slices.Concat(path, innerPath); e.leadsThrough(innerPath) {
			return e.inPair(innerPath, inner.Node())
		}
		_, end, _ = e.valueAfter(keyEnd)
	}
	return []splice{{end, end, separator + e.pair(path)}}
}

// valueAfter finds a key's value. The parser does not tell its range, so this takes the shortest
// text that is a whole value.
func (e tomlEdit) valueAfter(keyEnd int) (from, to int, commented bool) {
	from = len(e.text) - len(strings.TrimLeft(e.text[keyEnd:], " \t="))
	closer := map[byte]byte{'[': ']', '{': '}', '"': '"', '\'': '\''}[e.text[from]]
	for to = from + 1; to <= len(e.text); to++ {
		if closer != 0 && e.text[to-1] != closer || to < len(e.text) && strings.IndexByte(" \t\n,}#", e.text[to]) < 0 {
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
