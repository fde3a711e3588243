package planfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/markdown"
)

// readChecklist reads the formats that keep all tasks in one Markdown file. They share one grammar.
func readChecklist(file, text string) (*Plan, error) {
	d, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	if len(d.items) == 0 {
		return nil, errorAt(file, d.strayAt, "there are no tasks here; a task is a line outside code, such as: - [ ] Add the refund model")
	}
	own := d.ownIDs()
	keys, _ := d.keys()
	tasks := make([]Task, len(d.items))
	for i, it := range d.items {
		tasks[i] = it.task(file, own[i])
		tasks[i].Key = keys[i]
	}
	nameByPlace(tasks)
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
	return &Plan{Format: d.format(file, text), Title: d.title, Tasks: tasks, Notices: d.notices(tasks)}, nil
}

func (it *item) task(file string, ownID bool) Task {
	task := Task{Title: it.whole, Project: it.project, Done: it.done(), File: file, Line: it.line}
	if ownID {
		task.ID = it.word
		task.Title = it.rest
	}
	if it.box != nil && it.box.optional && !task.Done {
		task.Skip = "it is marked as optional"
	}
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

// format is only a name for people. It does not change how the file is read.
func (d *document) format(file, text string) string {
	folders := strings.Split(filepath.ToSlash(file), "/")
	first := d.items[0]
	switch {
	case d.headed:
		return "ralphex"
	case slices.Contains(folders, ".kiro") || strings.Contains(text, "_Requirements:"):
		return "Kiro"
	case specKitID.MatchString(first.word):
		return "spec-kit"
	case slices.Contains(folders, "openspec") || (first.word == "1.1" && strings.HasPrefix(first.section, "1.")):
		return "OpenSpec"
	}
	return "Markdown"
}

func (d *document) notices(tasks []Task) []string {
	var started, vague, optional []string
	for i, it := range d.items {
		if tasks[i].Done {
			continue
		}
		if it.box != nil && it.box.started {
			started = append(started, tasks[i].ID)
		}
		if it.needs.vague {
			vague = append(vague, tasks[i].ID)
		}
		if it.hasOptional {
			optional = append(optional, tasks[i].ID)
		}
	}
	var notices []string
	if d.commandsAt > 0 {
		notices = append(notices, fmt.Sprintf("The validation commands on line %d are not run; --until sets the check.", d.commandsAt))
	}
	if d.strayAt > 0 {
		notices = append(notices, fmt.Sprintf("Boxes that are indented as code or stand outside a task's heading are left out, first on line %d.", d.strayAt))
	}
	notices = notice(notices, "A box with [-], [~] or [/] counts as not done", started)
	notices = notice(notices, "A task whose dependencies are not all ids waits for all the tasks above it", vague)
	return notice(notices, "Optional steps are left out", optional)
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
