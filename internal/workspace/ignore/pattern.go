package ignore

import (
	"slices"
	"strings"
)

// A pattern is a glob in git's dialect, which no glob library shares: it works on bytes, has POSIX
// classes, and has no braces.
type pattern struct {
	segments []segment
	// anchored patterns match a whole path, the others only its last name.
	anchored bool
	dirOnly  bool
	negated  bool
}

// A segment matches one name of a path, or any number of names if it is deep.
type segment struct {
	tokens []token
	deep   bool
}

// A token matches one byte of its set, or any number of bytes if it is a star.
type token struct {
	set  byteSet
	star bool
}

type byteSet [4]uint64

func (s *byteSet) add(from, to byte) {
	for b := int(from); b <= int(to); b++ {
		s[b/64] |= 1 << (b % 64)
	}
}

func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

// compile reports false for a malformed pattern, which in git matches nothing.
func compile(text string) (p pattern, ok bool) {
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.dirOnly = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	text = strings.TrimPrefix(text, "/")
	for {
		var tokens []token
		if tokens, text, ok = scanName(text); !ok {
			return p, false
		}
		deep := p.anchored && len(tokens) > 1 && !slices.ContainsFunc(tokens, func(t token) bool { return !t.star })
		if deep && !strings.HasPrefix(text, "/") {
			// Only "**/" can stand for no name at all.
			p.segments = append(p.segments, segment{tokens: tokens})
		}
		p.segments = append(p.segments, segment{tokens: tokens, deep: deep})
		if text == "" {
			return p, true
		}
		_, text, _ = strings.Cut(text, "/")
	}
}

// scanName reads up to the next slash, which may be escaped.
func scanName(text string) (tokens []token, rest string, ok bool) {
	for text != "" && text[0] != '/' && !strings.HasPrefix(text, `\/`) {
		var t token
		ok = true
		switch text[0] {
		case '*':
			t.star = true
			text = text[1:]
		case '?':
			t.set.add(0, 0xff)
			text = text[1:]
		case '[':
			t.set, text, ok = scanClass(text[1:])
		default:
			var b byte
			b, text, ok = scanByte(text)
			t.set.add(b, b)
		}
		if !ok {
			return nil, "", false
		}
		tokens = append(tokens, t)
	}
	return tokens, text, true
}

func scanByte(text string) (b byte, rest string, ok bool) {
	text = strings.TrimPrefix(text, `\`)
	if text == "" {
		return 0, "", false
	}
	return text[0], text[1:], true
}

// scanClass reads what follows an opening bracket.
func scanClass(text string) (set byteSet, rest string, ok bool) {
	inverted := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if inverted {
		text = text[1:]
	}
	for first := true; first || !strings.HasPrefix(text, "]"); first = false {
		if text, ok = scanMember(text, &set); !ok {
			return set, "", false
		}
	}
	if inverted {
		for i := range set {
			set[i] = ^set[i]
		}
	}
	return set, text[1:], true
}

// posixClasses holds the first and last byte of each range.
var posixClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
	"space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
}

// scanMember adds one byte, range or POSIX class to set.
func scanMember(text string, set *byteSet) (rest string, ok bool) {
	if inner, found := strings.CutPrefix(text, "[:"); found {
		inner, rest, found = strings.Cut(inner, "]")
		if name, closed := strings.CutSuffix(inner, ":"); found && closed {
			ranges, known := posixClasses[name]
			for i := 0; i < len(ranges); i += 2 {
				set.add(ranges[i], ranges[i+1])
			}
			return rest, known
		}
	}
	from, rest, ok := scanByte(text)
	set.add(from, from)
	if len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		var to byte
		to, rest, ok = scanByte(rest[1:])
		set.add(from, to)
	}
	return rest, ok
}

func (p *pattern) matches(names []string, isDir bool) bool {
	if p.dirOnly && !isDir {
		return false
	}
	if !p.anchored {
		return p.segments[0].matches(names[len(names)-1])
	}
	return wildcard(len(p.segments), len(names),
		func(i int) bool { return p.segments[i].deep },
		func(i, j int) bool { return p.segments[i].matches(names[j]) })
}

func (s *segment) matches(name string) bool {
	// Most rules name an extension, so the last byte usually settles it.
	if n := len(s.tokens); n > 0 && name != "" && !s.tokens[n-1].star && !s.tokens[n-1].set.has(name[len(name)-1]) {
		return false
	}
	return wildcard(len(s.tokens), len(name),
		func(i int) bool { return s.tokens[i].star },
		func(i, j int) bool { return s.tokens[i].set.has(name[j]) })
}

// wildcard matches parts against items, where a star takes any number of items and another part
// takes one that fits. It only ever goes back to the last star, so no pattern takes exponential time.
func wildcard(parts, items int, isStar func(part int) bool, fits func(part, item int) bool) bool {
	part := 0
	item := 0
	star := -1
	resume := 0
	for item < items {
		switch {
		case part < parts && isStar(part):
			star = part
			resume = item
			part++
		case part < parts && fits(part, item):
			part++
			item++
		case star >= 0:
			resume++
			part = star + 1
			item = resume
		default:
			return false
		}
	}
	for part < parts && isStar(part) {
		part++
	}
	return part == parts
}
