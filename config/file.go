package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/domain/names"
)

const fileName = "config.yaml"

// A file is one parsed settings file. All its values are checked, even those that are overridden.
type file struct {
	top     values
	agents  []declaration
	servers map[string]MCPServer
	// These hold the keys that are set under each name.
	serverKeys, teams, providers, models map[string]values
}

// A declaration is an agent's entry in one file.
type declaration struct {
	name string
	at   *node
	own  values
}

// filesIn lists the configuration files in dir, under each name that rota accepts.
func filesIn(dir string) ([]string, error) {
	var found []string
	for _, name := range []string{fileName, "config.yml", "config.toml"} {
		path := filepath.Join(dir, name)
		switch _, err := os.Lstat(path); {
		case err == nil:
			found = append(found, path)
		case !paths.IsAbsent(err):
			return nil, invalid("cannot look for a configuration in %s: %w: make the folder readable", dir, errors.Unwrap(err))
		}
	}
	return found, nil
}

// readOne reads the only file among paths. With none, the result is an empty file.
func readOne(paths []string) (*file, error) {
	switch len(paths) {
	case 0:
		return &file{}, nil
	case 1:
		return readFile(paths[0])
	default:
		return nil, invalid("%s exist side by side: keep one of them", strings.Join(paths, " and "))
	}
}

func readFile(path string) (*file, error) {
	data, err := readData(path)
	if err != nil {
		return nil, err
	}
	return parseFile(path, data)
}

// readArgument reads the configuration that the user has named, which may be a pipe.
func readArgument(path string) (*file, error) {
	data, err := bounded.ReadArgument(path, maxFileSize)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return parseFile(path, data)
}

func parseFile(path string, data []byte) (*file, error) {
	root, err := parseData(path, data)
	if err != nil {
		return nil, err
	}
	return checkFile(root)
}

func checkFile(root *node) (f *file, err error) {
	f = &file{}
	if f.top, err = collect(root, append(topLevelKeys(0), sections...)); err != nil {
		return nil, err
	}
	if err := cmp.Or(projectSettings.apply(&Config{}, f.top), agentSettings.apply(&Agent{}, f.top)); err != nil {
		return nil, err
	}
	if f.agents, err = readAgents(cmp.Or(f.top["agents"], &node{})); err != nil {
		return nil, err
	}
	if f.teams, err = teamSettings.readNamed(f.top["teams"], `teams by name, such as "review: {agents: [coder, reviewer]}"`, strings.ToLower); err != nil {
		return nil, err
	}
	if f.providers, err = providerSettings.readNamed(f.top["providers"], `providers by name, such as "openai: {model: gpt-6.2-sol}"`, strings.ToLower); err != nil {
		return nil, err
	}
	if f.models, err = modelSettings.readNamed(f.top["models"], `models by name, such as "gpt-6.2-sol: {input: 2}"`, exact); err != nil {
		return nil, err
	}
	return f, f.readServers(cmp.Or(f.top["mcp_servers"], &node{}))
}

func readAgents(n *node) ([]declaration, error) {
	entries, err := n.entries(`agents by name, such as "coder: {runner: claude}"`, strings.ToLower)
	if err != nil {
		return nil, err
	}
	var agents []declaration
	for _, entry := range entries {
		name, err := agentName(entry.name)
		if err != nil {
			return nil, entry.errorf("%w", err)
		}
		if key, ok := matchChoice(name, agentSettings.keys(0)); ok && entry.kind != mapping && entry.kind != null {
			return nil, entry.errorf("%s stands where an agent's name belongs: indent it under an agent", key)
		}
		own, err := collect(entry, agentSettings.keys(0))
		if err != nil {
			return nil, err
		}
		if err := agentSettings.apply(&Agent{}, own); err != nil {
			return nil, err
		}
		agents = append(agents, declaration{name: name, at: entry, own: own})
	}
	return agents, nil
}

func agentName(typed string) (string, error) {
	name, err := names.Agent(typed)
	if name == names.User || name == names.Script {
		return "", errors.New(name + " is reserved for posts that come from no agent: choose another name")
	}
	return name, err
}

func (f *file) readServers(n *node) error {
	entries, err := n.entries(`servers by name, such as "files: {command: mcp-files}"`, exact)
	if err != nil {
		return err
	}
	f.servers = map[string]MCPServer{}
	f.serverKeys = map[string]values{}
	for _, entry := range entries {
		if f.serverKeys[entry.name], err = collect(entry, serverSettings.keys(0)); err != nil {
			return err
		}
		if f.servers[entry.name], err = readServer(entry, f.serverKeys[entry.name]); err != nil {
			return err
		}
	}
	return nil
}

func readServer(n *node, set values) (MCPServer, error) {
	var s MCPServer
	if err := serverSettings.apply(&s, set); err != nil {
		return s, err
	}
	switch {
	case (s.Command == "") == (s.URL == ""):
		return s, n.errorf("give the server either a command or a url")
	case s.Command != "" && cmp.Or(s.Type, "stdio") == "stdio":
		s.Type = "stdio"
	case s.URL != "" && s.Type != "stdio":
		s.Type = cmp.Or(s.Type, "http")
	default:
		return s, set["type"].errorf("use stdio with a command, and http or sse with a url")
	}
	return s, nil
}
