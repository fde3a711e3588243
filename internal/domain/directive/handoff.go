package directive

import (
	"slices"
	"strings"
	"unicode"
)

var (
	nextLabel      = pattern(`^(?i:next( speaker| agent| up)?)_*\s*:|[.!] +NEXT:`)
	nextInCapitals = pattern(`(^|[.!] +)NEXT_*\s*:`)
)

// Next returns the names, in lower case, to which the last NEXT line of a text hands the floor.
// A name for which known is false is included where it can only be meant as a name.
func Next(text string, known func(name string) bool) []string {
	lines := linesOf(text)
	for i, l := range slices.Backward(lines) {
		value, found := l.valueAfter(nextLabel())
		if !found {
			continue
		}
		inCapitals := nextInCapitals().MatchString(l.prose)
		if value == "" && inCapitals && i+1 < len(lines) {
			value = lines[i+1].text
		}
		names, whole := leadingNames(nameWords(value), known)
		closing := !slices.ContainsFunc(lines[i+1:], func(l line) bool { return !isDirective(l) })
		// In the middle of a text, "Next: a test for this" is a sentence.
		sentence := !inCapitals && !closing && (!whole || slices.ContainsFunc(names, func(name string) bool { return !known(name) }))
		if len(names) > 0 && !sentence {
			return names
		}
	}
	return nil
}

// leadingNames returns the list of names with which words begin. whole is set if nothing else follows.
func leadingNames(words []string, known func(string) bool) (names []string, whole bool) {
	for i, word := range words {
		name, mentioned := strings.CutPrefix(word, "@")
		lastOfList := i == len(words)-1 && (i == 0 || words[i-1] == "and")
		switch {
		case name == "and" && len(names) > 0:
		case known(name):
			names = append(names, name)
		case slices.Contains([]string{"none", "nobody", "nothing", "done", "n/a"}, name):
			return names, false
		case mentioned || lastOfList:
			names = append(names, name)
		default:
			return names, false
		}
	}
	return names, true
}

// Mentions returns the names, in lower case, that follow an @ in the prose of a text.
func Mentions(text string) []string {
	var names []string
	for _, l := range linesOf(text) {
		for _, word := range nameWords(l.prose) {
			if name, mentioned := strings.CutPrefix(word, "@"); mentioned {
				names = append(names, name)
			}
		}
	}
	return names
}

func nameWords(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@/._-", r)
	})
	for i, word := range words {
		words[i] = strings.Trim(word, "._-")
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}
