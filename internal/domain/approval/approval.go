// Package approval names how much an agent may do without asking.
package approval

import (
	"fmt"
	"slices"

	"github.com/rota-agents/rota/internal/domain/names"
)

// Mode is one of the four approval modes.
type Mode string

// The modes, from the strictest to the widest.
const (
	ReadOnly Mode = "read_only"
	Ask      Mode = "ask"
	AutoEdit Mode = "auto_edit"
	FullAuto Mode = "full_auto"
)

var strictestFirst = []Mode{ReadOnly, Ask, AutoEdit, FullAuto}

// Parse reads a mode as people spell it: "Read-Only", "read only" and "readOnly" are all ReadOnly.
func Parse(text string) (Mode, error) {
	for _, m := range strictestFirst {
		if names.Fold(text) == names.Fold(string(m)) {
			return m, nil
		}
	}
	return "", fmt.Errorf("%q is not an approval mode: use read_only, ask, auto_edit or full_auto", text)
}

// Valid reports whether m is one of the four modes.
func (m Mode) Valid() bool { return slices.Contains(strictestFirst, m) }

// AtMost returns the stricter of m and limit.
func (m Mode) AtMost(limit Mode) Mode {
	if slices.Index(strictestFirst, m) > slices.Index(strictestFirst, limit) {
		return limit
	}
	return m
}
