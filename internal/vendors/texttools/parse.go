package texttools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

const label = "tool_call"

// A block is a top-level tool_call fence.
type block struct {
	body   string
	closed bool
}

// parse follows CommonMark's rules for fences. A line of a block quote never starts with one.
func parse(reply string) (blocks []block) {
	var open *opening
	var body strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(reply, "\ufeff")) {
		line = strings.TrimRight(line, " \t\r\n")
		switch {
		case open == nil:
			open = opens(line)
			body.Reset()
		case open.closedBy(line):
			if open.isCall {
				blocks = append(blocks, block{body: body.String(), closed: true})
			}
			open = nil
		case open.isCall:
			body.WriteString(line + "\n")
		}
	}
	if open != nil && open.isCall {
		blocks = append(blocks, block{body: body.String()})
	}
	return blocks
}

const maxIndent = 3

type opening struct {
	marks string
	// margin is the width of the list marker before the fence, if there is one.
	margin int
	isCall bool
}

func opens(line string) *opening {
	rest := strings.TrimLeft(line, " ")
	if len(line)-len(rest) > maxIndent {
		return nil
	}
	var o opening
	if marker, item, _ := strings.Cut(rest, " "); isListMarker(marker) {
		rest = strings.TrimLeft(item, " ")
		o.margin = len(line) - len(rest)
	}
	if !isFence(rest) {
		return nil
	}
	info := strings.TrimLeft(rest, rest[:1])
	if rest[0] == '`' && strings.Contains(info, "`") {
		return nil
	}
	o.marks = rest[:len(rest)-len(info)]
	language, _, _ := strings.Cut(strings.TrimSpace(info), " ")
	o.isCall = o.margin == 0 && strings.EqualFold(language, label)
	return &o
}

func (o *opening) closedBy(line string) bool {
	rest := strings.TrimLeft(line, " ")
	return len(line)-len(rest) <= o.margin+maxIndent && strings.HasPrefix(rest, o.marks) && strings.Trim(rest, o.marks[:1]) == ""
}

func isFence(text string) bool {
	return strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~")
}

func isListMarker(word string) bool {
	rest := strings.TrimLeft(word, "0123456789")
	if rest != word {
		return rest == "." || rest == ")"
	}
	return word == "-" || word == "*" || word == "+"
}

// decode says what is wrong with a block in words for the model.
func (b block) decode() (name, arguments string, err error) {
	if !b.closed {
		return "", "", errors.New("it has no closing fence on a line of its own")
	}
	var call struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		// ID only sets a call apart from a quoted one.
		ID json.RawMessage `json:"id"`
	}
	decoder := json.NewDecoder(strings.NewReader(b.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&call); err != nil {
		return "", "", fmt.Errorf("it does not hold the JSON object of a call (%.200s)", err.Error())
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return "", "", errors.New("there is more in it than one JSON object")
	}
	arguments = cmp.Or(string(call.Arguments), "null")
	switch {
	case call.Name == "":
		return "", "", errors.New(`it has no "name"`)
	case arguments == "null":
		arguments = "{}"
	case arguments[0] != '{':
		return "", "", errors.New(`its "arguments" are not a JSON object`)
	}
	return call.Name, arguments, nil
}

// quotes holds the calls that others have shown to the model.
type quotes map[string]bool

// collect is more lenient than parse, since a model may repeat a fence without the quotation
// marks, line numbers or escapes that it was shown with.
func (q quotes) collect(text string) {
	for _, b := range parse(text) {
		q[fingerprint(b.body)] = true
	}
	var body strings.Builder
	var open bool
	end := func() {
		if open {
			q[fingerprint(body.String())] = true
		}
		open = false
		body.Reset()
	}
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		if strings.Contains(lower, label+`\`) {
			if plain := unescape.Replace(line); plain != line {
				q.collect(plain)
			}
		}
		line = withoutMargin(line)
		switch {
		case strings.HasSuffix(strings.TrimSpace(lower), label):
			end()
			open = true
		case isFence(line):
			end()
		case open:
			body.WriteString(line)
		}
	}
	end()
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t")

// withoutMargin drops what quotations, listings and diffs put before a line.
func withoutMargin(line string) string {
	line = strings.TrimLeft(line, " \t>+")
	if rest := strings.TrimLeft(line, "0123456789"); strings.IndexAny(rest, "\t:|→") == 0 {
		return strings.TrimLeft(rest, " \t:|→>")
	}
	return line
}

// fingerprint is the same for calls that differ only in layout, order of keys or invisible characters.
func fingerprint(body string) string {
	var value any
	if json.Unmarshal([]byte(body), &value) == nil {
		if call, ok := value.(map[string]any); ok && call["arguments"] == nil {
			call["arguments"] = struct{}{}
		}
		canonical, _ := json.Marshal(value)
		body = string(canonical)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, body)
}
