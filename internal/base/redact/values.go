package redact

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

const shortestValue = 8

// valueScanner returns nil if no secret is long enough.
func valueScanner(secrets []string) *scanner {
	var forms []string
	for _, secret := range secrets {
		// Quotes and backslashes at the ends would match the syntax around a JSON string.
		secret = strings.Trim(secret, " \t\r\n\"\\")
		if len(secret) >= shortestValue && !strings.Contains(Marker, secret) {
			forms = append(forms, spellings(secret)...)
		}
	}
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	slices.Reverse(forms) // a value now comes before its own prefixes
	var rules []rule
	for _, form := range forms {
		rules = append(rules, rule{form, func(c *cursor) (int, bool) { return c.start, true }})
	}
	for _, letter := range "bfnrtu/" {
		rules = append(rules, rule{`\` + string(letter), insideEscape(forms)})
	}
	return newScanner(rules)
}

// insideEscape takes along the start of an escape whose end begins a value, so none is cut in two.
func insideEscape(forms []string) func(*cursor) (int, bool) {
	return func(c *cursor) (int, bool) {
		before := c.behind()
		if backslashes := len(before) - len(strings.TrimRight(before, `\`)); backslashes%2 == 1 {
			return 0, false
		}
		last := c.start + 1
		if c.text[last] == 'u' {
			last += len(c.run(alnum, 4))
		}
		for c.at = c.start + 1; c.at <= last; c.at++ {
			if c.take(forms...) {
				return c.start, true
			}
		}
		return 0, false
	}
}

// spellings returns secret as it is, and as the common encoders write it inside a string.
func spellings(secret string) []string {
	plain := jsonEscape(secret, false)
	quoted := strconv.Quote(secret)
	return []string{
		secret,
		plain,
		jsonEscape(secret, true),
		jsonEscape(plain, false),
		strings.ReplaceAll(plain, "/", `\/`),
		asciiEscape(plain),
		quoted[1 : len(quoted)-1],
	}
}

func jsonEscape(s string, html bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(html)
	_ = encoder.Encode(s) // a string always encodes
	return out.String()[1 : out.Len()-len("\"\n")]
}

func asciiEscape(s string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < 0x80 {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
