package redact

import (
	"io"
	"regexp"
	"strings"
)

const (
	// maxLookBehind is as far as any rule looks back.
	maxLookBehind = 16
	// retriedTail is how much of the end of a rejected candidate its rule searches again. A
	// variable's name may start there. Searching all of the candidate would take quadratic time.
	retriedTail = 32
)

// A rule is tried wherever one of its prefixes, of two bytes or more, occurs.
type rule struct {
	prefixes []string
	find     func(in *input, start, prefixEnd int) match
}

// A match is the place of a secret, or the end of a candidate that was rejected, or zero.
type match struct {
	secret   bool
	from, to int
}

// A scanner finds the places where its rules apply. Of the rules that match at one place, the first wins.
type scanner struct {
	byFirstByte [256][]prefixRule
	// firstTwoBytes rules out most places at the cost of one look-up.
	firstTwoBytes [256][256]bool
}

type prefixRule struct {
	prefix string
	rule   *rule
}

func newScanner(rules []*rule) *scanner {
	var s scanner
	for _, r := range rules {
		for _, prefix := range r.prefixes {
			s.byFirstByte[prefix[0]] = append(s.byFirstByte[prefix[0]], prefixRule{prefix: prefix, rule: r})
			s.firstTwoBytes[prefix[0]][prefix[1]] = true
		}
	}
	return &s
}

// scan redacts in.text[start:done]. Unless the text is final, it stops where a rule needs to see more.
func (s *scanner) scan(in *input, start int) (redacted string, done int) {
	var out strings.Builder
	text := in.text
	copied := start
	i := start
	for i < len(text) {
		if i+1 < len(text) && !s.firstTwoBytes[text[i]][text[i+1]] {
			i++
			continue
		}
		m := s.matchAt(in, i)
		if in.needsMore {
			break
		}
		if !m.secret {
			i++
			continue
		}
		// What leads up to a secret can hold another, as the user name in a URL does.
		lead, _ := s.scan(&input{text: text[:m.from], final: true}, i)
		out.WriteString(text[copied:i])
		out.WriteString(lead)
		out.WriteString(Marker)
		copied = m.to
		i = m.to
	}
	if out.Len() == 0 {
		return text[start:i], i
	}
	out.WriteString(text[copied:i])
	return out.String(), i
}

func (s *scanner) matchAt(in *input, i int) match {
	for _, p := range s.byFirstByte[in.text[i]] {
		if !in.hasPrefix(i, p.prefix) || i < in.resumeAt[p.rule] {
			continue
		}
		m := p.rule.find(in, i, i+len(p.prefix))
		if m.secret || in.needsMore {
			return m
		}
		if m.to-retriedTail > i {
			if in.resumeAt == nil {
				in.resumeAt = map[*rule]int{}
			}
			in.resumeAt[p.rule] = m.to - retriedTail
		}
	}
	return match{}
}

// An input is a text that may be incomplete. Rules look ahead only through its methods, so it
// knows when more text could change their answer.
type input struct {
	text      string
	final     bool
	needsMore bool
	// resumeAt is where each rule that has rejected a long candidate applies again.
	resumeAt map[*rule]int
	// next is where ReadRune reads.
	next int
}

func (in *input) hasPrefix(i int, prefix string) bool {
	rest := in.text[i:]
	if !in.final && len(rest) < len(prefix) && strings.HasPrefix(prefix, rest) {
		in.needsMore = true
	}
	return strings.HasPrefix(rest, prefix)
}

// match runs an anchored pattern at i. It returns offsets in the text, as [regexp.Regexp.FindSubmatchIndex] does.
func (in *input) match(pattern *regexp.Regexp, i int) []int {
	in.next = i
	offsets := pattern.FindReaderSubmatchIndex(in)
	for n, offset := range offsets {
		if offset >= 0 {
			offsets[n] = i + offset
		}
	}
	return offsets
}

// ReadRune feeds a pattern. It reads bytes, since a stream may be cut inside a character, and
// gives a [Marker] as one character, so that a pattern can refuse to run through one.
func (in *input) ReadRune() (r rune, size int, err error) {
	if in.next == len(in.text) {
		in.needsMore = !in.final
		return 0, 0, io.EOF
	}
	r = rune(in.text[in.next])
	size = 1
	if r == '[' && in.hasPrefix(in.next, Marker) {
		r = '█'
		size = len(Marker)
	}
	in.next += size
	return r, size, nil
}

func lookBehind(text string, i int) string { return text[max(0, i-maxLookBehind):i] }
