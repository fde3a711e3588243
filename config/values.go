package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rota-agents/rota/internal/base/urls"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/domain/policies"
	"github.com/rota-agents/rota/internal/workspace/checks"
)

// Each as* function parses one type of value. Where a value may be a secret, errors do not quote it.

const maxRole = 16 << 10

// asText returns a scalar exactly as written, so that "1.10" is not read as 1.1, nor "no" as false.
func asText(n *node) (string, error) {
	first, _ := utf8.DecodeRuneInString(n.text)
	switch {
	case n.kind == mapping:
		return "", n.expected(`a single value (in quotes if it contains ": " or braces)`)
	case n.kind == list:
		return "", n.expected("a single value (in quotes if it starts with a bracket)")
	case n.kind == null && n.text != "":
		return "", n.errorf("YAML reads %s as no value: put it in quotes, or remove it", n.text)
	case !n.quoted && strings.ContainsRune(smartQuotes, first):
		return "", n.errorf(smartQuoteRefusal)
	case strings.Contains(n.text, "\x00"):
		return "", n.unprintableError("\x00")
	}
	return n.text, nil
}

func asLine(n *node) (string, error) {
	text, err := asText(n)
	text = strings.TrimSpace(text)
	if strings.Contains(text, "\n") {
		return "", n.errorf("the value has several lines: write it on one")
	}
	if i := strings.IndexFunc(text, unprintable); i >= 0 {
		return "", n.unprintableError(text[i:])
	}
	return text, err
}

func asWord(n *node) (string, error) {
	text, err := asLine(n)
	if strings.Contains(text, " ") {
		return "", n.errorf("%.80q has a space: write one word", text)
	}
	return strings.ToLower(text), err
}

func oneOf(choices ...string) func(*node) (string, error) {
	return func(n *node) (string, error) {
		text, err := asLine(n)
		if err != nil {
			return "", err
		}
		if choice, ok := matchChoice(text, choices); ok {
			return choice, nil
		}
		return "", n.errorf("unknown value %.80q: %s", text, names.Hint(text, choices))
	}
}

func matchChoice(typed string, choices []string) (string, bool) {
	i := slices.IndexFunc(choices, func(choice string) bool { return names.Fold(choice) == names.Fold(typed) })
	if i < 0 {
		return "", false
	}
	return choices[i], true
}

func asApproval(n *node) (approval.Mode, error) {
	text, err := asLine(n)
	if err != nil {
		return "", err
	}
	mode, err := approval.Parse(text)
	if err != nil {
		return "", n.errorf("%w", err)
	}
	return mode, nil
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|[ _]+`)

func asPolicy(n *node) (string, error) {
	text, err := asLine(n)
	if err != nil || text == "" {
		return "", err
	}
	name := strings.ToLower(wordBreak.ReplaceAllString(text, "$1-$2"))
	if err := policies.Check(name); err != nil {
		return "", n.errorf("%w", err)
	}
	return name, nil
}

func asProjectName(n *node) (string, error) {
	// Emoji and some scripts need the invisible joiners.
	visible := *n
	visible.text = strings.NewReplacer("\u200c", "", "\u200d", "").Replace(n.text)
	text, err := asLine(&visible)
	if strings.Contains(text, "/") {
		return "", n.errorf("%.80q has a slash, which separates a project from its agent: use a hyphen", text)
	}
	return strings.TrimSpace(n.text), err
}

func asRole(n *node) (string, error) {
	prose := *n
	prose.quoted = true // A role may start with a quotation, so smart quotes are allowed.
	text, err := asText(&prose)
	text = strings.TrimSpace(text)
	if len(text) > maxRole {
		return "", n.errorf("the role has %d bytes, and the limit is 16 KiB: move the details to a file that the agent can read", len(text))
	}
	return text, err
}

func asBool(n *node) (bool, error) {
	text, err := asLine(n)
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0":
		return false, nil
	}
	return false, n.errorf("%.80q is neither true nor false: write one of those", text)
}

func asCount(n *node) (int, error) {
	text, err := asLine(n)
	if err != nil {
		return 0, err
	}
	count, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
	if err != nil || count < 1 {
		return 0, n.errorf("%.80q is not a count: write a whole number from 1 up, such as 3", text)
	}
	return int(count), nil
}

func asNumber(n *node, least, most float64, want string) (float64, error) {
	text, err := asLine(n)
	if err != nil {
		return 0, err
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && least <= number && number <= most {
		return number, nil
	}
	return 0, n.errorf("%.80q is not %s", text, want)
}

func asRatio(n *node) (float64, error) {
	return asNumber(n, 0.1, 10, "a token ratio: write a number from 0.1 to 10, such as 1.15")
}

func asPrice(n *node) (*float64, error) {
	price, err := asNumber(n, 0, 1e6, "a price: write the dollars per million tokens as a plain number, such as 2.5")
	return &price, err
}

func asDollars(n *node) (float64, error) {
	return asNumber(n, 1e-6, 1e9, "an amount: write the dollars as a plain number above zero, such as 2.50")
}

// asScript parses a command for the shell, which may have several lines.
func asScript(n *node) (string, error) {
	text, err := asText(n)
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), err
}

func asGlobs(n *node) ([]string, error) {
	globs, err := asLines(n)
	if err != nil {
		return nil, err
	}
	for _, glob := range globs {
		if err := checks.ValidateGlob(glob); err != nil {
			return nil, n.errorf("%v", err)
		}
	}
	return globs, nil
}

var bareNumber = regexp.MustCompile(`^[0-9]{1,12}(\.[0-9]+)?$`)

func asDuration(n *node) (time.Duration, error) {
	text, err := asLine(n)
	if err != nil {
		return 0, err
	}
	switch d, err := time.ParseDuration(strings.ToLower(text)); {
	case err == nil && d > 0:
		return d, nil
	case err == nil:
		return 0, n.errorf("%.80q leaves no time: write a duration above zero, such as 30m", text)
	case bareNumber.MatchString(text):
		return 0, n.errorf("%[1]s has no unit: write %[1]ss for seconds or %[1]sm for minutes", text)
	default:
		return 0, n.errorf("%.80q is not a duration: write it like 90s, 30m or 1h30m", text)
	}
}

var variableName = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)?$`)

func asVariableName(n *node) (string, error) {
	text, err := asLine(n)
	if !variableName.MatchString(text) {
		return "", n.errorf("write the name of an environment variable, such as MY_KEY: not the key itself, and without a $")
	}
	return text, err
}

func asHTTPURL(n *node) (string, error) {
	text, err := asLine(n)
	if text != "" && !urls.Is(text, "http", "https") {
		return "", n.errorf("not an HTTP address: write it like https://host/v1 or http://127.0.0.1:11434/v1")
	}
	return text, err
}

// asServerURL lets through the ${VARIABLE} references that .mcp.json allows.
func asServerURL(n *node) (string, error) {
	if strings.Contains(n.text, "${") {
		return asLine(n)
	}
	return asHTTPURL(n)
}

func asBusURL(n *node) (string, error) {
	text, err := asLine(n)
	if text == "" {
		return "", err
	}
	for server := range strings.SplitSeq(text, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if !urls.Is(server, "nats", "tls", "ws", "wss") {
			return "", n.errorf("not a NATS address: write it like nats://host:4222, with commas between several")
		}
	}
	return text, nil
}
