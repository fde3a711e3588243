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

// A namer gives each tool one name for good. So what a person has allowed under a name never passes to
// another server's tool, when the tools change.
type namer struct {
	used  map[string]bool
	given map[origin]string
}

// An origin is a tool as its server knows it.
type origin struct{ server, tool string }

func (o offer) origin() origin { return origin{server: o.client.server.Name, tool: o.Name} }

func newNamer(taken []string) namer {
	n := namer{used: map[string]bool{}, given: map[origin]string{}}
	for _, name := range taken {
		n.used[name] = true
	}
	return n
}

// name gives each new offer its own name if that is legal and free, and otherwise server__tool.
func (n namer) name(offers []offer) {
	for _, o := range offers {
		if n.given[o.origin()] == "" && legalName.MatchString(o.Name) && !n.used[o.Name] {
			n.given[o.origin()] = o.Name
			n.used[o.Name] = true
		}
	}
	for _, o := range offers {
		if n.given[o.origin()] == "" {
			n.given[o.origin()] = claim(o.client.server.Name+"__"+o.Name, n.used)
		}
	}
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
