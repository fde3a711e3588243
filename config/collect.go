package config

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/domain/names"
)

// values maps each key that is set to its node, which has the text and its source.
type values map[string]*node

// collect returns the entries of a mapping by the known key that each spells. A dotted key may be
// written nested or flat. A key without a value counts as unset.
func collect(n *node, known []string) (values, error) {
	set := values{}
	return set, set.collect(n, "", known)
}

func (set values) collect(n *node, section string, known []string) error {
	entries, err := n.entries(`keys and values, such as "`+keysUnder(section, known)[0]+`: ..."`, names.Fold)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		typed := join(section, entry.name)
		i := slices.IndexFunc(known, func(key string) bool { return names.Fold(key) == names.Fold(typed) })
		switch {
		case i >= 0 && set[known[i]] != nil:
			err = entry.duplicateOf(set[known[i]])
		case i >= 0 && entry.kind != null:
			set[known[i]] = entry
		case i >= 0:
		case entry.name != "" && len(keysUnder(typed, known)) > 0:
			err = set.collect(entry, typed, known)
		case isBusSecret(typed):
			err = entry.errorf(busSecretAdvice)
		case n.path == "" && strings.HasPrefix(strings.ToLower(entry.name), "x-"):
			// Top-level x- keys are ignored, so that they can hold YAML anchors.
		default:
			err = unknownKey(entry, keysUnder(section, known))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keysUnder lists the keys of a section, without the section's name.
func keysUnder(section string, known []string) []string {
	if section == "" {
		return known
	}
	var keys []string
	for _, key := range known {
		if first, rest, ok := strings.Cut(key, "."); ok && names.Fold(first) == names.Fold(section) {
			keys = append(keys, rest)
		}
	}
	return keys
}

const apiKeyAdvice = "keys do not belong in this file: put the key in an environment variable, and name that with api_key_env"

func unknownKey(entry *node, known []string) error {
	if strings.HasSuffix(names.Fold(entry.name), "apikey") {
		return entry.errorf(apiKeyAdvice)
	}
	var choices []string
	for _, key := range known {
		first, rest, nested := strings.Cut(key, ".")
		if nested && names.Fold(rest) == names.Fold(entry.name) {
			return entry.errorf("unknown key here: move it under %s", first)
		}
		if strings.Contains(entry.name, ".") {
			first = key
		}
		if !slices.Contains(choices, first) {
			choices = append(choices, first)
		}
	}
	if entry.kind == mapping && len(names.Near(entry.name, choices)) == 0 && hasAgentKey(entry) {
		return entry.errorf("unknown key: if this is an agent, indent it one level under agents")
	}
	return entry.errorf("unknown key: %s", names.Hint(entry.name, choices))
}

func hasAgentKey(n *node) bool {
	return slices.ContainsFunc(n.children, func(c *node) bool {
		return slices.Contains([]string{"runner", "role", "model"}, names.Fold(c.name))
	})
}
