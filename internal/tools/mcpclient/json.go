package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/textfile"
	"github.com/rota-agents/rota/internal/domain/names"
)

// A document is a JSON file or argument.
type document struct{ source, text string }

// A node is a value that knows where it stands. Its errors never quote it, as it may be a credential.
type node struct {
	doc    *document
	key    string
	raw    string
	offset int
}

func readFile(path string) (node, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return node{}, err
	}
	return readJSON(path, data)
}

func readJSON(source string, data []byte) (node, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return node{}, fmt.Errorf("%s: %w", source, err)
	}
	text = textfile.WithLF(text)
	root := node{doc: &document{source, text}, raw: strings.TrimSpace(text)}
	if root.raw == "" {
		return node{}, fmt.Errorf(`%s is empty: write {"mcpServers": {}} in it`, source)
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		root.offset = max(int(bad.Offset)-1, 0)
		return node{}, root.errorf("not valid JSON: %s", syntaxAdvice(text, bad))
	}
	root.offset = strings.Index(text, root.raw)
	return root, nil
}

func syntaxAdvice(text string, bad *json.SyntaxError) string {
	at := max(int(bad.Offset)-1, 0)
	r, _ := utf8.DecodeRuneInString(text[at:])
	switch {
	case strings.Contains(bad.Error(), "end of JSON"):
		return "it ends too soon; close every quote and bracket"
	case strings.Contains(bad.Error(), "escape"):
		return `write a backslash as \\`
	case strings.Contains(bad.Error(), "after top-level"):
		return "remove what follows the last closing brace"
	case strings.ContainsRune(text, 0):
		return "it has NUL bytes; save it as UTF-8"
	case r == '`':
		return "remove the Markdown fence"
	case r == '/' || r == '#':
		return "remove the comment"
	case (r == '}' || r == ']') && strings.HasSuffix(strings.TrimSpace(text[:at]), ","):
		return "remove the comma before this bracket"
	case r >= utf8.RuneSelf:
		return fmt.Sprintf("replace %+q with a plain quote or space", r)
	}
	return bad.Error() + "; put names and text in double quotes, with commas between them"
}

func (n node) errorf(format string, args ...any) error {
	before := n.doc.text[:n.offset]
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%s:%d:%d: %s", n.doc.source, 1+strings.Count(before, "\n"), column, fmt.Sprintf(format, args...))
}

func (n node) isObject() bool { return strings.HasPrefix(n.raw, "{") }
func (n node) isList() bool   { return strings.HasPrefix(n.raw, "[") }
func (n node) isAbsent() bool { return n.raw == "" || n.raw == "null" }

// children returns the members of an object or the items of a list.
func (n node) children() []node {
	if !n.isObject() && !n.isList() {
		return nil
	}
	// The whole document is known to be valid.
	decoder := json.NewDecoder(strings.NewReader(n.raw))
	_, _ = decoder.Token()
	var children []node
	for decoder.More() {
		child := node{doc: n.doc, key: n.key}
		if n.isObject() {
			key, _ := decoder.Token()
			child.key, _ = key.(string)
		}
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			break
		}
		child.raw, child.offset = string(raw), n.offset+int(decoder.InputOffset())-len(raw)
		children = append(children, child)
	}
	return children
}

// get returns a member, which may be absent.
func (n node) get(key string) node {
	for _, child := range n.children() {
		if names.Fold(child.key) == names.Fold(key) {
			return child
		}
	}
	return node{}
}

// text also takes a number or a boolean, as people write ports and switches.
func (n node) text() (string, error) {
	if n.isObject() || n.isList() || n.isAbsent() {
		return "", n.errorf("%q needs text in double quotes here", n.key)
	}
	text := n.raw
	_ = json.Unmarshal([]byte(n.raw), &text)
	return text, nil
}

func (n node) texts() ([]string, error) {
	if !n.isList() {
		return nil, n.errorf(`%q must be a list, such as ["-y", "name"]`, n.key)
	}
	var texts []string
	for _, child := range n.children() {
		text, err := child.text()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (n node) textsByName() (map[string]string, error) {
	if !n.isObject() {
		return nil, n.errorf(`%q must be an object, such as {"NAME": "value"}`, n.key)
	}
	texts := map[string]string{}
	for _, child := range n.children() {
		text, err := child.text()
		if err != nil {
			return nil, err
		}
		texts[child.key] = text
	}
	return texts, nil
}
