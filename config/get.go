package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

const (
	sourceDefault = "default"
	masked        = "***"
)

// A Setting is a key's value as it may be shown.
type Setting struct {
	Key string `json:"key"`
	// Value is empty where the choice is left to a runner or a command. Lists and maps are in YAML's
	// flow syntax. The values of env and headers, and credentials in URLs, are masked.
	Value string `json:"value"`
	// Source is "default", the name of a variable, or file:line.
	Source string `json:"source"`
}

// Settings returns every top-level setting, then each key that is set under agents, teams, providers,
// models and mcp_servers.
func (c *Config) Settings() []Setting {
	all := c.topLevel()
	for _, section := range sections {
		for _, name := range c.namesIn(section) {
			described, own := c.entry(section, name)
			all = append(all, slices.DeleteFunc(described, func(s Setting) bool {
				return own[strings.TrimPrefix(s.Key, section+"."+name+".")] == nil
			})...)
		}
	}
	return all
}

// Get returns one setting, under any spelling that [Set] accepts. A key that a configured agent
// does not set has the value that it inherits.
func (c *Config) Get(key string) (Setting, error) {
	a, err := parseKeyPath(key, false)
	if err != nil {
		return Setting{}, err
	}
	described := c.topLevel()
	set := c.defaults
	if a.section != "" {
		if known := c.namesIn(a.section); a.section != "providers" && !slices.Contains(known, a.name) {
			return Setting{}, invalid("nothing named %.80q is configured under %s: %s", a.name, a.section, names.Hint(a.name, known))
		}
		described, set = c.entry(a.section, a.name)
		if a.section == "agents" {
			set = c.inherit(set)
		}
	}
	if a.item != "" {
		return describeItem(a, set[a.key]), nil
	}
	return described[slices.IndexFunc(described, func(s Setting) bool { return s.Key == a.String() })], nil
}

func (c *Config) topLevel() []Setting {
	a := newAgent("")
	_ = agentSettings.apply(&a, c.defaults) // Load has already checked these values.
	return append(projectSettings.describe("", *c, c.project), agentSettings.describe("", a, c.defaults)...)
}

func (c *Config) namesIn(section string) []string {
	if section == "agents" {
		return c.agentNames()
	}
	named := map[string]map[string]values{"teams": c.teams, "providers": c.providers, "models": c.models, "mcp_servers": c.servers}
	return slices.Sorted(maps.Keys(named[section]))
}

// entry describes every key of an entry, and returns those that the entry itself sets.
func (c *Config) entry(section, name string) (described []Setting, own values) {
	prefix := section + "." + name
	switch section {
	case "teams":
		return teamSettings.describe(prefix, c.Teams[name], c.teams[name]), c.teams[name]
	case "providers":
		return providerSettings.describe(prefix, c.Providers[name], c.providers[name]), c.providers[name]
	case "models":
		return modelSettings.describe(prefix, c.Models[name], c.models[name]), c.models[name]
	case "mcp_servers":
		return serverSettings.describe(prefix, c.MCPServers[name], c.servers[name]), c.servers[name]
	}
	a, _ := c.Configured(name)
	own = c.declared[name]
	set := c.inherit(own)
	for key, builtIn := range map[string]bool{
		"role": presets[name].role != "", "approval": presets[name].approval != "",
		"timeout": a.Runner == RunnerExternal, "fallback": a.Fallback == "",
	} {
		if builtIn && own[key] == nil {
			delete(set, key)
		}
	}
	return agentSettings.describe(prefix, a, set), own
}

func (t table[T]) describe(prefix string, from T, set values) []Setting {
	var all []Setting
	for _, s := range t {
		described := Setting{Key: join(prefix, s.key), Value: show(s.get(&from)), Source: sourceDefault}
		if s.key == "bus.url" {
			described.Value = busCredentials.ReplaceAllString(described.Value, "${1}"+masked+"@")
		}
		if n := set[s.key]; n != nil {
			described.Source = n.origin()
		}
		all = append(all, described)
	}
	return all
}

func describeItem(a keyPath, in *node) Setting {
	if in != nil {
		canonical := a.canonical(len(a.parts()) - 1)
		entries, _ := in.entries("", canonical) // Load has already checked these values.
		if item := find(entries, a.item, canonical); item != nil {
			return Setting{Key: a.String(), Value: masked, Source: item.origin()}
		}
	}
	return Setting{Key: a.String(), Source: sourceDefault}
}
