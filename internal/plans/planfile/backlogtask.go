package planfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/base/textfile"
)

// A header is the front matter of a Backlog.md task.
type header struct {
	ID           string   `yaml:"id"`
	Title        string   `yaml:"title"`
	Status       string   `yaml:"status"`
	Priority     string   `yaml:"priority"`
	Parent       string   `yaml:"parent_task_id"`
	Dependencies wordList `yaml:"dependencies"`
	Files        wordList `yaml:"modified_files"`
}

// A wordList is a list, or one line with commas.
type wordList []string

func (w *wordList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(w))
	}
	for word := range strings.SplitSeq(node.Value, ",") {
		if trimmed := strings.TrimSpace(word); trimmed != "" {
			*w = append(*w, trimmed)
		}
	}
	return nil
}

var (
	// people finds the fields in which Backlog.md allows a bare @name, which YAML does not.
	people      = lazyPattern(`(?m)^(?:assignee|reporter):.*(?:\n *- .*)*`)
	statusField = lazyPattern(`^(status[\t\pZ]*:[\t\pZ]*)("[^"]*"|'[^']*'|.*?)(?:[\t\pZ]+#.*|[\t\pZ]*)$`)
	plainStatus = lazyPattern(`^\pL[\pL\pN ]*$`)
	yamlLine    = lazyPattern(`line (\d+): (.*)`)
)

// isBacklogTask tells a task, whose boxes are acceptance criteria, from a checklist that has front matter.
func isBacklogTask(text string) bool {
	front, _, _ := frontMatter(text)
	fields := "\n" + textfile.WithLF(text[front.start:front.end])
	has := func(name string) bool { return strings.Contains(fields, "\n"+name+":") }
	hasFields := has("status") && (has("dependencies") || has("created_date"))
	return has("id") && (hasFields || strings.Contains(text, "<!-- AC:BEGIN"))
}

func (b backlog) record(file, text string) (record, error) {
	front, rest, found := frontMatter(text)
	if !found {
		return record{}, errorAt(file, 1, "the front matter never ends: end it with a line of three dashes")
	}
	if front.end-front.start > MaxText {
		return record{}, errorAt(file, 1, "the front matter is over the limit of %d KiB: move the detail to another file", MaxText>>10)
	}
	fields := strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(textfile.WithLF(text[front.start:front.end]))
	fields = people().ReplaceAllStringFunc(fields, func(field string) string { return strings.ReplaceAll(field, "@", "") })
	first := lineAt(text, front.start)
	var h header
	if err := yaml.Unmarshal([]byte(fields), &h); err != nil {
		return record{}, yamlError(file, first, err)
	}
	r := record{parent: h.Parent, Task: Task{
		ID:         strings.TrimSpace(h.ID),
		Title:      h.Title,
		Text:       bodyOf(text[rest:]),
		Needs:      h.Dependencies,
		Files:      h.Files,
		Priority:   priorities[fold(h.Priority)],
		File:       file,
		Line:       first + lineAt(fields, strings.Index(fields, "\nid:")+1) - 1,
		DoneStatus: b.done,
	}}
	r.setStatus(h.Status)
	status := fold(oneLine(h.Status))
	r.Done = r.Done || status == fold(b.done) || (status == fold(b.last) && r.Skip == "")
	return r, nil
}

// bodyOf returns a task's Markdown without the comments that mark its sections.
func bodyOf(text string) string {
	var body strings.Builder
	var s scanner
	for l := range s.lines(text) {
		if l.text != "" {
			body.WriteString(strings.Repeat(" ", l.indent))
		}
		body.WriteString(l.written() + "\n")
	}
	return strings.TrimSpace(body.String())
}

// yamlError words an error in YAML that starts on the line first of a file.
func yamlError(file string, first int, err error) error {
	line := first
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlLine().FindStringSubmatch(cause); match != nil {
		within, _ := strconv.Atoi(match[1])
		line += within - 1
		cause = match[2]
	}
	if strings.HasPrefix(cause, "cannot unmarshal") {
		// The rest of that message names Go's types.
		return errorAt(file, line, "this value has the wrong form: write a list as [a, b], and a text in quotes")
	}
	return errorAt(file, line, "this is not valid YAML (%.200s): check the indents and brackets, and put a text with a colon in quotes", oneLine(cause))
}

// statusToSet returns the place of the task's status, and what to write there.
func statusToSet(text string, task Task) (places []span, with string, found bool) {
	settings := backlog{done: task.DoneStatus, last: task.DoneStatus}
	r, err := settings.record("", text)
	if err != nil || r.key() != task.Key {
		return nil, "", false
	}
	if r.Done {
		return nil, "", true
	}
	front, _, _ := frontMatter(text)
	for at, raw := range rawLines(text[front.start:front.end]) {
		match := statusField().FindStringSubmatch(raw)
		if match == nil {
			continue
		}
		start := front.start + at + len(match[1])
		place := span{start: start, end: start + len(match[2])}
		with = quotedLike(match[2], task.DoneStatus)
		if strings.HasSuffix(match[1], ":") {
			with = " " + with
		}
		// YAML has forms that one line does not hold, so the edit is made only if it reads back as meant.
		after, err := settings.record("", text[:place.start]+with+text[place.end:])
		return []span{place}, with, err == nil && after.Done && after.key() == task.Key
	}
	return nil, "", false
}

// quotedLike writes a status in YAML, in the quotes that the old one had.
func quotedLike(old, status string) string {
	switch {
	case strings.HasPrefix(old, "'"):
		return "'" + strings.ReplaceAll(status, "'", "''") + "'"
	case strings.HasPrefix(old, `"`) || !plainStatus().MatchString(status):
		return strconv.Quote(status)
	}
	return status
}
