package mcpclient

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

const example = `{"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}`

// Parse reads the value of --mcp-config: a file's path, or the JSON itself. The servers may stand
// under "mcpServers" or at the top. Those marked as disabled are left out.
func Parse(fileOrJSON string) ([]Server, error) {
	root, err := readArgument(fileOrJSON)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(serversOf(root))
	var servers []Server
	for _, e := range entries {
		err = errors.Join(err, e.err)
		if !e.disabled {
			servers = append(servers, e.Server)
		}
	}
	if err != nil {
		return nil, err
	}
	return Merge(servers), nil
}

func readArgument(fileOrJSON string) (node, error) {
	if _, err := os.Stat(fileOrJSON); err != nil && strings.Contains(fileOrJSON, "{") {
		return readJSON("--mcp-config", []byte(fileOrJSON))
	}
	root, err := readFile(fileOrJSON)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return root, fmt.Errorf("--mcp-config %q: %w; name a JSON file, or give JSON such as %s", fileOrJSON, unreadable.Err, example)
	}
	return root, err
}

// serversOf takes off the wrapper, which VS Code calls "servers".
func serversOf(root node) node {
	for _, key := range []string{"mcpServers", "servers"} {
		if wrapper := root.get(key); wrapper.raw != "" && !isServer(wrapper) {
			return wrapper
		}
	}
	return root
}

func isServer(n node) bool {
	return strings.HasPrefix(cmp.Or(n.get("command").raw, n.get("url").raw), `"`)
}

// An entry is a server as written, which may be unusable.
type entry struct {
	Server
	disabled bool
	err      error
}

func readEntries(n node) ([]entry, error) {
	if n.isAbsent() {
		return nil, nil
	}
	if !n.isObject() || isServer(n) {
		return nil, n.errorf("list the servers by name, like %s", example)
	}
	var entries []entry
	for _, child := range n.children() {
		if child.key == "$schema" {
			continue
		}
		e := entry{Server: Server{Name: child.key, Source: n.doc.source}}
		if slices.ContainsFunc(entries, func(other entry) bool { return other.Name == e.Name }) {
			e.err = child.errorf("there are two servers named %q: rename or remove one", e.Name)
		} else if err := e.read(child); !e.disabled {
			e.err = err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

var serverKeys = []string{"type", "command", "args", "env", "url", "headers", "disabled"}

func (e *entry) read(n node) error {
	if !n.isObject() {
		return n.errorf("the server %q must be an object, like %s", n.key, example)
	}
	var problem error
	for _, field := range n.children() {
		if !field.isAbsent() {
			problem = cmp.Or(problem, e.set(field))
		}
	}
	if problem != nil {
		return problem
	}
	var err error
	if e.Type, err = e.transport(); err != nil {
		return n.errorf("the server %q: %v", n.key, err)
	}
	return nil
}

func (e *entry) set(field node) (err error) {
	switch names.Fold(field.key) {
	case "type":
		e.Type, err = field.text()
	case "command":
		e.Command, err = field.text()
		e.Command = strings.TrimSpace(e.Command)
	case "url":
		e.URL, err = field.text()
		e.URL = strings.TrimSpace(e.URL)
	case "args":
		e.Args, err = field.texts()
	case "env":
		e.Env, err = field.textsByName()
	case "headers":
		e.Headers, err = field.textsByName()
	case "disabled":
		text, _ := field.text()
		if e.disabled = strings.EqualFold(text, "true"); !e.disabled && !strings.EqualFold(text, "false") {
			err = field.errorf(`"disabled" must be true or false`)
		}
	default:
		// Other clients keep keys of their own here, so only a likely misspelling is an error.
		if near := names.Near(field.key, serverKeys); len(near) > 0 {
			err = field.errorf("unknown key %q: did you mean %q?", field.key, near[0])
		}
	}
	return err
}

// transport returns stdio, http or sse.
func (s Server) transport() (string, error) {
	kind := strings.TrimPrefix(names.Fold(s.Type), "streamable")
	switch {
	case (s.Command == "") == (s.URL == ""):
		return "", errors.New(`give it either a "command" or a "url"`)
	case s.Command != "" && cmp.Or(kind, "stdio") == "stdio":
		return "stdio", nil
	case s.URL != "" && (kind == "" || kind == "http" || kind == "sse"):
		return cmp.Or(kind, "http"), nil
	}
	return "", fmt.Errorf("the type %.40q does not fit: use stdio with a command, and http or sse with a url", s.Type)
}
