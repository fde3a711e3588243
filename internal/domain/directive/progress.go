package directive

import (
	"slices"
	"strings"
)

var (
	// DONE must be in capitals, because a plain "Done." ends many a reply that finishes only one step.
	doneLabel  = pattern(`(^|[.!] +)((?i:status): *)?DONE([^\pL\pN]*$|\s*[:.!,—–-])|^(?i:status: *done[.!]?$)`)
	stuckLabel = pattern(`(^|[.!] +)((?i:status): *)?(I am |I'm )?STUCK\b|^(?i:stuck_*:|status: *stuck\b)`)
	notStuck   = pattern(`(?i)^(no|none|nothing|n/a|false)[.!]?$`)
	bestLabel  = pattern(`^(?i:best)_*:|[.!] +BEST:`)
)

// Done reports whether a text closes with the claim that the task is finished.
func Done(text string) bool {
	if !hasWord(text, "done") {
		return false
	}
	lines := linesOf(text)
	claims := 0
	done := false
	for i, l := range lines {
		if l.prose == AnswerHeading {
			claims = 0
		}
		rest, found := l.valueAfter(doneLabel())
		if !found {
			continue
		}
		claims++
		// In a list, or said of several things, DONE is a report on parts of the task.
		ofParts := l.listed || (claims > 1 && rest != "")
		done = !ofParts && stands(lines, i, rest)
	}
	return done
}

// Stuck returns why a text says that the task cannot be done, or "" if it does not say so.
func Stuck(text string) string {
	if !hasWord(text, "stuck") {
		return ""
	}
	lines := linesOf(text)
	for i, l := range slices.Backward(lines) {
		why, found := l.valueAfter(stuckLabel())
		why = strings.TrimLeft(why, " _:.,!—–-")
		if !found || notStuck().MatchString(why) {
			continue
		}
		if why == "" && i+1 < len(lines) {
			why = lines[i+1].text
		}
		if trimDecoration(why) == "" {
			return "no reason was given"
		}
		return why
	}
	return ""
}

// Best returns the name, in lower case, of the candidate that a judge's text chooses, or "".
func Best(text string) string {
	for _, l := range slices.Backward(linesOf(text)) {
		value, _ := l.valueAfter(bestLabel())
		if words := nameWords(value); len(words) > 0 {
			return strings.TrimPrefix(words[0], "@")
		}
	}
	return ""
}

// hasWord spares most turns the reading of their lines, which the coordinator would do for every reply.
func hasWord(text, lowerCase string) bool {
	return strings.Contains(strings.ToLower(tail(text)), lowerCase)
}
