package lineedit

import (
	"slices"
	"strings"
	"unicode"
)

// command acts on the keys that move and edit. It ignores those that it does not know.
func (s *session) command(k key) {
	switch k {
	case ctrlA:
		s.cursor = s.lineStart(s.cursor)
	case ctrlE:
		s.cursor = s.lineEnd(s.cursor)
	case ctrlB:
		s.cursor = s.previous(s.cursor)
	case ctrlF:
		s.cursor = s.next(s.cursor)
	case altB:
		s.cursor = s.wordStart(inWord)
	case altF:
		s.cursor = s.wordEnd()
	case ctrlP:
		s.up()
	case ctrlN:
		s.down()
	case backspace:
		s.replace(s.previous(s.cursor), s.cursor, "")
	case ctrlD, forwardDelete:
		s.replace(s.cursor, s.next(s.cursor), "")
	case ctrlT:
		s.transpose()
	case ctrlY:
		s.put(s.killed, true)
	case altEnter:
		s.put("\n", false)
	case ctrlL:
		s.clear()
	case tab:
		s.complete()
	}
}

// kill acts on the keys that remove text for Ctrl-Y, and reports whether k is one.
func (s *session) kill(k key) bool {
	from := s.cursor
	to := s.cursor
	switch k {
	case ctrlK:
		to = max(s.lineEnd(s.cursor), s.next(s.cursor))
	case altD:
		to = s.wordEnd()
	case ctrlU:
		from = min(s.lineStart(s.cursor), s.previous(s.cursor))
	case ctrlW:
		from = s.wordStart(not(unicode.IsSpace))
	case altBackspace:
		from = s.wordStart(inWord)
	default:
		return false
	}
	backwards := from < s.cursor
	switch text := s.replace(from, to, ""); {
	case text == "":
	case !s.killing:
		s.killed = text
	case backwards:
		s.killed = text + s.killed
	default:
		s.killed += text
	}
	return true
}

// up moves within an input of several lines, but from the very end of a recalled one goes on
// through the history, so that a long entry does not stand in the way.
func (s *session) up() {
	browsing := s.draft < len(s.drafts)-1 && s.cursor == len(s.text)
	if start := s.lineStart(s.cursor); start > 0 && !browsing {
		s.cursor = s.sameColumn(s.lineStart(start - 1))
	} else {
		s.recall(s.draft - 1)
	}
}

func (s *session) down() {
	if end := s.lineEnd(s.cursor); end < len(s.text) {
		s.cursor = s.sameColumn(end + 1)
	} else {
		s.recall(s.draft + 1)
	}
}

func (s *session) recall(draft int) {
	if draft >= 0 && draft < len(s.drafts) {
		s.drafts[s.draft] = s.replace(0, len(s.text), s.drafts[draft])
		s.draft = draft
		s.verbatim = true
	}
}

// complete extends the first word as far as the choices agree, or else lists them. After the first
// word, a tab is text.
func (s *session) complete() {
	typed := string(s.text[:s.cursor])
	if strings.ContainsFunc(typed, unicode.IsSpace) {
		s.put("\t", false)
		return
	}
	choices := slices.DeleteFunc(slices.Clone(s.opts.Complete), func(word string) bool { return !strings.HasPrefix(word, typed) })
	if len(choices) == 0 {
		return
	}
	shared := sharedPrefix([]byte(slices.Min(choices)), []byte(slices.Max(choices)))
	if shared > len(typed) {
		s.put(choices[0][len(typed):shared], false)
	} else if len(choices) > 1 {
		s.finish(&s.buffer)
		s.note(strings.Join(choices, " "))
	}
}

// sharedPrefix returns the length of the whole characters that a and b both start with.
func sharedPrefix(a, b []byte) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return runeStart(a, n)
}
