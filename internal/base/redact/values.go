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
	whole := func(_ *input, start, end int) match { return match{secret: true, from: start, to: end} }
	return newScanner([]*rule{
		{prefixes: forms, find: whole},
		{prefixes: strings.Fields(`\b \f \n \r \t \u \/`), find: insideEscape(forms)},
	})
}

// insideEscape finds a value that begins inside an escape. The match takes the start of the escape
// along, so that no escape is cut in two.
func insideEscape(forms []string) func(*input, int, int) match {
	return func(in *input, start, end int) match {
		before := lookBehind(in.text, start)
		backslashes := len(before) - len(strings.TrimRight(before, `\`))
		if backslashes%2 == 1 {
			return match{}
		}
		if in.text[start+1] == 'u' {
			end += len("0000")
		}
		for i := start + 1; i < end && i <= len(in.text); i++ {
			for _, form := range forms {
				if in.hasPrefix(i, form) {
					return match{secret: true, from: start, to: i + len(form)}
				}
			}
			if i > start+1 && i < len(in.text) && !isAlnum(rune(in.text[i])) {
				break
			}
		}
		return match{}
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
