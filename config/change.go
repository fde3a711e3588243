package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/domain/names"
)

// A change is a new value for one key.
type change struct {
	at    keyPath
	value *node
}

func parseChange(key, text string) (change, error) {
	trimmed := strings.TrimSpace(text)
	at, err := parseKeyPath(key, strings.HasPrefix(trimmed, "{"))
	if err != nil {
		return change{}, err
	}
	ch := change{at: at, value: &node{source: "the value of " + at.String(), kind: scalar, text: text, quoted: true}}
	if !utf8.ValidString(key + text) {
		return ch, ch.value.errorf("not valid UTF-8: check the terminal's encoding")
	}
	switch at.zeroValues()[at.key].(type) {
	case bool, int, float64, *float64:
		ch.value.quoted = false
	case nil, []string, map[string]string:
		if at.item == "" && (strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{")) {
			if ch.value, err = parseYAML(ch.value.source, trimmed); err == nil {
				err = normalizeFlow(ch.value)
			}
		}
	}
	return ch, err
}

// normalizeFlow resolves the merges of a value that was typed in flow syntax, and marks its scalars
// as quoted, so that 1.10 is written back as text.
func normalizeFlow(n *node) (err error) {
	if n.kind == mapping {
		n.children, err = n.entries("keys and values", exact)
		n.merges = nil
	}
	n.quoted = true
	for i := 0; err == nil && i < len(n.children); i++ {
		err = normalizeFlow(n.children[i])
	}
	return err
}

// apply returns the changed file, as UTF-8 with line feeds, and its parsed form. An edit counts
// only if the result, parsed again, differs from before in that one value. This catches a changed
// anchor, which other keys share, and any fault of an editor.
func (ch change) apply(path string, old []byte, before *node) ([]byte, *node, error) {
	if before.kind != mapping && before.kind != null {
		return nil, nil, before.expected("keys and values")
	}
	text, err := decodeText(path, old)
	if err != nil {
		return nil, nil, err
	}
	keys := ch.at.keysAsWritten(before)
	var candidates []string
	if isTOML(path) {
		candidates = setTOML(text, keys, ch.value)
	} else if edited, ok := setYAML(text, keys, ch.value); ok {
		candidates = []string{edited}
	}
	want := leavesOf(before)
	want.replace(keys, ch.value)
	for _, candidate := range candidates {
		if len(candidate) > maxFileSize {
			return nil, nil, invalid("%s would be over the limit of 1 MiB: use a shorter value", path)
		}
		after, err := parseData(path, []byte(candidate))
		if err == nil && maps.Equal(leavesOf(after), want) {
			return []byte(candidate), after, nil
		}
	}
	return nil, nil, invalid("%s: cannot set %s without losing a comment or changing another value: edit that key by hand", path, ch.at)
}

func withFinalNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// keysAsWritten returns the keys that lead to the value, spelled and nested as the file has them.
func (a keyPath) keysAsWritten(n *node) []string {
	keys := a.parts()
	if flat := find(n.children, a.key, names.Fold); flat != nil && a.section == "" && a.item == "" {
		return []string{flat.name}
	}
	for i := range keys {
		n = find(n.children, keys[i], a.canonical(i))
		if n == nil {
			break
		}
		keys[i] = n.name
	}
	return keys
}

// leaves maps the path of each value in a file to its text.
type leaves map[string]string

func leavesOf(root *node) leaves {
	l := leaves{}
	l.add("", root)
	return l
}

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
