// Package expand fills in the references ${NAME} and ${NAME:-default} in settings.
package expand

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)
})

// Text returns text with its references filled in. One to a variable that is not set, and that has no
// default, stays as written and is listed in unset.
func Text(text string, lookup func(name string) (value string, set bool)) (expanded string, unset []string) {
	expanded = reference().ReplaceAllStringFunc(text, func(written string) string {
		parts := reference().FindStringSubmatch(written)
		value, set := lookup(parts[1])
		if fallback, ok := strings.CutPrefix(parts[2], ":-"); ok {
			return cmp.Or(value, fallback)
		}
		if !set {
			unset = append(unset, parts[1])
			return written
		}
		return value
	})
	return expanded, unset
}

// Variables lists those that text refers to.
func Variables(text string) (names []string) {
	for _, parts := range reference().FindAllStringSubmatch(text, -1) {
		names = append(names, parts[1])
	}
	return names
}
