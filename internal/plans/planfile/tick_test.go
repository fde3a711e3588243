package planfile

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestTickChangesNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		place int
		// edits are pairs of an old text and a new one.
		edits []string
	}{
		"Markdown":      {plainSample, 3, []string{"[ ] T4", "[x] T4"}},
		"spec-kit":      {specKitSample, 1, []string{"[ ] **T002", "[x] **T002"}},
		"Kiro":          {kiroSample, 1, []string{"[ ] 2. ", "[x] 2. ", "[-] 2.1", "[x] 2.1", "[ ] 2.2", "[x] 2.2"}},
		"ralphex":       {ralphexSample, 1, []string{"[ ] test", "[x] test", "[ ] mind", "[x] mind"}},
		"Backlog.md":    {backlogSample, 0, []string{"To Do", "Done"}},
		"quoted status": {backlogTask("t-1", "'To Do'", ""), 0, []string{"To Do", "Done"}},
		"a copy":        {"- [ ] a\n* [ ] a\n+ [ ] a\n", 1, []string{"* [ ]", "* [x]"}},
		"done already":  {"- [X] a\n  - [ ] s\n", 0, nil},
	} {
		task := mustParse(t, c.text).Tasks[c.place]
		want := strings.NewReplacer(c.edits...).Replace(c.text)
		for saving, save := range savings {
			got, found := new(Ticker).Tick([]byte(save(c.text)), task)
			if !found || string(got) != save(want) {
				t.Errorf("%s, %s: found is %v, and the text %q", name, saving, found, got)
			}
		}
	}
}

// Each case ticks the last task of one version in another. No wanted text means that it must not be found.
func TestTickInAnotherVersion(t *testing.T) {
	for name, c := range map[string]struct{ read, now, want string }{
		"moved":                {"- [ ] a", "- [ ] b\n- [ ] a", "- [ ] b\n- [x] a"},
		"heading renamed":      {"## A\n- [ ] a", "## B\n- [ ] a", "## B\n- [x] a"},
		"text edited":          {"- [ ] a", "- [ ] a\n  More.", "- [x] a\n  More."},
		"namesake added":       {"## B\n- [ ] a", "## A\n- [ ] a\n## B\n- [ ] a", "## A\n- [ ] a\n## B\n- [x] a"},
		"namesake removed":     {"## A\n- [ ] a\n## B\n- [ ] a", "## B\n- [ ] a", "## B\n- [x] a"},
		"a cycle elsewhere":    {"- [ ] a", "- [ ] T1 b (depends on T1)\n- [ ] a", "- [ ] T1 b (depends on T1)\n- [x] a"},
		"only a namesake":      {"## A\n- [ ] a\n## B\n- [ ] a", "## A\n- [ ] a", ""},
		"id used again":        {"- [ ] T1 a", "- [ ] T1 b", ""},
		"now in code":          {"- [ ] a", "```\n- [ ] a\n```", ""},
		"a heading, no box":    {"### Task 1: a", "### Task 1: a", ""},
		"another tracker task": {backlogTask("t-1", "To Do", ""), backlogTask("t-2", "To Do", ""), ""},
		"not UTF-8":            {"- [ ] a", "- [ ] a\n\n\xe9", ""},
	} {
		tasks := mustParse(t, c.read).Tasks
		got, found := new(Ticker).Tick([]byte(c.now), tasks[len(tasks)-1])
		want := c.want
		if want == "" {
			want = c.now
		}
		if found != (c.want != "") || string(got) != want {
			t.Errorf("%s: found is %v, and the text %q", name, found, got)
		}
	}
}

func TestTickUsesTheBoardsOwnStatus(t *testing.T) {
	text := backlogTask("t-1", "New", "")
	plan := mustRead(t, files{"backlog/config.yml": "statuses:\n  - New\n  - 'Live: yes'\n", "backlog/tasks/a.md": text}.write(t))
	if got, _ := new(Ticker).Tick([]byte(text), plan.Tasks[0]); string(got) != backlogTask("t-1", `"Live: yes"`, "") {
		t.Errorf("got %q", got)
	}
}

func TestOneTickerGivesWhatNewOnesDo(t *testing.T) {
	const oddBoxes = "- [ ] a\n- [] b\n- [ ] c\n  - [  ] step\n- [~] d\n- [ ] d\n"
	var kept Ticker
	for _, text := range []string{plainSample, specKitSample, kiroSample, ralphexSample, oddBoxes} {
		tasks := mustParse(t, text).Tasks
		for saving, save := range savings {
			content := []byte(save(text))
			for i, task := range slices.Concat(tasks, tasks) {
				want, wantFound := new(Ticker).Tick(content, task)
				got, found := kept.Tick(content, task)
				if found != wantFound || !bytes.Equal(got, want) {
					t.Fatalf("%s, task %s: got %q, want %q", saving, task.ID, got, want)
				}
				// The second task's commit does not land, so the third meets the earlier text.
				if i != 1 {
					content = got
				}
			}
		}
	}
}

func TestATickerDoesNotParseItsOwnTextAgain(t *testing.T) {
	const text = "- [ ] a\n- [ ] b\n"
	tasks := mustParse(t, text).Tasks
	var ticker Ticker
	content, _ := ticker.Tick([]byte(text), tasks[0])
	parsed := ticker.items[0]
	if ticker.Tick(content, tasks[1]); ticker.items[0] != parsed {
		t.Error("the text was parsed again")
	}
}
