package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

// A keyPath is a parsed dotted key. In agents.coder.env.HOME, the section is agents, the name is
// coder, the key is env and the item is HOME.
type keyPath struct {
	section, name string // empty at the top level
	key           string // empty for a whole entry
	item          string // a name in env or headers
}

// parts returns the keys that lead to the value, when each is nested in the one before.
func (a keyPath) parts() []string {
	parts := slices.Concat([]string{a.section, a.name}, strings.Split(a.key, "."), []string{a.item})
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func (a keyPath) String() string { return strings.Join(a.parts(), ".") }

// canonical returns the function that normalises the part with that index, as loading does.
func (a keyPath) canonical(part int) func(string) string {
	isName := a.section != "" && part == 1
	isItem := a.item != "" && part == len(a.parts())-1
	switch {
	case isName && (a.section == "agents" || a.section == "teams" || a.section == "providers"), isItem && a.key == "headers":
		return strings.ToLower
	case isName, isItem:
		return exact
	}
	return names.Fold
}

// zeroValues maps the keys that may stand at the path's level to the zero values of their types.
func (a keyPath) zeroValues() map[string]any {
	switch a.section {
	case "agents":
		return agentSettings.zeroValues()
	case "teams":
		return teamSettings.zeroValues()
	case "providers":
		return providerSettings.zeroValues()
	case "models":
		return modelSettings.zeroValues()
	case "mcp_servers":
		return serverSettings.zeroValues()
	}
	zeroValues := projectSettings.zeroValues()
	maps.Copy(zeroValues, agentSettings.zeroValues())
	return zeroValues
}

func (a keyPath) keys() []string { return slices.Sorted(maps.Keys(a.zeroValues())) }

// withKey fills in the key and the item. It reports whether parts spell a known key, or an item of
// a key that holds a map.
func (a keyPath) withKey(parts []string) (_ keyPath, ok bool) {
	if a.key, ok = matchChoice(strings.Join(parts, "."), a.keys()); ok {
		return a, true
	}
	a.key, _ = matchChoice(parts[0], a.keys())
	a.item = strings.Join(parts[1:], ".")
	_, isMap := a.zeroValues()[a.key].(map[string]string)
	return a, isMap && a.item != ""
}

// parseKeyPath takes any spelling that a file accepts, and PROVIDER.model. With whole, the key may
// also stop at the name of an entry.
func parseKeyPath(typed string, whole bool) (keyPath, error) {
	at := &node{source: "key " + (&node{}).child(typed, 0).path}
	parts := strings.Split(strings.TrimSpace(typed), ".")
	if slices.Contains(parts, "") || strings.ContainsFunc(typed, unprintable) {
		return keyPath{}, at.errorf("not a key: write it like model, threads.rounds or agents.coder.model")
	}
	if a, ok := (keyPath{}).withKey(parts); ok {
		return a, nil
	}
	if section, ok := matchChoice(parts[0], sections); ok {
		return parseSectionPath(at, section, parts[1:], whole)
	}
	known := topLevelKeys(0)
	first := strings.ToLower(parts[0])
	if len(parts) == 2 && names.Fold(parts[1]) == "model" && len(keysUnder(first, known)) == 0 {
		if presets[first].role != "" {
			return keyPath{}, at.errorf("%[1]s is an agent, not a provider: write agents.%[1]s.model", first)
		}
		return keyPath{section: "providers", name: first, key: "model"}, nil
	}
	for _, key := range known {
		if strings.HasSuffix(names.Fold(key), "."+names.Fold(typed)) {
			return keyPath{}, at.errorf("unknown key: did you mean %s?", key)
		}
	}
	if len(parts) > 1 && len(names.Near(first, sections)) > 0 {
		return keyPath{}, at.errorf("unknown key: %s", names.Hint(first, sections))
	}
	return keyPath{}, unknownPathError(at, typed, append(known, sections...))
}

// parseSectionPath looks for the key from the left, because both names and items may hold dots.
func parseSectionPath(at *node, section string, parts []string, whole bool) (keyPath, error) {
	entry := func(name []string) keyPath {
		a := keyPath{section: section}
		a.name = a.canonical(1)(strings.Join(name, "."))
		return a
	}
	for i := 1; i < len(parts); i++ {
		if a, ok := entry(parts[:i]).withKey(parts[i:]); ok {
			return a, nil
		}
	}
	keys := entry(parts).keys()
	switch {
	case whole && len(parts) > 0:
		return entry(parts), nil
	case len(parts) < 2:
		return keyPath{}, at.errorf("write %s.NAME.KEY, where KEY is one of %s", section, strings.Join(keys, ", "))
	default:
		return keyPath{}, unknownPathError(at, parts[len(parts)-1], keys)
	}
}

func unknownPathError(at *node, typed string, known []string) error {
	if strings.HasSuffix(names.Fold(typed), "apikey") {
		return at.errorf(apiKeyAdvice)
	}
	if isBusSecret(typed) {
		return at.errorf(busSecretAdvice)
	}
	return at.errorf("unknown key: %s", names.Hint(typed, known))
}
