package mcpclient

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

const longestName = 64

var (
	legalName   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	illegalPart = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)
)

// toolNames gives each offer its own name if that is legal and free, and otherwise server__tool.
func toolNames(offers []offer, taken []string) []string {
	used := map[string]bool{}
	for _, name := range taken {
		used[name] = true
	}
	names := make([]string, len(offers))
	for i, o := range offers {
		if legalName.MatchString(o.Name) && !used[o.Name] {
			names[i] = o.Name
			used[o.Name] = true
		}
	}
	for i, o := range offers {
		if names[i] == "" {
			names[i] = claim(o.client.server.Name+"__"+o.Name, used)
		}
	}
	return names
}

// claim takes wanted if it is legal and unused. Otherwise it ends the name with a hash of wanted,
// rather than a count, so that it does not change when its neighbours do.
func claim(wanted string, used map[string]bool) string {
	name := wanted
	for attempt := 0; !legalName.MatchString(name) || used[name]; attempt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", attempt, wanted))
		suffix := fmt.Sprintf("_%x", sum[:3])
		stem := illegalPart.ReplaceAllString(wanted, "_")
		name = stem[:min(len(stem), longestName-len(suffix))] + suffix
	}
	used[name] = true
	return name
}
