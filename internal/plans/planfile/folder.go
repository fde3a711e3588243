package planfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/bounded"
	"github.com/rota-agents/rota/internal/base/paths"
)

// usualPlaces are where tools keep their plans, from a project's root. A "tasks" folder is Backlog.md's.
var usualPlaces = []string{
	"specs/*/tasks.md",
	".kiro/specs/*/tasks.md",
	"openspec/changes/*/tasks.md",
	"docs/plans/*.md",
	"backlog/tasks",
	".backlog/tasks",
	".beads/issues.jsonl",
	".taskmaster/tasks/tasks.json",
	"tasks/tasks.json",
}

// usualNames are those of checklists, in lower case.
var usualNames = []string{"backlog.md", "plan.md", "tasks.md", "todo.md"}

// planIn returns the one plan in a folder: a file, or Backlog.md's folder of tasks.
func planIn(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", fmt.Errorf("%s: %w", dir, paths.Cause(err))
	}
	if tasks := filepath.Join(dir, "tasks.md"); paths.IsFile(tasks) && slices.ContainsFunc(entries, isSpec) {
		// A spec's other files, such as plan.md, have boxes that are not tasks.
		return tasks, nil
	}
	found := plansAmong(dir, entries, func(name string) bool { return slices.Contains(usualNames, name) })
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s: this folder has no plan in a usual place: name the file, in which a task is a line such as: - [ ] Add the refund model", dir)
	case 1:
		return found[0], nil
	}
	const mostShown = 30
	if more := len(found) - mostShown; more > 0 {
		found = append(found[:mostShown], fmt.Sprintf("and %d more", more))
	}
	return "", fmt.Errorf("%s: this folder holds more than one plan; name one of these:\n  %s", dir, strings.Join(found, "\n  "))
}

// plansAmong returns what may be a plan in the usual places of a folder, and among those of its entries whose name, in lower case, fits.
func plansAmong(dir string, entries []fs.DirEntry, fits func(name string) bool) (found []string) {
	for _, entry := range entries {
		if fits(fold(entry.Name())) {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	for _, pattern := range patternsFor(dir) {
		// The patterns are well-formed, and Glob has no other error.
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			found = append(found, filepath.Join(dir, match))
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(path string) bool { return !mayBePlan(path) })
}

// Likely returns the plans in a project's usual places, and the Markdown files at its top that have tasks.
func Likely(root string) []string {
	entries, _ := os.ReadDir(root)
	return plansAmong(root, entries, func(name string) bool { return filepath.Ext(name) == ".md" })
}

// Files returns those that [Read] may take tasks from, for an absolute path. They need not exist.
func Files(path string) (files []string, err error) {
	if paths.IsDir(path) {
		if path, err = planIn(path); err != nil {
			return nil, err
		}
	}
	dir := path
	if !paths.IsDir(path) {
		files = []string{path}
		// One of Backlog.md's tasks is read together with the others.
		dir = filepath.Dir(path)
		if filepath.Base(dir) != "tasks" || fold(filepath.Ext(path)) != ".md" {
			return files, nil
		}
	}
	names, err := taskFiles(dir)
	for _, name := range names {
		files = append(files, filepath.Join(dir, name))
	}
	return files, err
}

func isSpec(entry fs.DirEntry) bool {
	return slices.Contains([]string{"spec.md", "requirements.md", "proposal.md"}, entry.Name())
}

// patternsFor returns the usual places, and the rest of each one that dir is a part of, as .kiro/specs is.
func patternsFor(dir string) []string {
	patterns := append([]string{"issues.jsonl", "tasks.json"}, usualPlaces...)
	for _, place := range usualPlaces {
		if _, rest, within := strings.Cut("/"+place+"/", "/"+filepath.Base(dir)+"/"); within {
			patterns = append(patterns, filepath.Clean(rest))
		}
	}
	if paths.IsFile(filepath.Join(dir, "config.yml")) {
		patterns = append(patterns, "tasks")
	}
	return patterns
}

// mayBePlan leaves out what surely has no task. What cannot be read stays, so that the user hears why.
func mayBePlan(path string) bool {
	if paths.IsDir(path) {
		files, err := taskFiles(path)
		return err != nil || len(files) > 0
	}
	if fold(filepath.Ext(path)) != ".md" {
		return true
	}
	text, err := readText(path, bounded.ReadFile)
	if err != nil {
		return true
	}
	d, err := parse(path, text)
	return err != nil || len(d.items) > 0
}
