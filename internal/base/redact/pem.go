package redact

import "strings"

const (
	pemBegin     = "-----BEGIN "
	privateLabel = `[A-Z0-9 ]{0,29}PRIVATE KEY[A-Z0-9 ]{0,29}-----`
	// shortestKeyLine is the shortest base64 that is taken for a line of a key.
	shortestKeyLine = 40
	// maxGap is how much may stand between two such lines: a short last line, the headers of an
	// encrypted key, or what a diff, a listing or source code puts around each line.
	maxGap = 160
)

var (
	pemHeader = lazyRegexp(`^` + privateLabel)
	// pemPart matches the next part of a block: the END line, some base64, an escape or any one character.
	pemPart = lazyRegexp(`(?s)^(?:-----END ` + privateLabel + `|-----(?:BEGIN|END) |([[:alnum:]+/=]+)|\\[\\"]|.)`)
	// shortKey matches a body that is nothing but short lines of base64.
	shortKey = lazyRegexp(`^[[:alnum:]+/=\r\n\\]*[[:alnum:]+/=]{12}[[:alnum:]+/=\r\n\\]*$`)
)

// findPrivateKey matches a PEM block, or as much of one as is there. A header alone is not a key.
// The block is not a row of [formats], because where it ends depends on the quotes inside it.
func findPrivateKey(in *input, start, prefixEnd int) match {
	header := in.match(pemHeader(), prefixEnd)
	if header == nil {
		return match{}
	}
	body := header[1]
	lastLine := body
	var found match
	// Once the block runs through several strings, only its END line can close it.
	quoted := false
	for i := body; i-lastLine < maxGap; {
		at := in.match(pemPart(), i)
		if at == nil {
			break
		}
		part := in.text[i:at[1]]
		isBase64 := at[2] >= 0
		hasKeyLine := lastLine > body
		switch {
		case strings.Contains(part, "PRIVATE KEY") && (hasKeyLine || shortKey().MatchString(in.text[body:i])):
			return match{secret: true, from: start, to: at[1]}
		case strings.HasPrefix(part, "-----"), part == "\x00":
			return found
		case part == Marker && !hasKeyLine:
			return found
		case quoted && strings.ContainsAny(part, ":[]{}"):
			return found // Going on would swallow the structure of JSON.
		case part == `"`:
			quoted = true
		case isBase64 && len(part) >= shortestKeyLine && strings.ContainsFunc(part, isUpper):
			lastLine = at[1]
			if !quoted {
				found = match{secret: true, from: start, to: lastLine}
			}
		}
		i = at[1]
	}
	return found
}
