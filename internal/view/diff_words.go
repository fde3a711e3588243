package view

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// longestCompared is the bytes of the longest line whose words are compared.
const longestCompared = 2000

// markWords pairs each run of removed lines with the added ones that follow it, in order.
func markWords(lines []DiffLine) {
	runEnd := func(from int, kind LineKind) int {
		for from < len(lines) && lines[from].Kind == kind {
			from++
		}
		return from
	}
	for start := 0; start < len(lines); {
		middle := runEnd(start, LineRemoved)
		end := runEnd(middle, LineAdded)
		for i := range min(middle-start, end-middle) {
			compareWords(&lines[start+i], &lines[middle+i])
		}
		start = max(end, start+1)
	}
}

// compareWords marks nothing in lines that have little in common, where the marks would be noise.
func compareWords(removed, added *DiffLine) {
	if max(len(removed.Text), len(added.Text)) > longestCompared {
		return
	}
	before, beforeAt := wordsOf(removed.Text)
	after, afterAt := wordsOf(added.Text)
	var gone, come []Span
	var differing int
	for _, edit := range lcs.DiffLines(before, after) {
		gone = withSpan(gone, Span{From: beforeAt[edit.Start], To: beforeAt[edit.End]})
		come = withSpan(come, Span{From: afterAt[edit.ReplStart], To: afterAt[edit.ReplEnd]})
		differing += inkOf(before[edit.Start:edit.End]) + inkOf(after[edit.ReplStart:edit.ReplEnd])
	}
	if 3*differing <= 2*(inkOf(before)+inkOf(after)) {
		removed.Changed = gone
		added.Changed = come
	}
}

// inkOf counts the bytes of words other than white space.
func inkOf(words []string) (ink int) {
	for _, word := range words {
		ink += len(strings.TrimSpace(word))
	}
	return ink
}

// withSpan adds a span, and joins it to the last if at most one character lies between.
func withSpan(spans []Span, span Span) []Span {
	last := len(spans) - 1
	switch {
	case span.From == span.To:
		return spans
	case last >= 0 && span.From-spans[last].To <= 1:
		spans[last].To = span.To
		return spans
	}
	return append(spans, span)
}

// wordsOf splits text into words and single other characters. starts has the code point at which each begins, and then the end.
func wordsOf(text string) (words []string, starts []int) {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	count := 0
	for text != "" {
		first, size := utf8.DecodeRuneInString(text)
		if inWord(first) {
			size = len(text) - len(strings.TrimLeftFunc(text, inWord))
		}
		words = append(words, text[:size])
		starts = append(starts, count)
		count += utf8.RuneCountInString(text[:size])
		text = text[size:]
	}
	return words, append(starts, count)
}

// SpellUnseen returns the first character of a text and its size. If it could not be seen, or would reorder
// its neighbours, it is spelled out, as in ⟨U+202E⟩.
func SpellUnseen(text string) (shown string, size int, isUnseen bool) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == '\t' || (' ' <= r && r <= '~'):
	case r == utf8.RuneError && size == 1:
		return fmt.Sprintf("⟨0x%02X⟩", text[0]), size, true
	case r == '\r':
		return "⟨CR⟩", size, true
	case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return fmt.Sprintf("⟨U+%04X⟩", r), size, true
	}
	return text[:size], size, false
}

// Visible is text with [SpellUnseen] applied to each character.
func Visible(text string) string {
	var visible strings.Builder
	for text != "" {
		shown, size, _ := SpellUnseen(text)
		visible.WriteString(shown)
		text = text[size:]
	}
	return visible.String()
}
