package planfile

import (
	"slices"
	"strings"
)

// A label is the words after a box or in a task's heading, taken apart.
type label struct {
	// whole has no markers. If it starts with what could be an id, that is word, and rest follows it.
	whole, word, rest string
	// stressed is whether word is set off, by a full stop, a colon or bold type.
	stressed bool
	parallel bool
	project  string
	// story is spec-kit's name for a group of tasks, such as US1.
	story string
	// remark is the markers of dependencies that say more than ids.
	remark string
}

var (
	dependsMarker  = lazyPattern(`(?i) ?[*_]{0,2}[(\[] ?depends(?: +on\b:?|:)[^()\[\]]*[)\]][*_]{0,2}`)
	dependsWords   = lazyPattern(`(?i)^[ *_(\[-]*depends(?: +on)?[*_]*:?`)
	dependsLine    = lazyPattern(`(?i)^(?:[-*+] +)?[_*]{0,2}depends(?: on)?[_*]{0,2}:`)
	parallelMarker = lazyPattern(`(?:^| )(?:\*\*)?(?:\\?\[[Pp]\\?\]|\(P\))(?:\*\*)?`)
	storyMarker    = lazyPattern(`\[US\d+\]`)
	projectMarker  = lazyPattern("(?i) \\(in `?([\\pL\\pN][\\pL\\pN._-]*)`?\\)\\.?$")
	firstWord      = lazyPattern("^(\\*\\*|__|`|\\[)?(?:Task )?#?([A-Za-z0-9][A-Za-z0-9._-]*?)([.:)]?)(\\*\\*|__|`|\\])?([.:)]?)(?: [-–—:] | |$)")
)

// notProjects are words that follow "in" in ordinary remarks.
var notProjects = strings.Fields(`progress review parallel order sequence place memory process general full part
	total advance background production staging development ci code tests docs readme bytes cents ms milliseconds
	seconds minutes hours days pixels percent utc english json yaml markdown`)

// parseLabel takes a label apart, and adds what it depends on to needs.
func parseLabel(text string, needs *dependencies) label {
	var l label
	text, markers := cutAll(oneLine(text), dependsMarker())
	for _, marker := range markers {
		needs.add(marker)
	}
	l.remark = strings.Join(needs.remarks, " ")
	text, markers = cutAll(text, parallelMarker())
	l.parallel = len(markers) > 0
	text, markers = cutAll(text, storyMarker())
	if len(markers) > 0 {
		l.story = strings.Trim(markers[0], "[]")
	}
	text = oneLine(text)
	if match := projectMarker().FindStringSubmatch(text); match != nil && isProject(match[1]) {
		l.project = match[1]
		text = strings.TrimSuffix(text, match[0])
	}
	l.whole = text
	l.splitWord()
	return l
}

func isProject(word string) bool { return !slices.Contains(notProjects, fold(word)) && !isFile(word) }

func (l *label) splitWord() {
	l.rest = l.whole
	match := firstWord().FindStringSubmatch(l.whole)
	if match == nil || !isID(match[2]) {
		return
	}
	l.word = match[2]
	l.stressed = match[1]+match[3]+match[5] != ""
	l.rest = l.whole[len(match[0]):]
	if opener := match[1]; opener != "" && match[4] == "" {
		// The bold type or the brackets go on past the id.
		l.rest = strings.Replace(l.rest, strings.Replace(opener, "[", "]", 1), "", 1)
	}
	l.rest = strings.TrimSpace(l.rest)
}

// dependencies are what a task's markers say that it waits for.
type dependencies struct {
	// names are ids, and ranges of them such as T1..T3.
	names []string
	// given is whether there is a marker. It is vague if some of it is prose, which could mean any task.
	given, vague bool
	// remarks are the markers that say more than ids.
	remarks []string
}

var (
	dependencyWord = lazyPattern(`[,;&+/]|[^ ,;&+/]+`)
	separators     = []string{",", ";", "&", "+", "/", "and"}
	rangeWords     = []string{"-", "–", "..", "...", "…", "to", "through"}
)

// add reads a marker such as "(depends on T1, T3 to T5 and T7)".
func (d *dependencies) add(marker string) {
	d.given = true
	list := strings.Trim(dependsWords().ReplaceAllString(marker, ""), " *_)].")
	if fold(list) == "nothing" || fold(list) == "none" {
		return
	}
	words := dependencyWord().FindAllString(list, -1)
	// separated is whether the list so far calls for one more name.
	separated := true
	for i := 0; i < len(words); i++ {
		word := bareWord(words[i])
		following := ","
		if i+1 < len(words) {
			following = bareWord(words[i+1])
		}
		switch {
		case slices.Contains(separators, word):
			separated = true
		case (fold(word) == "task" || fold(word) == "tasks") && hasDigit(following):
		case !separated && slices.Contains(rangeWords, word) && hasDigit(following):
			d.names[len(d.names)-1] += ".." + following
			i++
		case hasDigit(word) || (separated && slices.Contains(separators, following)):
			d.names = append(d.names, word)
			separated = false
		default:
			d.vague = d.vague || separated || slices.ContainsFunc(words[i:], hasDigit)
			d.remarks = append(d.remarks, strings.TrimSpace(marker))
			return
		}
	}
	d.vague = d.vague || list == ""
}

func bareWord(word string) string { return strings.Trim(word, "*_`#:") }

func hasDigit(word string) bool { return strings.ContainsAny(word, "0123456789") }
