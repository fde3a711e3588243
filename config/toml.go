package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML walks the syntax tree, because a decoded map has lost the order and the lines.
func parseTOML(path, text string) (*node, error) {
	root := &node{source: path, kind: mapping}
	var walk tomlWalk
	walk.Reset([]byte(text))
	table := root
	for walk.NextExpression() {
		var err error
		switch expr := walk.Expression(); expr.Kind {
		case unstable.KeyValue:
			err = walk.assign(table, expr)
		case unstable.Table:
			table, err = walk.open(root, expr)
		case unstable.ArrayTable:
			table, _ = walk.descend(root, expr.Key())
			err = table.errorf("no setting is a list of tables: use single brackets, as in [agents.coder]")
		}
		if err != nil {
			return nil, err
		}
	}
	// The decoder finds the same syntax errors as the parser, and also checks numbers and tables.
	if err := toml.Unmarshal([]byte(text), new(any)); err != nil {
		return nil, tomlError(path, err)
	}
	return root, nil
}

// A tomlWalk converts the TOML parser's expressions to nodes.
type tomlWalk struct {
	unstable.Parser
	opened []*node // the tables that have had a [header]
}

// descend returns the node for a dotted key, adding what is missing, and the key's line.
func (w *tomlWalk) descend(n *node, key unstable.Iterator) (*node, int) {
	line := 0
	for key.Next() {
		name := string(key.Node().Data)
		line = w.Shape(key.Node().Raw).Start.Line
		i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name })
		if i < 0 {
			i = len(n.children)
			n.children = append(n.children, n.child(name, line))
			n.kind = mapping
		}
		n = n.children[i]
	}
	return n, line
}

func (w *tomlWalk) open(root *node, header *unstable.Node) (*node, error) {
	n, line := w.descend(root, header.Key())
	if n.kind == scalar || n.kind == list || slices.Contains(w.opened, n) {
		return nil, repeated(n, line)
	}
	w.opened = append(w.opened, n)
	n.kind = mapping
	return n, nil
}

func (w *tomlWalk) assign(table *node, pair *unstable.Node) error {
	n, line := w.descend(table, pair.Key())
	if n.kind != null {
		return repeated(n, line)
	}
	return w.fill(n, pair.Value())
}

func repeated(first *node, line int) error {
	second := *first
	second.line = line
	return second.duplicateOf(first)
}

func (w *tomlWalk) fill(n *node, from *unstable.Node) (err error) {
	children := from.Children()
	switch from.Kind {
	case unstable.Array:
		n.kind = list
		for err == nil && children.Next() {
			err = w.fill(n.add(n.line), children.Node())
		}
	case unstable.InlineTable:
		n.kind = mapping
		for err == nil && children.Next() {
			err = w.assign(n, children.Node())
		}
	default:
		n.kind = scalar
		n.text = string(from.Data)
		n.quoted = true
	}
	return err
}

func tomlError(path string, err error) error {
	at := node{source: path}
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.line, _ = decodeErr.Position()
	}
	return at.errorf("not valid TOML: %s", strings.TrimPrefix(err.Error(), "toml: "))
}
