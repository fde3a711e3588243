// Package mcpclient offers the tools of Model Context Protocol servers as rota's own.
//
// Servers come from [Discover], [Parse] or the configuration. [Merge] and [Expand] them, then [Connect].
package mcpclient

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/rota-agents/rota/internal/base/expand"
	"github.com/rota-agents/rota/internal/base/proc"
	"github.com/rota-agents/rota/internal/vendors/claudesettings"
)

// A Server has either a Command or a URL.
type Server struct {
	Name string
	// Source says where the server is defined, for messages.
	Source string
	// Type is stdio, http or sse. When empty, it is stdio for a Command and http for a URL.
	Type    string
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	// Guard is set for a server that was taken over from Claude Code.
	Guard *claudesettings.Guard
}

// String names the server, and keeps its credentials out of whatever prints it.
func (s Server) String() string {
	if s.Source == "" {
		return fmt.Sprintf("MCP server %q", s.Name)
	}
	return fmt.Sprintf("MCP server %q (from %s)", s.Name, s.Source)
}

// Merge returns one server for each name, sorted by name. Of two, the later is taken whole.
func Merge(lists ...[]Server) []Server {
	byName := map[string]Server{}
	for _, s := range slices.Concat(lists...) {
		byName[s.Name] = s
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Server) int { return cmp.Compare(a.Name, b.Name) })
}

// Expand returns copies of servers with ${VAR} and ${VAR:-default} filled in from env.
// A variable that is not set and has no default stays as written, with a warning.
func Expand(servers []Server, env []string) (expanded []Server, warnings []string) {
	for _, s := range servers {
		unset := map[string]bool{}
		expanded = append(expanded, s.mapped(func(text string) string {
			text, missing := expand.Text(text, func(name string) (string, bool) { return proc.LookupEnv(env, name) })
			for _, name := range missing {
				unset[name] = true
			}
			return text
		}))
		for _, name := range slices.Sorted(maps.Keys(unset)) {
			warnings = append(warnings, fmt.Sprintf("%s uses ${%[2]s}, which is not set: export it, or write ${%[2]s:-default}", s, name))
		}
	}
	return expanded, warnings
}

func (s Server) mapped(f func(string) string) Server {
	s.Command = f(s.Command)
	s.URL = f(s.URL)
	s.Args = slices.Clone(s.Args)
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = f(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = f(value)
		}
	}
	return s
}

// shortestSecret spares values such as "1", whose removal would garble a message and hide nothing.
const shortestSecret = 4

// scrub makes text from the server or its transport fit to show: without the server's
// credentials, and without characters that a terminal would obey.
func (s Server) scrub(text string) string {
	secrets := slices.Collect(maps.Values(s.Env))
	for _, value := range s.Headers {
		_, token, _ := strings.Cut(value, " ")
		secrets = append(secrets, value, token)
	}
	if u, err := url.Parse(s.URL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, password, u.RawQuery)
		secrets = append(secrets, slices.Concat(slices.Collect(maps.Values(u.Query()))...)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.NewReplacer(pairs...).Replace(text))
}
