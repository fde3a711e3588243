package facts

import "strings"

// AnyMethod is the method of a route that takes them all.
const AnyMethod = "ALL"

// IsMethod reports whether an upper-case word is an HTTP method.
func IsMethod(word string) bool {
	switch word {
	case "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "CONNECT":
		return true
	}
	return false
}

// A Syntax is a way to write parameters in a path.
type Syntax uint8

const (
	// Colons is :id, with an optional (pattern), {pattern} or ?, and *rest.
	Colons Syntax = iota
	// Braces is {id}, {id:pattern} and {rest...}.
	Braces
	// Angles is <id> and <converter:id>.
	Angles
	// Brackets is [id], [...rest] and [[...rest]].
	Brackets
)

// NewRoute returns a route whose path starts with a slash and has its parameters written :id.
func NewRoute(method, path string, syntax Syntax) Route {
	route := Route{Method: method, Params: []string{}}
	out := []byte{'/'}
	for i := 0; i < len(path); {
		name, length := syntax.parameter(path[i:])
		if name != "" {
			out = append(append(out, ':'), name...)
			route.Params = append(route.Params, name)
		}
		if length == 0 && (path[i] != '/' || out[len(out)-1] != '/') {
			out = append(out, path[i])
		}
		i += max(length, 1)
	}
	route.Path = string(out)
	return route
}

// parameter returns the name and length of the parameter that starts the text, if one does.
func (s Syntax) parameter(text string) (name string, length int) {
	switch c := text[0]; {
	case s == Colons && (c == ':' || c == '*'):
		return colonParameter(text)
	case s == Braces && c == '{':
		length = enclosed(text, '{', '}')
		if length > 0 {
			name, _, _ = strings.Cut(text[1:length-1], ":")
			name = strings.Trim(name, " .$")
		}
	case s == Angles && c == '<':
		length = enclosed(text, '<', '>')
		if length > 0 {
			name = text[strings.LastIndexAny(text[:length], ":<")+1 : length-1]
		}
	case s == Brackets && c == '[':
		length = enclosed(text, '[', ']')
		name = strings.Trim(text[:length], "[].")
	}
	return name, length
}

func colonParameter(text string) (name string, length int) {
	rest := strings.TrimLeftFunc(text[1:], func(r rune) bool {
		return r == '_' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z')
	})
	length = len(text) - len(rest)
	name = text[1:length]
	if name == "" {
		return "", 0
	}
	if !strings.HasPrefix(rest, "{/") && !strings.HasPrefix(rest, "{.:") { // Those open an optional part.
		length += max(enclosed(rest, '(', ')'), enclosed(rest, '{', '}'))
	}
	if length < len(text) && strings.IndexByte("?*+", text[length]) >= 0 {
		length++
	}
	return name, length
}

// enclosed returns the length of the balanced group that starts the text, or 0.
func enclosed(text string, opener, closer byte) int {
	const longest = 300
	depth := 0
	for i := range min(len(text), longest) {
		switch text[i] {
		case opener:
			depth++
		case closer:
			depth--
		}
		if depth <= 0 && i == 0 {
			return 0
		}
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}
