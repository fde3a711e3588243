package redact

import (
	"math"
	"strings"
	"sync"
)

const (
	unlimited = math.MaxInt
	// sample is how much of a candidate decides whether it is a key. The bound keeps scanning linear.
	sample = 64
)

var formatScanner = sync.OnceValue(func() *scanner {
	rules := []rule{{"-----BEGIN ", privateKey}, {"://", urlPassword}, {`:\/\/`, urlPassword}}
	add := func(prefixes string, match func(*cursor) (int, bool)) {
		for prefix := range strings.FieldsSeq(prefixes) {
			rules = append(rules, rule{prefix, func(c *cursor) (int, bool) {
				if !c.startsWord() {
					return 0, false
				}
				return match(c)
			}})
		}
	}
	add("sk-ant- sk-proj- sk-svcacct- sk-admin-", token(base64URL, 20, nil))
	add("sk- github_pat_ GOCSPX- xapp-", token(base64URL, 20, looksRandom))
	add("xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs-", token(base64URL, 16, func(s string) bool { return has(s, digit) }))
	add("xai- gsk_ ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_", token(alnum, 30, nil))
	add("sk_live_ sk_test_ rk_live_ rk_test_", token(alnum, 16, nil))
	add("whsec_", token(base64Std, 24, nil))
	add("glpat- gldt- glrt- glptt- glcbt- gloas- ya29.", dottedToken)
	add("AIza", exactToken(base64URL, 35))
	add("AKIA ASIA", exactToken(upperAlnum, 16))
	add("eyJ", jwt)
	add("hooks.slack.com/services/", slackHook)
	add("Authorization authorization AUTHORIZATION", authorization)
	add("Bearer bearer BEARER", bearer)
	add(keyVariables, assignment)
	add(strings.ToLower(keyVariables), assignment)
	add("X-Api-Key X-API-Key", assignment)
	return newScanner(rules)
})

// looksRandom tells a key from words joined by dashes.
func looksRandom(s string) bool {
	word := longestRun(s, alnum)
	return word >= 20 || word >= 4 && has(s, digit) && (word >= 12 || has(s, upper) && has(s, lower))
}

func token(in class, shortest int, plausible func(string) bool) func(*cursor) (int, bool) {
	return func(c *cursor) (int, bool) {
		if body := c.run(in, sample); len(body) < shortest || plausible != nil && !plausible(body) {
			return 0, false
		}
		c.run(in, unlimited)
		return c.start, true
	}
}

// exactToken is for prefixes so short that they turn up in base64.
func exactToken(in class, length int) func(*cursor) (int, bool) {
	return func(c *cursor) (int, bool) {
		return c.start, len(c.run(in, length)) == length && !alnum(c.peek())
	}
}

func dottedToken(c *cursor) (int, bool) {
	if len(c.run(base64URL, sample)) < 20 {
		return 0, false
	}
	c.dotted(base64URL, unlimited)
	return c.start, true
}

// dotted is like run, but also passes dots. One at the end belongs to the sentence.
func (c *cursor) dotted(in class, limit int) string {
	all := c.run(func(b byte) bool { return in(b) || b == '.' }, limit)
	kept := strings.TrimRight(all, ".")
	c.at -= len(all) - len(kept)
	return kept
}

func jwt(c *cursor) (int, bool) {
	if len(c.run(alnum, unlimited)) < 8 || !c.take(".ey") || len(c.run(base64URL, unlimited)) < 6 || !c.take(".") {
		return 0, false
	}
	c.run(base64URL, unlimited)
	return c.start, true
}

func slackHook(c *cursor) (int, bool) {
	from := c.at
	ok := c.run(upperAlnum, sample) != "" && c.take("/") && c.run(upperAlnum, sample) != "" && c.take("/")
	return from, ok && len(c.run(alnum, unlimited)) >= 20
}
