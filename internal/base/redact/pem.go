package redact

import "strings"

const (
	keyLine = 40 // the shortest base64 that is taken for a line of a key
	// maxGap is how much may stand between two such lines: a short last line, the headers of an
	// encrypted key, or what a diff, a listing or source code puts around each line.
	maxGap = 160
)

// privateKey matches a PEM block, or as much of one as is there. A header alone is not a key.
func privateKey(c *cursor) (int, bool) {
	if !privateLabel(c) {
		return 0, false
	}
	body := c.at
	end, lastLine := 0, body
	quoted := false // the block runs through several strings, so only its END line can close it
	for c.at-lastLine < maxGap && c.peek() != 0 && !c.sees("-----BEGIN ") {
		at := c.at
		if c.take("-----END ") {
			if privateLabel(c) && (lastLine > body || shortKey(c.text[body:at])) {
				end = c.at
			}
			break
		}
		if line := c.run(base64Std, unlimited); line != "" {
			if len(line) >= keyLine && has(line, upper) {
				lastLine = c.at
				if !quoted {
					end = c.at
				}
			}
			continue
		}
		if lastLine == body && c.sees(Marker) || quoted && oneOf(":[]{}", c.peek()) {
			break
		}
		if !c.take(`\\`, `\"`) {
			quoted = quoted || c.peek() == '"'
			c.at++
		}
	}
	c.at = end
	return c.start, end > 0
}

func privateLabel(c *cursor) bool {
	label := c.run(func(b byte) bool { return upperAlnum(b) || b == ' ' }, 40)
	return strings.Contains(label, "PRIVATE KEY") && c.take("-----")
}

// shortKey reports whether body is nothing but short lines of base64.
func shortKey(body string) bool {
	foreign := func(b byte) bool { return !base64Std(b) && !oneOf("\r\n\\", b) }
	return longestRun(body, base64Std) >= 12 && !has(body, foreign)
}
