package planfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func backlogTask(id, status, needs string) string {
	return fmt.Sprintf("---\nid: %s\ntitle: Work\nstatus: %s\ndependencies: [%s]\n---\n", id, status, needs)
}

func TestTrackers(t *testing.T) {
	const twoTags = `{"master":{"tasks":[{"id":1,"title":"a"}]},"next":{"tasks":[{"id":1,"title":"b"}]}}`
	for name, c := range map[string]struct {
		files        files
		want, notice string
	}{
		"Backlog.md's numbers, old prefixes and completed tasks": {files{
			"backlog/tasks/back-10.md":        backlogTask("BACK-10", "To Do", "task-002, back-1"),
			"backlog/tasks/back-2.md":         backlogTask("BACK-2", "In Progress", ""),
			"backlog/completed/back-1 - a.md": backlogTask("BACK-1", "Done", ""),
		}, "BACK-2 Work | BACK-10 Work <BACK-2", "count as not done: BACK-2."},
		"Backlog.md's own statuses": {files{
			"backlog/config.yml":     "statuses: [New, Shipped]\nonStatusChange: 'touch ran\n",
			"backlog/tasks/a.md":     backlogTask("t-1", "shipped", ""),
			"backlog/tasks/b.md":     backlogTask("t-2", "New", "t-1"),
			"backlog/tasks/notes.md": "Notes",
		}, "t-1 Work (done) | t-2 Work <t-1", "left out: notes.md."},
		"Beads that cannot run": {files{"issues.jsonl": `{"id":"a","title":"t","status":"deferred"}
			{"id":"b","title":"t","dependencies":[{"depends_on_id":"a","type":"blocks"}]}
			{"id":"c","title":"t","dependencies":[{"depends_on_id":"e","type":"conditional-blocks"}]}
			{"id":"d","title":"t","dependencies":[{"depends_on_id":"external:x:y","type":"blocks"}]}
			{"id":"e","title":"t","issue_type":"epic"}`,
		}, "a t (skip) | b t <a (skip) | c t (skip) | d t (skip) | e t", "export"},
		"task-master without tags": {files{"tasks.json": `{"tasks":[{"id":1,"title":"a","status":"cancelled"},{"id":2,"title":"b","status":"blocked"}]}`},
			"1 a (done) | 2 b (skip)", "Cancelled tasks count as done: 1."},
		"task-master's default tag": {files{"tasks.json": twoTags}, "1 a", `only "master" is read`},
		"task-master's current tag": {files{".taskmaster/tasks/tasks.json": twoTags, ".taskmaster/state.json": `{"currentTag":"next"}`}, "1 b", `only "next" is read`},
	} {
		t.Run(name, func(t *testing.T) { check(t, mustRead(t, c.files.write(t)), c.want, c.notice) })
	}
}

func TestOneTaskOfABacklog(t *testing.T) {
	dir := files{
		"tasks/a.md": backlogTask("t-1", "Done", ""),
		"tasks/b.md": backlogTask("t-2", "To Do", "t-1"),
		"tasks/c.md": backlogTask("t-3", "To Do", "t-2"),
	}.write(t)
	check(t, mustRead(t, filepath.Join(dir, "tasks/b.md")), "t-2 Work", "")
	if _, err := Read(filepath.Join(dir, "tasks/c.md")); err == nil || !strings.Contains(err.Error(), "t-2, which is not done") {
		t.Errorf("got %v", err)
	}
}

func TestTrackersKeepTextAndPriority(t *testing.T) {
	for _, c := range []struct {
		path, content   string
		place, priority int
		text            string
	}{
		{"backlog/tasks/a.md", backlogSample, 0, 1, "## Acceptance Criteria\n- [ ] #1 Totals are in cents"},
		{"issues.jsonl", beadsSample, 0, 2, "Edit shop/model.go."},
		{"tasks.json", taskMasterSample, 1, -1, "Subtask 1 (pending): Totals\n\nSubtask 2 (pending): Taxes"},
	} {
		task := mustRead(t, files{c.path: c.content}.write(t)).Tasks[c.place]
		if task.Priority != c.priority || task.Text != c.text {
			t.Errorf("%s: got %+v", c.path, task)
		}
	}
}
