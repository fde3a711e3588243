package planfile

import (
	"slices"
	"strings"
)

// An item is a task as a Markdown file has it: a top-level box, or a heading with boxes for steps.
type item struct {
	label
	line, indent int
	// box is nil for a heading.
	box *box
	// steps are the boxes inside the item, but for the optional ones.
	steps []step
	// stepIDs are the numbers of its steps, such as 2.1, by which other tasks may name it.
	stepIDs []string
	// optionalFrom is one more than the indent of the optional step that is being read, and zero outside one.
	optionalFrom int
	hasOptional  bool
	// needs replace the order of the list, and extraNeeds add to it.
	needs, extraNeeds dependencies
	// apart is whether a heading or a paragraph stands between this item and the one above.
	apart bool
	// section names the headings and the bullets above the item, and context is the form of them that its key has.
	section, context string
	// inSubsection is whether a heading of a task's own level has passed, and hasSubsectionStep whether an open box followed.
	inSubsection, hasSubsectionStep bool

	body strings.Builder
	// margin is the indent of the body's first line, and inStep is whether a nested box has begun.
	margin int
	inStep bool
}

type step struct {
	box
	numbered bool
}

// A document is the items of a Markdown file, and what else in it matters.
type document struct {
	title string
	items []*item
	// headed is whether the items are headings.
	headed bool
	// The line of a heading "Validation Commands", and of the first open box that is no part of a task.
	commandsAt, strayAt int
	// waves is the code block under Kiro's heading "Task Dependency Graph".
	waves strings.Builder

	outline outline
	// heading is the latest one, in lower case.
	heading  string
	current  *item
	previous line
	// inList is whether an indented line goes on with a list, and so is not code.
	inList bool
	apart  bool
}

var (
	taskHeading = lazyPattern(`^(?:\*\*)?(?i:task|iteration) +#?([A-Za-z]?\d[A-Za-z0-9.-]*?|[A-Z])(?:\*\*)?(?: ?:|\. | [-–—] )(.*)$`)
	stepNumber  = lazyPattern(`^(?:\*\*)?(\d+(?:\.\d+)+[a-z]?)\b`)
	specKitID   = lazyPattern(`^(?:\*\*)?T\d+[a-z]?\b`)
)

// parse finds the items of a text.
func parse(file, text string) (*document, error) {
	d := &document{headed: hasTaskHeadings(text)}
	var s scanner
	for l := range s.lines(text) {
		if d.headed {
			d.takeHeaded(l)
		} else {
			d.takeListed(l)
		}
		if len(d.items) > MaxTasks {
			return nil, tooManyTasks(Task{File: file, Line: l.number})
		}
		d.previous = l
	}
	return d, s.finish(file)
}

// hasTaskHeadings reports whether the text is a ralphex plan, where headings are the tasks and boxes their steps.
func hasTaskHeadings(text string) bool {
	if !strings.Contains(text, "###") {
		return false
	}
	var s scanner
	var headings, steps, others, numbered int
	inTask := false
	for l := range s.lines(text) {
		switch {
		case isTaskHeading(l):
			headings++
			inTask = true
		case l.level == 1 || l.level == 2:
			inTask = false
		case l.box != nil && specKitID().MatchString(l.label):
			numbered++
		case l.box != nil && inTask:
			steps++
		case l.box != nil:
			others++
		}
		if headings > MaxTasks || others > MaxTasks || numbered > 0 {
			// The rest cannot matter, and a huge plan must be refused at once.
			break
		}
	}
	return headings > 0 && numbered == 0 && (steps > 0 || others == 0)
}

func isTaskHeading(l line) bool { return l.level == 3 && taskHeading().MatchString(l.label) }

func (d *document) takeHeaded(l line) {
	switch {
	case isTaskHeading(l):
		match := taskHeading().FindStringSubmatch(l.label)
		it := &item{line: l.number}
		title := match[2]
		if strings.HasPrefix(l.label, "**") {
			title = strings.Replace(title, "**", "", 1)
		}
		it.label = parseLabel(title, &it.needs)
		it.word = match[1]
		it.rest = it.whole
		d.start(it)
	case d.current != nil && l.level != 1 && l.level != 2:
		d.current.add(l, d.previous)
	default:
		d.outside(l)
	}
}

func (d *document) takeListed(l line) {
	isCode := l.indent >= 4 && !d.inList
	switch {
	case d.current != nil && d.current.holds(l, d.previous):
		d.current.add(l, d.previous)
	case l.box != nil && !isCode:
		it := &item{line: l.number, indent: l.indent, box: l.box}
		it.label = parseLabel(l.label, &it.needs)
		d.start(it)
		d.inList = true
	default:
		d.outside(l)
		if l.text != "" && l.indent < 4 {
			// Indented code starts only after a blank line or a heading, so a list may follow a line that ends in a colon.
			d.inList = l.bullet || (d.inList && l.indent >= 2) || strings.HasSuffix(l.text, ":")
		} else if l.text == "" && strings.HasSuffix(d.previous.text, ":") && !d.previous.bullet && d.previous.indent < 2 {
			d.inList = false
		}
	}
}

func (d *document) start(it *item) {
	it.apart = d.apart
	it.section, it.context = d.outline.above(it.indent)
	d.apart = false
	d.current = it
	d.items = append(d.items, it)
}

// outside takes a line that is no part of a task.
func (d *document) outside(l line) {
	d.current = nil
	d.apart = d.apart || l.text != ""
	switch {
	case l.level > 0:
		d.takeHeading(l.level, l.label, l.number)
	case l.isRule() && d.previous.text != "" && !d.previous.bullet && d.previous.level == 0 && d.previous.indent == 0 && !d.previous.code:
		level := 2
		if l.text[0] == '=' {
			level = 1
		}
		d.takeHeading(level, d.previous.text, d.previous.number)
	case l.code && !l.opens && d.heading == "task dependency graph":
		d.waves.WriteString(l.text + "\n")
	case l.text != "" && !l.code && !d.headed:
		d.outline.takeLine(l)
	}
	if d.strayAt == 0 && l.looksOpen() {
		d.strayAt = l.number
	}
}

func (d *document) takeHeading(level int, words string, number int) {
	words = shortened(words)
	d.heading = fold(words)
	isTitle := level == 1 && d.title == ""
	if isTitle {
		d.title = words
	}
	d.outline.takeHeading(level, words, isTitle)
	if d.heading == "validation commands" {
		d.commandsAt = number
	}
}

// holds reports whether a line belongs to the item, given that the previous one does.
func (it *item) holds(l, previous line) bool {
	switch {
	case l.text == "" || (l.code && !l.opens) || l.indent >= it.indent+2:
		return true
	case l.box != nil:
		// Kiro's subtasks are not always indented.
		return it.numbers(stepID(l))
	case l.bullet || l.code || l.level > 0 || l.isRule() || l.looksOpen():
		return false
	}
	// A line that was wrapped needs no indent.
	return l.indent > it.indent || (previous.text != "" && !previous.code && !strings.HasPrefix(l.text, "**"))
}

// numbers reports whether id is that of one of the item's subtasks, as 2.1 is to 2.
func (it *item) numbers(id string) bool { return it.word != "" && strings.HasPrefix(id, it.word+".") }

func stepID(l line) string {
	match := stepNumber().FindStringSubmatch(l.label)
	if match == nil {
		return ""
	}
	return match[1]
}

func (it *item) add(l, previous line) {
	if l.text == "" && !l.code && (previous.text == "" || it.body.Len() == 0) {
		return
	}
	if l.text != "" && !l.code && l.indent < it.optionalFrom {
		it.optionalFrom = 0
	}
	switch {
	case l.code:
	case l.level == 3 && it.box == nil:
		it.inSubsection = true
	case l.box != nil:
		it.addStep(l)
	case dependsLine().MatchString(l.text):
		it.extraNeeds.add(l.text)
	case !it.inStep:
		_, markers := cutAll(l.text, dependsMarker())
		for _, marker := range markers {
			it.needs.add(marker)
		}
	}
	if it.body.Len() == 0 && it.box != nil {
		it.margin = l.indent
	}
	if l.text != "" {
		it.body.WriteString(strings.Repeat(" ", max(0, l.indent-it.margin)))
	}
	it.body.WriteString(l.written() + "\n")
}

func (it *item) addStep(l line) {
	it.inStep = true
	it.hasSubsectionStep = it.hasSubsectionStep || (it.inSubsection && !l.box.done)
	id := stepID(l)
	if it.numbers(id) {
		it.stepIDs = append(it.stepIDs, id)
	}
	if l.box.optional && it.optionalFrom == 0 {
		it.optionalFrom = l.indent + 1
		it.hasOptional = true
	}
	if it.optionalFrom == 0 {
		it.steps = append(it.steps, step{box: *l.box, numbered: it.numbers(id)})
	}
}

// ticked is whether the item is marked as done. A heading has only its steps to go by.
func (it *item) ticked() bool {
	if it.box != nil {
		return it.box.done
	}
	return len(it.steps) > 0 && !it.hasOpenStep()
}

// subtasksTicked is whether the item has numbered subtasks, and no step is left.
func (it *item) subtasksTicked() bool {
	return !it.hasOpenStep() && slices.ContainsFunc(it.steps, func(s step) bool { return s.numbered })
}

func (it *item) hasOpenStep() bool {
	return slices.ContainsFunc(it.steps, func(s step) bool { return !s.done })
}
