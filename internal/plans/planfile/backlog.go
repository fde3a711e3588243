package planfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
	"github.com/rota-agents/rota/internal/base/textfile"
)

const backlogFormat = "Backlog.md"

// A backlog is what Backlog.md's settings say of its tasks.
type backlog struct {
	title string
	// done is the status that a landed task gets, and last the final column, which also counts as done.
	done, last string
}

var defaultBacklog = backlog{done: "Done", last: "Done"}

// readBacklog reads Backlog.md's folder of tasks.
func readBacklog(dir string) (*Plan, error) {
	settings, err := backlogSettings(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	records, others, err := settings.records(dir)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(records, func(a, b record) int { return compareNumbers(numberOf(a.ID), numberOf(b.ID)) })
	if err := resolveIDs(filepath.Dir(dir), records); err != nil {
		return nil, err
	}
	plan, err := planOf(backlogFormat, dir, records)
	if err != nil {
		return nil, err
	}
	plan.Title = settings.title
	plan.Notices = notice(plan.Notices, "Files without front matter are left out", others)
	return plan, nil
}

// readBacklogTask reads one file of a folder of tasks. The others only say whether it can run.
func readBacklogTask(file, text string) (*Plan, error) {
	plan, err := readBacklog(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	place := slices.IndexFunc(plan.Tasks, func(task Task) bool { return task.File == file })
	if place < 0 {
		return readLoneTask(file, text)
	}
	task := plan.Tasks[place]
	for _, other := range plan.Tasks {
		if !task.Done && !other.Done && slices.Contains(task.Needs, other.ID) {
			return nil, task.errorf("task %s depends on %s, which is not done: name that task first, or the whole folder", task.ID, other.ID)
		}
	}
	task.Needs = nil
	return &Plan{Format: backlogFormat, Title: plan.Title, Tasks: []Task{task}}, nil
}

// readLoneTask reads a task of Backlog.md that is away from its folder.
func readLoneTask(file, text string) (*Plan, error) {
	r, err := defaultBacklog.record(file, text)
	if err != nil {
		return nil, err
	}
	return planOf(backlogFormat, file, []record{r})
}

func (b backlog) records(dir string) (records []record, others []string, err error) {
	files, err := taskFiles(dir)
	if err != nil {
		return nil, nil, err
	}
	if len(files) > MaxTasks {
		return nil, nil, tooManyTasks(Task{File: dir})
	}
	size := 0
	for _, name := range files {
		file := filepath.Join(dir, name)
		text, err := readText(file, bounded.ReadFile)
		if err != nil {
			return nil, nil, err
		}
		size += len(text)
		if size > MaxSize {
			return nil, nil, tooLarge(dir)
		}
		if !strings.HasPrefix(strings.TrimLeftFunc(text, isBlank), "---") {
			others = append(others, oneLine(name))
			continue
		}
		r, err := b.record(file, text)
		if err != nil {
			return nil, nil, err
		}
		records = append(records, r)
	}
	return records, others, nil
}

// taskFiles returns the names of the files in dir that may be tasks.
func taskFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !paths.IsAbsent(err) {
		return nil, fmt.Errorf("%s: %w", dir, paths.Cause(err))
	}
	var files []string
	for _, entry := range entries {
		name := fold(entry.Name())
		if !entry.IsDir() && strings.HasSuffix(name, ".md") && name != "readme.md" && name[0] != '.' {
			files = append(files, entry.Name())
		}
	}
	return files, nil
}

// settingLines finds the two settings that matter. Backlog.md reads its file by lines, so the rest need not be YAML.
var settingLines = lazyPattern(`(?m)^(?:project_name|statuses) *:.*(?:\n(?:[ \t#\]-].*|$))*`)

func backlogSettings(dir string) (backlog, error) {
	b := defaultBacklog
	files := []string{filepath.Join(dir, "config.yml"), filepath.Join(dir, "config.yaml"), filepath.Join(dir, "..", "backlog.config.yml")}
	found := slices.IndexFunc(files, paths.IsFile)
	if found < 0 {
		return b, nil
	}
	text, err := readText(files[found], bounded.ReadFile)
	if err != nil {
		return b, err
	}
	text = textfile.WithLF(text)
	var settings struct {
		Name     string   `yaml:"project_name"`
		Statuses []string `yaml:"statuses"`
	}
	for _, at := range settingLines().FindAllStringIndex(text, 2) {
		if err := yaml.Unmarshal([]byte(text[at[0]:at[1]]), &settings); err != nil {
			return b, yamlError(files[found], lineAt(text, at[0]), err)
		}
	}
	b.title = oneLine(settings.Name)
	if len(settings.Statuses) == 0 {
		return b, nil
	}
	b.last = cmp.Or(oneLine(settings.Statuses[len(settings.Statuses)-1]), b.last)
	b.done = b.last
	// A board may end with a column such as "Archived", which is no place for work that has just landed.
	if named := slices.IndexFunc(settings.Statuses, func(status string) bool { return fold(status) == "done" }); named >= 0 {
		b.done = settings.Statuses[named]
	}
	return b, nil
}

var idNumber = lazyPattern(`^(?:[A-Za-z_]+-)*(\d+(?:\.\d+)*)`)

// numberOf returns the number in an id or a file's name, without leading zeros: 7.1 for task-007.01.
func numberOf(id string) string {
	match := idNumber().FindStringSubmatch(id)
	if match == nil {
		return ""
	}
	parts := strings.Split(match[1], ".")
	for i, part := range parts {
		parts[i] = cmp.Or(strings.TrimLeft(part, "0"), "0")
	}
	return strings.Join(parts, ".")
}

func compareNumbers(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

// resolveIDs matches dependencies by number too, since old files keep an old prefix, and drops those on tasks
// that were moved away as completed or archived.
func resolveIDs(root string, records []record) error {
	// An empty id stands for a task that was moved away.
	ids := map[string]string{}
	for _, folder := range []string{"completed", "archive/tasks"} {
		files, err := taskFiles(filepath.Join(root, folder))
		if err != nil {
			return err
		}
		for _, name := range files {
			ids[numberOf(name)] = ""
		}
	}
	for _, r := range records {
		ids[numberOf(r.ID)] = r.ID
	}
	for _, r := range records {
		ids[fold(r.ID)] = r.ID
	}
	delete(ids, "")
	resolve := func(name string) string {
		if id, known := ids[fold(name)]; known {
			return id
		}
		if id, known := ids[numberOf(name)]; known && !strings.HasPrefix(fold(name), "draft-") {
			return id
		}
		return name
	}
	for i, r := range records {
		records[i].parent = resolve(r.parent)
		records[i].Needs = nil
		for _, name := range r.Needs {
			if id := resolve(name); id != "" {
				records[i].Needs = append(records[i].Needs, id)
			}
		}
	}
	return nil
}
