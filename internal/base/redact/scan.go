package redact

import "strings"

// A rule is tried wherever its prefix, of two bytes or more, occurs.
type rule struct {
	prefix string
	// match starts after the prefix. It returns where the secret starts, and leaves c at its end.
	match func(c *cursor) (from int, ok bool)
}

// A scanner replaces what its rules match. Of the rules that match at one place, the first wins.
type scanner struct {
	rules  [256][]rule
	starts [1 << 16]bool // by the hash of the first three bytes of a prefix
}

func newScanner(rules []rule) *scanner {
	var s scanner
	for _, r := range rules {
		s.rules[r.prefix[0]] = append(s.rules[r.prefix[0]], r)
		for third := range 256 {
			if len(r.prefix) == 2 || r.prefix[2] == byte(third) {
				s.starts[hash(r.prefix[0], r.prefix[1], byte(third))] = true
			}
		}
	}
	return &s
}

func hash(a, b, c byte) uint16 { return uint16(a)<<10 ^ uint16(b)<<5 ^ uint16(c) }

// skip returns the next place where a prefix may start.
func (s *scanner) skip(text string, i int) int {
	for i+2 < len(text) && !s.starts[hash(text[i], text[i+1], text[i+2])] {
		i++
	}
	return i
}

// scan redacts text[start:done]. Unless the text is final, it stops where a rule needs to see more.
func (s *scanner) scan(text string, start int, final bool) (redacted string, done int) {
	var out strings.Builder
	c := cursor{text: text}
	copied, i := start, start
	for i < len(text) {
		i = s.skip(text, i)
		from, ok := s.match(&c, i)
		if c.starved && !final {
			break
		}
		if !ok {
			i++
			continue
		}
		// What leads up to a secret can hold another, as the user name in a URL does.
		lead, _ := s.scan(text[:from], i, true)
		out.WriteString(text[copied:i])
		out.WriteString(lead)
		out.WriteString(Marker)
		copied, i = c.at, c.at
	}
	if out.Len() == 0 {
		return text[start:i], i
	}
	out.WriteString(text[copied:i])
	return out.String(), i
}

func (s *scanner) match(c *cursor, i int) (from int, ok bool) {
	for _, r := range s.rules[c.text[i]] {
		c.start, c.at = i, i
		if c.take(r.prefix) {
			if from, ok := r.match(c); ok {
				return from, true
			}
		}
	}
	return 0, false
}

// A cursor is a rule's only way to look ahead, so it knows when more text could change the answer.
type cursor struct {
	text      string
	start, at int // where the rule's prefix starts, and how far it has read
	starved   bool
}

// peek returns 0 at the end.
func (c *cursor) peek() byte {
	if c.at == len(c.text) {
		c.starved = true
		return 0
	}
	return c.text[c.at]
}

func (c *cursor) sees(s string) bool {
	rest := c.text[c.at:]
	if len(rest) < len(s) && strings.HasPrefix(s, rest) {
		c.starved = true
	}
	return strings.HasPrefix(rest, s)
}

// take moves past the first of the choices that comes next.
func (c *cursor) take(choices ...string) bool {
	for _, s := range choices {
		if c.sees(s) {
			c.at += len(s)
			return true
		}
	}
	return false
}

// run moves past at most limit bytes of a class, and returns them.
func (c *cursor) run(in class, limit int) string {
	from := c.at
	for c.at-from < limit && in(c.peek()) {
		c.at++
	}
	return c.text[from:c.at]
}

// lookBehind is as far as any rule looks back.
const lookBehind = 16

func (c *cursor) behind() string { return c.text[max(0, c.start-lookBehind):c.start] }

// startsWord also accepts a prefix right after an escape that ends in a letter or digit, such as
// \n, \u003d, %3D or a terminal's colour.
func (c *cursor) startsWord() bool {
	before := c.behind()
	n := len(before)
	switch {
	case n == 0:
		return true
	case before[n-1] == '\\':
		return !oneOf("bfnrtu", c.text[c.start])
	case !alnum(before[n-1]),
		n >= 2 && before[n-2] == '\\',
		n >= 3 && before[n-3] == '%',
		n >= 6 && before[n-6:n-4] == `\u`:
		return true
	}
	colour := strings.TrimRight(before[:n-1], "0123456789;")
	return oneOf("mK", before[n-1]) && (strings.HasSuffix(colour, "\x1b[") || strings.HasSuffix(colour, `1b[`))
}

type class func(byte) bool

func digit(b byte) bool      { return '0' <= b && b <= '9' }
func upper(b byte) bool      { return 'A' <= b && b <= 'Z' }
func lower(b byte) bool      { return 'a' <= b && b <= 'z' }
func alnum(b byte) bool      { return lower(b) || upper(b) || digit(b) }
func upperAlnum(b byte) bool { return upper(b) || digit(b) }
func blank(b byte) bool      { return b == ' ' || b == '\t' }
func base64URL(b byte) bool  { return alnum(b) || b == '-' || b == '_' }
func base64Std(b byte) bool  { return alnum(b) || b == '+' || b == '/' || b == '=' }

func oneOf(set string, b byte) bool { return strings.IndexByte(set, b) >= 0 }

func has(s string, in class) bool { return longestRun(s, in) > 0 }

func longestRun(s string, in class) int {
	longest, n := 0, 0
	for i := range len(s) {
		if n++; !in(s[i]) {
			n = 0
		}
		longest = max(longest, n)
	}
	return longest
}
