package keeper

import (
	"strings"
	"unicode"
)

// retype makes a [Doc] a [Manual] note if its text is no edit of the one that it replaces.
func (n *Note) retype(replaced Note) {
	if n.Type == Doc && !isEditOf(replaced.Content, n.Content) {
		n.Type = Manual
	}
}

// isEditOf reports whether a third of the shorter text is also in the other. It compares pairs of words,
// because any two texts on one subject share many single words.
func isEditOf(before, after string) bool {
	old := wordPairs(before)
	now := wordPairs(after)
	shared := 0
	for pair := range now {
		if old[pair] {
			shared++
		}
	}
	return shared > 0 && 3*shared >= min(len(old), len(now))
}

func wordPairs(text string) map[[2]string]bool {
	pairs := map[[2]string]bool{}
	previous := ""
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		pairs[[2]string{previous, word}] = true
		previous = word
	}
	return pairs
}
