package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/scan/facts"
	"github.com/rota-agents/rota/internal/scan/ir"
)

// ParsePackage reads a package.json.
func ParsePackage(file *facts.File, text string) error {
	top, err := looseJSON(text)
	file.Name = strings.Join(texts(field(top, "name")), "")
	for _, list := range []string{"dependencies", "devDependencies"} {
		for _, dependency := range fields(field(top, list)) {
			file.Dependencies = append(file.Dependencies, dependency.Text)
		}
	}
	exports := field(top, "exports")
	if paths := fields(exports); len(paths) > 0 && strings.HasPrefix(paths[0].Text, ".") {
		addAliases(file, ".", paths)
		exports = nil
	}
	addAliases(file, ".", fields(field(top, "imports")))
	addAliases(file, ".", []*ir.Node{ir.New(ir.Field, ".", exports), ir.New(ir.Field, ".", field(top, "main"))})
	return err
}

// ParseConfig reads a tsconfig.json or a jsconfig.json.
func ParseConfig(file *facts.File, text string) error {
	top, err := looseJSON(text)
	file.Extends = texts(field(top, "extends"))
	options := field(top, "compilerOptions")
	base := strings.Join(texts(field(options, "baseUrl")), "")
	addAliases(file, base, fields(field(options, "paths")))
	if base != "" {
		file.Aliases = append(file.Aliases, facts.Alias{From: "*", To: path.Join(base, "*")})
	}
	return err
}

// addAliases puts the most exact first.
func addAliases(file *facts.File, base string, entries []*ir.Node) {
	slices.SortStableFunc(entries, func(a, b *ir.Node) int { return cmp.Compare(len(b.Text), len(a.Text)) })
	for _, entry := range entries {
		for _, target := range texts(entry.Kid(0)) {
			file.Aliases = append(file.Aliases, facts.Alias{From: entry.Text, To: path.Join(base, target)})
		}
	}
}

// looseJSON allows comments and final commas.
func looseJSON(text string) (*ir.Node, error) {
	p := parser{Cursor: lex(text, false), exported: map[string]string{}}
	top := p.primary()
	return top, p.Err()
}

func fields(object *ir.Node) []*ir.Node {
	return slices.DeleteFunc(slices.Clone(object.From(0)), func(n *ir.Node) bool { return !n.Is(ir.Field) })
}

func field(object *ir.Node, name string) *ir.Node {
	for _, n := range fields(object) {
		if n.Text == name {
			return n.Kid(0)
		}
	}
	return nil
}

// texts returns a string, or those at any depth in an array or an object.
func texts(n *ir.Node) (all []string) {
	if n.Is(ir.String) {
		return []string{n.Text}
	}
	if n.Is(ir.List) || n.Is(ir.Object) || n.Is(ir.Field) {
		for _, kid := range n.Kids {
			all = append(all, texts(kid)...)
		}
	}
	return all
}
