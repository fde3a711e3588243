// Package policies names the rules for who speaks next in a thread. The rules themselves are in
// package threads. The names are here so that settings can be checked without importing that.
package policies

import (
	"fmt"
	"slices"

	"github.com/rota-agents/rota/internal/domain/names"
)

// Names lists every policy, in the order in which help and menus offer them.
func Names() []string {
	return []string{
		"round-robin",
		"mention",
		"lead",
		"panel",
		"open",
	}
}

// Check returns an error that suggests a policy, unless name is one.
func Check(name string) error {
	known := slices.Sorted(slices.Values(Names()))
	if slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("%.40q is not a policy; %s", name, names.Hint(name, known))
}
