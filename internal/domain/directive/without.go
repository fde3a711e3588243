package directive

import "strings"

var (
	wholeDirective = pattern(`(?i)^\W*(done|pass|(verdict|next|best)\W*:.*)\W*$`)
	closingDone    = pattern(`([.!]) +DONE\W*$`)
)

// Without returns a reply without the directives that close it, for a reader outside its thread.
func Without(text string) string {
	reply, _, _ := strings.Cut(text, AnswerHeading)
	lines := strings.Split(strings.TrimSpace(reply), "\n")
	for len(lines) > 0 {
		last := strings.TrimSpace(lines[len(lines)-1])
		if last != "" && !wholeDirective().MatchString(last) {
			break
		}
		lines = lines[:len(lines)-1]
	}
	return closingDone().ReplaceAllString(strings.Join(lines, "\n"), "$1")
}
