package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A change is a value for an address.
type change struct {
	at    address
	value *node
}

func parseChange(key, text string) (change, error) {
	trimmed := strings.TrimSpace(text)
	at, err := parseAddress(key, strings.HasPrefix(trimmed, "{"))
	if err != nil {
		return change{}, err
	}
	ch := change{at, &node{source: "the value of " + at.String(), kind: scalar, text: text, quoted: true}}
	if !utf8.ValidString(key + text) {
		return ch, ch.value.errorf("not valid UTF-8: check the terminal's encoding")
	}
	switch at.zeros()[at.key].(type) {
	case bool, int, float64, *float64:
		ch.value.quoted = false
	case nil, []string, map[string]string:
		if at.item == "" && (strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{")) {
			if ch.value, err = parseYAML(ch.value.source, trimmed); err == nil {
				err = settle(ch.value)
			}
		}
	}
	return ch, err
}

// settle resolves the merges of a value in flow syntax, and makes text of its scalars.
func settle(n *node) (err error) {
	if n.kind == mapping {
		n.children, err = n.entries("keys and values", exact)
		n.merges = nil
	}
	n.quoted = true
	for i := 0; err == nil && i < len(n.children); i++ {
		err = settle(n.children[i])
	}
	return err
}

// apply returns the changed file. It trusts no editor: an edit counts only if the result, read
// again, differs from the original in that one value.
func (ch change) apply(path string, old []byte, before *node) ([]byte, *node, error) {
	if before.kind != mapping && before.kind != null {
		return nil, nil, before.expected("keys and values")
	}
	raw, _ := textfile.Decode(old) // it has been parsed
	keys, edits := ch.at.spelledIn(before), yamlEdits
	if isTOML(path) {
		edits = tomlEdits
	}
	want := leaves{}
	want.add("", before)
	want.replace(keys, ch.value)
	for _, edit := range edits(textfile.WithLF(raw), keys, ch.value) {
		data := encodeLike(old, edit.on(raw))
		if len(data) > maxFileSize {
			return nil, nil, invalid("%s would be over the limit of 1 MiB: use a shorter value", path)
		}
		if after, err := parseData(path, data); err == nil {
			got := leaves{}
			if got.add("", after); maps.Equal(got, want) {
				return data, after, nil
			}
		}
	}
	return nil, nil, invalid("%s: cannot set %s without losing a comment, changing the layout, or changing what shares its value: edit that key by hand", path, ch.at)
}

// spelledIn returns the keys that lead to the address, spelled and nested as the file has them.
func (a address) spelledIn(n *node) []string {
	keys := a.parts()
	if flat := find(n.children, a.key, names.Fold); flat != nil && a.section == "" && a.item == "" {
		return []string{flat.name}
	}
	for i := range keys {
		if n = find(n.children, keys[i], a.canonical(i)); n == nil {
			break
		}
		keys[i] = n.name
	}
	return keys
}

// leaves maps the path of each value in a file to its text.
type leaves map[string]string

func (l leaves) add(path string, n *node) {
	if len(n.children)+len(n.merges) == 0 {
		l[path] = n.text
	}
	for _, merge := range slices.Backward(n.merges) {
		l.add(path, merge)
	}
	for i, child := range n.children {
		step := strconv.Quote(child.name)
		if n.kind == list {
			step = "[" + strconv.Itoa(i) + "]"
		}
		if len(n.merges) > 0 {
			l.remove(path + step)
		}
		l.add(path+step, child)
	}
}

func (l leaves) remove(prefix string) {
	maps.DeleteFunc(l, func(path, _ string) bool { return strings.HasPrefix(path, prefix) })
}

func (l leaves) replace(keys []string, value *node) {
	path := ""
	for _, key := range keys {
		delete(l, path)
		path += strconv.Quote(key)
	}
	l.remove(path)
	l.add(path, value)
}
