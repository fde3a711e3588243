package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

// An address is a dotted key taken apart. In agents.coder.env.HOME, all four parts are there.
type address struct {
	section, name string // empty at the top level
	key           string // empty for a whole entry
	item          string // a name in env or headers
}

// parts returns the keys that lead to the value, when each is nested in the one before.
func (a address) parts() []string {
	parts := slices.Concat([]string{a.section, a.name}, strings.Split(a.key, "."), []string{a.item})
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func (a address) String() string { return strings.Join(a.parts(), ".") }

// canonical returns what the loader compares the spellings of a part by.
func (a address) canonical(part int) func(string) string {
	isName, isItem := a.section != "" && part == 1, a.item != "" && part == len(a.parts())-1
	switch {
	case isName && (a.section == "agents" || a.section == "teams" || a.section == "providers"), isItem && a.key == "headers":
		return strings.ToLower
	case isName, isItem:
		return exact
	}
	return names.Fold
}

// zeros maps the keys that may stand at the address's level to the zero values of their types.
func (a address) zeros() map[string]any {
	switch a.section {
	case "agents":
		return agentSettings.zeros()
	case "teams":
		return teamSettings.zeros()
	case "providers":
		return providerSettings.zeros()
	case "models":
		return modelSettings.zeros()
	case "mcp_servers":
		return serverSettings.zeros()
	}
	zeros := projectSettings.zeros()
	maps.Copy(zeros, agentSettings.zeros())
	return zeros
}

func (a address) keys() []string { return slices.Sorted(maps.Keys(a.zeros())) }

// with completes the address if the parts spell a key, or a name in one that is a map.
func (a address) with(parts []string) (_ address, ok bool) {
	if a.key, ok = choose(strings.Join(parts, "."), a.keys()); ok {
		return a, true
	}
	a.key, _ = choose(parts[0], a.keys())
	a.item = strings.Join(parts[1:], ".")
	_, isMap := a.zeros()[a.key].(map[string]string)
	return a, isMap && a.item != ""
}

// parseAddress takes any spelling that a file accepts, and PROVIDER.model. With whole, the key may
// also stop at the name of an entry.
func parseAddress(typed string, whole bool) (address, error) {
	at := &node{source: "key " + (&node{}).child(typed, 0).path}
	parts := strings.Split(strings.TrimSpace(typed), ".")
	if slices.Contains(parts, "") || strings.ContainsFunc(typed, unprintable) {
		return address{}, at.errorf("not a key: write it like model, threads.rounds or agents.coder.model")
	}
	if a, ok := (address{}).with(parts); ok {
		return a, nil
	}
	if section, ok := choose(parts[0], sections); ok {
		return sectionAddress(at, section, parts[1:], whole)
	}
	known, first := topLevelKeys(0), strings.ToLower(parts[0])
	if len(parts) == 2 && names.Fold(parts[1]) == "model" && len(keysUnder(first, known)) == 0 {
		if presets[first].role != "" {
			return address{}, at.errorf("%[1]s is an agent, not a provider: write agents.%[1]s.model", first)
		}
		return address{section: "providers", name: first, key: "model"}, nil
	}
	for _, key := range known {
		if strings.HasSuffix(names.Fold(key), "."+names.Fold(typed)) {
			return address{}, at.errorf("unknown key: did you mean %s?", key)
		}
	}
	if len(parts) > 1 && len(names.Near(first, sections)) > 0 {
		return address{}, at.errorf("unknown key: %s", names.Hint(first, sections))
	}
	return address{}, unknownAddress(at, typed, append(known, sections...))
}

// sectionAddress looks for the key from the left, because both names and items may hold dots.
func sectionAddress(at *node, section string, parts []string, whole bool) (address, error) {
	entry := func(name []string) address {
		a := address{section: section}
		a.name = a.canonical(1)(strings.Join(name, "."))
		return a
	}
	for i := 1; i < len(parts); i++ {
		if a, ok := entry(parts[:i]).with(parts[i:]); ok {
			return a, nil
		}
	}
	switch keys := entry(parts).keys(); {
	case whole && len(parts) > 0:
		return entry(parts), nil
	case len(parts) < 2:
		return address{}, at.errorf("write %s.NAME.KEY, where KEY is one of %s", section, strings.Join(keys, ", "))
	default:
		return address{}, unknownAddress(at, parts[len(parts)-1], keys)
	}
}

func unknownAddress(at *node, typed string, known []string) error {
	if strings.HasSuffix(names.Fold(typed), "apikey") {
		return at.errorf(apiKeyAdvice)
	}
	if isBusSecret(typed) {
		return at.errorf(busSecretAdvice)
	}
	return at.errorf("unknown key: %s", names.Hint(typed, known))
}
