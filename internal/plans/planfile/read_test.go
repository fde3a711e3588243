package planfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEachFormatAsPeopleSaveIt(t *testing.T) {
	for _, sample := range samples {
		dir := files{sample.path: sample.text}.write(t)
		clean := mustRead(t, dir)
		for name, save := range savings {
			t.Run(sample.format+"/"+name, func(t *testing.T) {
				if err := os.WriteFile(filepath.Join(dir, sample.path), []byte(save(sample.text)), 0o600); err != nil {
					t.Fatal(err)
				}
				t.Chdir(dir)
				plan := mustRead(t, sample.path)
				check(t, plan, sample.want, sample.notice)
				if plan.Format != sample.format {
					t.Errorf("the format is %s", plan.Format)
				}
				for i, task := range plan.Tasks {
					if task.File != filepath.Join(dir, sample.path) || task.Key != clean.Tasks[i].Key || task.Line != clean.Tasks[i].Line {
						t.Errorf("got %+v, want %+v", task, clean.Tasks[i])
					}
				}
				if _, err := os.Stat("ran"); err == nil {
					t.Error("a command of the plan was run")
				}
			})
		}
	}
}

func TestAllThatATaskHolds(t *testing.T) {
	plan := mustParse(t, "# Shop\n## Refunds\n- Views\n  - [ ] T7 Edit `web/list.tsx` (in shop-web)\n    See docs/api.md and https://example.com/a.md, not time.Now.\n    * [X] a step\n")
	want := Task{
		ID: "T7", Title: "Edit `web/list.tsx`", Project: "shop-web", Files: []string{"web/list.tsx", "docs/api.md"},
		Text: "See docs/api.md and https://example.com/a.md, not time.Now.\n- [x] a step\n\nListed under: Refunds > Views",
		File: "plan.md", Line: 4, Key: plan.Tasks[0].Key, Anchor: plan.Tasks[0].Anchor,
	}
	if diff := cmp.Diff([]Task{want}, plan.Tasks); diff != "" || plan.Title != "Shop" {
		t.Errorf("the title is %q; %s", plan.Title, diff)
	}
}

func TestRefusals(t *testing.T) {
	bead := func(id, needs string) string {
		return fmt.Sprintf(`{"id":%q,"title":"t","dependencies":[{"depends_on_id":%q,"type":"blocks"}]}`+"\n", id, needs)
	}
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"cycle":                   {files{"plan.md": "\n- [ ] T1 a (depends on T2)\n- [ ] T2 b (depends on T1)"}, "plan.md:2: tasks wait for each other in a cycle (T1 needs T2, which needs T1)"},
		"cycle through the order": {files{"plan.md": "- [ ] T1 a (depends on T2)\n- [ ] T2 b"}, "or move a task"},
		"need of itself":          {files{"plan.md": "- [ ] T1 a (depends on T1)"}, "plan.md:1: task T1 depends on itself"},
		"unknown need":            {files{"plan.md": "- [ ] T1 a\n- [ ] T2 b (depends on T9)"}, `plan.md:2: task T2 depends on "T9"`},
		"unknown need in a line":  {files{"plan.md": "- [ ] T1 a\n  **Depends on**: T9"}, `plan.md:1: task T1 depends on "T9"`},
		"repeated id":             {files{"plan.md": "- [x] T1 a\n- [ ] t1 b"}, "plan.md:2: the id t1 is used twice"},
		"repeated ticket":         {files{"plan.md": "- [ ] AUTH-1 a\n- [ ] AUTH-2 b\n- [ ] AUTH-2 c"}, "plan.md:3: the id AUTH-2 is used twice"},
		"repeated heading":        {files{"plan.md": "### Task 1: a\n### Task 1: b"}, "plan.md:2: the id 1 is used twice"},
		"no title":                {files{"plan.md": "- [ ] a\n- [ ]\n"}, "plan.md:2: task 2 has no title"},
		"open block":              {files{"plan.md": "- [ ] a\n```\n- [ ] b"}, "plan.md:2: this code block never ends"},
		"block closed by another": {files{"plan.md": "- [ ] a\n  ```\n- [ ] b\n  ```\n  x\n  ```\n"}, "plan.md:2: this code block runs into the tasks"},
		"open comment":            {files{"plan.md": "- [ ] a\n<!--\n- [ ] b"}, "plan.md:2: this comment never ends"},
		"Windows-1252":            {files{"plan.md": "- [ ] a\n- [ ] caf\xe9"}, "plan.md:2: line 2 is not valid UTF-8"},
		"UTF-16 without a mark":   {files{"plan.md": "-\x00 \x00"}, "plan.md:1: this is not plain text"},
		"colour codes":            {files{"plan.md": "- [ ] a\n\x1b[32m- [ ] b\x1b[0m"}, "plan.md:2: this line starts with a terminal's colour code"},
		"no plan":                 {files{"plan.md": "Nothing yet."}, "no plan in a usual place"},
		"two plans":               {files{"plan.md": "- [ ] a", "TODO.md": "- [ ] b"}, "more than one plan"},
		"too many tasks":          {files{"plan.md": strings.Repeat("- [ ] a\n", MaxTasks+1)}, "plan.md:10001: the plan has more than 10000 tasks"},
		"too many needs":          {files{"plan.md": strings.Repeat("## Phase\n"+strings.Repeat("- [ ] [P] a\n", 320), 2)}, "more than 100000 dependencies"},

		"Beads cycle":        {files{"issues.jsonl": bead("a", "b") + bead("b", "a")}, "issues.jsonl:1: tasks wait for each other"},
		"Beads unknown need": {files{"issues.jsonl": "\n" + bead("a", "z")}, `issues.jsonl:2: task a depends on "z"`},
		"Beads repeated id":  {files{"issues.jsonl": strings.Repeat(`{"id":"a","title":"t"}`+"\n", 2)}, "issues.jsonl:2: the id a is used twice"},
		"Beads conflict":     {files{"issues.jsonl": bead("a", "b") + "<<<<<<< HEAD\n"}, "issues.jsonl:2: this is not valid JSON"},
		"Beads too many":     {files{"issues.jsonl": strings.Repeat("{}\n", MaxTasks+1)}, "issues.jsonl:10001: the plan has more than"},

		"task-master cycle":        {files{"tasks.json": strings.Replace(taskMasterSample, `[1],`, `[3],`, 1)}, "tasks.json:3: tasks wait for each other"},
		"task-master unknown need": {files{"tasks.json": strings.Replace(taskMasterSample, `"2.2"`, `9`, 1)}, `tasks.json:5: task 3 depends on "9"`},
		"task-master repeated id":  {files{"tasks.json": `{"tasks":[{"id":1,"title":"a"},` + "\n" + `{"id":"1","title":"b"}]}`}, "tasks.json:2: the id 1 is used twice"},
		"task-master cut off":      {files{"tasks.json": taskMasterSample[:140]}, "tasks.json:3: this is not valid JSON"},
		"task-master no tag":       {files{"tasks.json": `{"a":{"tasks":[]},"b":{"tasks":[]}}`}, "use-tag, from a, b"},
		"task-master too many":     {files{"tasks.json": `{"tasks":[` + strings.Repeat("{},\n", MaxTasks) + "{}]}"}, "tasks.json:10001: the plan has more than"},

		"Backlog.md cycle":        {files{"backlog/tasks/a.md": backlogTask("t-1", "To Do", "t-2"), "backlog/tasks/b.md": backlogTask("t-2", "To Do", "t-1")}, "a.md:2: tasks wait for each other"},
		"Backlog.md unknown need": {files{"backlog/tasks/a.md": backlogTask("t-1", "To Do", "t-9")}, `a.md:2: task t-1 depends on "t-9"`},
		"Backlog.md repeated id":  {files{"backlog/tasks/a.md": backlogTask("t-1", "Done", ""), "backlog/tasks/b.md": backlogTask("T-1", "To Do", "")}, "b.md:2: the id T-1 is used twice"},
		"Backlog.md bad YAML":     {files{"backlog/tasks/a.md": backlogTask("t-1", "a: b", "")}, "a.md:4: this is not valid YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(c.files.write(t))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}
