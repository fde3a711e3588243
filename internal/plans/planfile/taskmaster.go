package planfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/markdown"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/textfile"
)

// A masterStep is what task-master's tasks and subtasks have in common.
type masterStep struct {
	ID           scalar   `json:"id"`
	Title        string   `json:"title"`
	Description  string   `json:"description"`
	Details      string   `json:"details"`
	TestStrategy string   `json:"testStrategy"`
	Status       string   `json:"status"`
	Dependencies []scalar `json:"dependencies"`
}

type masterTask struct {
	masterStep
	Priority scalar       `json:"priority"`
	Subtasks []masterStep `json:"subtasks"`
}

// priorities are the words of task-master and Backlog.md, on the scale of Task.Priority.
var priorities = map[string]int{"critical": 2, "high": 1, "low": -1}

// A value is a part of a JSON text, and where in the file that starts.
type value struct {
	text   string
	offset int
}

// each calls visit with the members of an object or the elements of an array, until it returns an error.
// The value must be valid JSON.
func (v value) each(visit func(name string, part value) error) error {
	decoder := json.NewDecoder(strings.NewReader(v.text))
	opener, err := decoder.Token()
	for err == nil && decoder.More() {
		var name json.Token
		if opener == json.Delim('{') {
			name, err = decoder.Token()
		}
		var raw json.RawMessage
		if err == nil {
			err = decoder.Decode(&raw)
		}
		if err == nil {
			end := int(decoder.InputOffset())
			err = visit(fmt.Sprint(name), value{text: v.text[end-len(raw) : end], offset: v.offset + end - len(raw)})
		}
	}
	return err
}

// taskLists returns the list of tasks under each tag. Older files have one list, whose tag is then empty.
func taskLists(text string) (map[string]value, error) {
	lists := map[string]value{}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return lists, nil
	}
	err := value{text: text}.each(func(tag string, part value) error {
		if tag == "tasks" && part.text[0] == '[' {
			lists[""] = part
		}
		if part.text[0] != '{' {
			return nil
		}
		return part.each(func(name string, list value) error {
			if name == "tasks" && list.text[0] == '[' {
				lists[tag] = list
			}
			return nil
		})
	})
	return lists, err
}

func readTaskMaster(file, text string) (*Plan, error) {
	text = textfile.WithLF(text)
	if err := unmarshal(file, 1, text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	lists, err := taskLists(text)
	if err != nil {
		return nil, errorAt(file, 0, "%w", err)
	}
	tag, err := chooseTag(file, lists)
	if err != nil {
		return nil, err
	}
	records, err := masterRecords(file, text, lists[tag])
	if err != nil {
		return nil, err
	}
	for i := range records {
		// task-master moves the one list of an older file to the tag master.
		// It numbers each new list from 1, so the start of the description counts too.
		description, _, _ := strings.Cut(records[i].Text, "\n")
		records[i].scope = []string{cmp.Or(tag, "master"), oneLine(description)}
	}
	plan, err := planOf("task-master", file, records)
	if err != nil {
		return nil, err
	}
	if len(lists) > 1 {
		plan.Title = oneLine(tag)
		plan.Notices = append(plan.Notices, fmt.Sprintf("Of %d tags, only %q is read; task-master use-tag chooses another.", len(lists), tag))
	}
	return plan, nil
}

// chooseTag returns the tag that task-master itself would work on.
func chooseTag(file string, lists map[string]value) (string, error) {
	tags := slices.Sorted(maps.Keys(lists))
	switch len(tags) {
	case 0:
		return "", errorAt(file, 0, `there are no tasks here; task-master's file is like {"tasks": [{"id": 1, "title": "Add the refund model"}]}`)
	case 1:
		return tags[0], nil
	}
	state := struct {
		CurrentTag string `json:"currentTag"`
	}{CurrentTag: "master"}
	if path := filepath.Join(filepath.Dir(file), "..", "state.json"); paths.IsFile(path) {
		text, err := readText(path, bounded.ReadFile)
		if err != nil {
			return "", err
		}
		if err := unmarshal(path, 1, text, &state); err != nil {
			return "", err
		}
	}
	if !slices.Contains(tags, state.CurrentTag) {
		return "", errorAt(file, 0, "the current tag, %.64q, is not in this file: choose one with task-master use-tag, from %s", state.CurrentTag, oneLine(someOf(tags)))
	}
	return state.CurrentTag, nil
}

func masterRecords(file, text string, list value) ([]record, error) {
	var records []record
	earlier := map[string]bool{}
	line := 1
	counted := 0
	err := list.each(func(_ string, part value) error {
		line += strings.Count(text[counted:part.offset], "\n")
		counted = part.offset
		r := record{Task: Task{File: file, Line: line}}
		if len(records) == MaxTasks {
			return tooManyTasks(r.Task)
		}
		var task masterTask
		if err := unmarshal(file, line, part.text, &task); err != nil {
			return err
		}
		task.fill(&r, earlier)
		records = append(records, r)
		earlier[r.ID] = true
		return nil
	})
	return records, err
}

func (t masterTask) fill(r *record, earlier map[string]bool) {
	r.ID = string(t.ID)
	r.Title = t.Title
	r.Priority = priorities[fold(string(t.Priority))]
	r.setStatus(t.Status)
	for _, id := range t.Dependencies {
		// A dependency on a subtask, such as 3.2, is one on its task.
		task, _, isSubtask := strings.Cut(string(id), ".")
		if !isSubtask || task != r.ID {
			r.Needs = append(r.Needs, task)
		}
	}
	parts := []string{t.text()}
	for _, sub := range t.Subtasks {
		status := sub.Status
		if status == "" {
			status = "pending"
		}
		parts = append(parts, fmt.Sprintf("Subtask %s (%s): %s", sub.ID, status, sub.Title), sub.text())
		for _, id := range sub.Dependencies {
			// The subtasks of two tasks may take turns, so only an earlier task counts, or there would be a cycle.
			if task, _, full := strings.Cut(string(id), "."); full && earlier[task] {
				r.Needs = append(r.Needs, task)
			}
		}
	}
	r.Text = markdown.Paragraphs(parts...)
}

func (s masterStep) text() string {
	return markdown.Paragraphs(strings.TrimSpace(s.Description), strings.TrimSpace(s.Details), headed("How to test it", s.TestStrategy))
}
