package planfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
)

const kiroFormat = "Kiro"

var struckOut = lazyPattern(`^~~[^~]+~~$`)

// readChecklist reads the formats that keep all tasks in one Markdown file. They share one grammar.
func readChecklist(file, text string) (*Plan, error) {
	d, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	if len(d.items) == 0 {
		return nil, errorAt(file, d.strayAt, "there are no tasks here; a task is a line outside code, such as: - [ ] Add the refund model")
	}
	format := d.format(file, text)
	tasks := make([]Task, len(d.items))
	for i, id := range d.identities() {
		it := d.items[i]
		tasks[i] = it.task(file)
		// Kiro often leaves a parent unticked when its numbered subtasks are all done.
		tasks[i].Done = it.ticked() || (format == kiroFormat && it.subtasksTicked())
		if !tasks[i].Done {
			tasks[i].Skip = it.whyLeftOut()
		}
		tasks[i].Key = id.key
		tasks[i].Anchor = id.anchor
	}
	d.setIDs(tasks)
	// A repeated id comes first, since it makes nonsense of the dependencies.
	if err := Validate(tasks); err != nil {
		return nil, err
	}
	d.followWaves(tasks)
	if err := order(d.items, tasks); err != nil {
		return nil, err
	}
	err = Validate(tasks)
	if errors.Is(err, errCycle) && slices.ContainsFunc(d.items, func(it *item) bool { return !it.needs.given }) {
		return nil, fmt.Errorf("%w, or move a task; one that names no dependency waits for all the tasks above it", err)
	}
	if err != nil {
		return nil, err
	}
	reduce(tasks)
	return &Plan{Format: format, Title: d.title, Tasks: tasks, Notices: d.notices(tasks)}, nil
}

func (it *item) whyLeftOut() string {
	switch {
	case it.box != nil && it.box.optional:
		return "it is marked as optional"
	case struckOut().MatchString(it.whole) || (it.word != "" && struckOut().MatchString(it.rest)):
		return "it is struck out"
	}
	return ""
}

func (it *item) task(file string) Task {
	task := Task{Title: it.whole, Project: it.project, File: file, Line: it.line}
	body := strings.TrimSpace(it.body.String())
	task.Files = filesIn(file, nil, task.Title, body)
	parts := []string{it.remark, body}
	if it.hasOptional {
		parts = append(parts, "A step with a star after its box is optional, and no part of this task.")
	}
	if it.section != "" {
		parts = append(parts, "Listed under: "+it.section)
	}
	task.Text = markdown.Paragraphs(parts...)
	return task
}

// format names the tool that seems to have written the file.
func (d *document) format(file, text string) string {
	folders := strings.Split(filepath.ToSlash(file), "/")
	first := d.items[0]
	switch {
	case d.headed:
		return "ralphex"
	case slices.Contains(folders, ".kiro") || strings.Contains(text, "_Requirements:"):
		return kiroFormat
	case specKitID().MatchString(first.word) && len(first.word) >= len("T001"):
		return "spec-kit"
	case slices.Contains(folders, "openspec") || (first.word == "1.1" && strings.HasPrefix(first.section, "1.")):
		return "OpenSpec"
	}
	return "Markdown"
}

func (d *document) notices(tasks []Task) []string {
	var started, vague, optional, unticked, openSteps, subsections []string
	for i, it := range d.items {
		named := fmt.Sprintf("%s (line %d)", tasks[i].ID, tasks[i].Line)
		if tasks[i].Done && !it.ticked() {
			unticked = append(unticked, named)
		}
		if tasks[i].Done && it.hasOpenStep() {
			openSteps = append(openSteps, named)
		}
		if tasks[i].Done {
			continue
		}
		if it.hasSubsectionStep {
			subsections = append(subsections, named)
		}
		if it.box != nil && it.box.started {
			started = append(started, named)
		}
		if it.needs.vague {
			vague = append(vague, named)
		}
		if it.hasOptional {
			optional = append(optional, named)
		}
	}
	var notices []string
	if d.commandsAt > 0 {
		notices = append(notices, fmt.Sprintf("The validation commands on line %d are not run, unless you make them the check.", d.commandsAt))
	}
	if d.strayAt > 0 {
		notices = append(notices, fmt.Sprintf("Open boxes that are no part of a task are left out, first on line %d: %s.", d.strayAt, d.whatATaskIs()))
	}
	notices = notice(notices, "A ticked task counts as done, though it has open steps", openSteps)
	notices = notice(notices, "A task whose subtasks are all ticked counts as done", unticked)
	notices = notice(notices, "Boxes under a ### heading that names no task are steps of the task above", subsections)
	notices = notice(notices, "A box with a sign such as [-] or [?] counts as not done", started)
	notices = notice(notices, "A task whose dependencies are not all ids waits for all the tasks above it", vague)
	return notice(notices, "Optional steps are left out", optional)
}

func (d *document) whatATaskIs() string {
	if d.headed {
		return `in this file a task is a heading such as "### Task 2: Title"`
	}
	return `a task is a line that starts with "- [ ] ", outside quotations and code`
}

// notice adds a sentence that ends with a few ids, if there are any.
func notice(notices []string, sentence string, ids []string) []string {
	if len(ids) == 0 {
		return notices
	}
	return append(notices, sentence+": "+someOf(ids)+".")
}

func someOf(words []string) string {
	const most = 10
	if len(words) <= most {
		return strings.Join(words, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
}
