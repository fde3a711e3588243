package config

import (
	"cmp"
	"strings"
)

// readNamed checks a section whose entries have the table's keys, and returns them by name.
func (t table[T]) readNamed(section *node, want string, canonical func(string) string) (map[string]values, error) {
	entries, err := cmp.Or(section, &node{}).entries(want, canonical)
	if err != nil {
		return nil, err
	}
	named := map[string]values{}
	for _, entry := range entries {
		if entry.name == "" || strings.TrimSpace(entry.name) != entry.name {
			return nil, entry.errorf("the name is empty or has spaces around it: write it as the API does")
		}
		set, err := collect(entry, t.keys(0))
		if err != nil && isTOML(entry.source) && len(entry.children) > 0 && entry.children[0].kind == mapping {
			return nil, entry.errorf(`TOML splits a name at its dots: put it in quotes, as in [models."gpt-6.2-sol"]`)
		}
		if err = cmp.Or(err, t.apply(new(T), set)); err != nil {
			return nil, err
		}
		named[canonical(entry.name)] = set
	}
	return named, nil
}

// mergeNamed merges the entries that have the same name, key by key.
func mergeNamed(lowestFirst ...map[string]values) map[string]values {
	merged := map[string]values{}
	for _, named := range lowestFirst {
		for name, set := range named {
			merged[name] = mergeLayers(merged[name], set)
		}
	}
	return merged
}

func (t table[T]) buildNamed(named map[string]values) (map[string]T, error) {
	built := map[string]T{}
	for name, set := range named {
		var entry T
		if err := t.apply(&entry, set); err != nil {
			return nil, err
		}
		built[name] = entry
	}
	return built, nil
}
