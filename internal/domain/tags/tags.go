// Package tags holds the rules for the names of Keeper notes.
package tags

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxLength = 200
	maxLevels = 16
)

// Parse returns the canonical form of a tag: in lower case, without a leading # or surrounding space.
func Parse(text string) (string, error) {
	// Only ASCII is folded, or the Kelvin sign would become a k.
	tag := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, strings.TrimPrefix(strings.TrimSpace(text), "#"))
	switch {
	case tag == "":
		return "", errors.New("the tag is missing")
	case tooLong(tag):
		return "", fmt.Errorf("a tag may have at most %d characters and %d levels", maxLength, maxLevels)
	case slices.Contains(strings.Split(tag, "/"), "") || strings.ContainsFunc(tag, func(r rune) bool { return !allowed(r) }):
		hint := ""
		if near := Suggest(tag); near != "" {
			hint = "; did you mean " + near + "?"
		}
		return "", fmt.Errorf("%q is not a valid tag: use a-z, digits, '-' and '_', with '/' between levels%s", tag, hint)
	}
	return tag, nil
}

func tooLong(tag string) bool {
	return utf8.RuneCountInString(tag) > maxLength || strings.Count(tag, "/") >= maxLevels
}

func allowed(r rune) bool {
	return ('a' <= r && r <= 'z') || ('0' <= r && r <= '9') || r == '-' || r == '_' || r == '/'
}

// Suggest returns the valid tag that is most like text, or "" if there is none.
func Suggest(text string) string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))
	var levels []string
	for level := range strings.SplitSeq(plain, "/") {
		if words := strings.FieldsFunc(level, func(r rune) bool { return !allowed(r) }); len(words) > 0 {
			levels = append(levels, strings.Join(words, "-"))
		}
	}
	if tag := strings.Join(levels, "/"); !tooLong(tag) {
		return tag
	}
	return ""
}
