package planfile

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func addSamples(f *testing.F, ending string) {
	for _, sample := range samples {
		if strings.HasSuffix(sample.path, ending) {
			f.Add([]byte(sample.text))
			f.Add([]byte(savings["UTF-16LE"](sample.text)))
		}
	}
}

// fuzzReader checks that a reader either names the file in its error, or returns a sound plan.
func fuzzReader(f *testing.F, ending string, read func(file, text string) (*Plan, error)) {
	addSamples(f, ending)
	file := f.TempDir() + "/tasks/plan" + ending
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := decode(file, content)
		var plan *Plan
		if err == nil {
			plan, err = read(file, text)
		}
		if err == nil {
			checkSound(t, plan)
		} else if !strings.HasPrefix(err.Error(), file+":") {
			t.Fatalf("the error has no place: %v", err)
		}
	})
}

func checkSound(t *testing.T, plan *Plan) {
	if err := Validate(plan.Tasks); err != nil || len(plan.Tasks) == 0 {
		t.Fatalf("%d tasks: %v", len(plan.Tasks), err)
	}
	keys := map[string]bool{"": true}
	byID := map[string]Task{}
	for _, task := range plan.Tasks {
		if keys[task.Key] || task.Line < 1 || (task.Done && task.Skip != "") {
			t.Fatalf("unsound: %+v", task)
		}
		keys[task.Key] = true
		byID[task.ID] = task
	}
	for _, task := range plan.Tasks {
		indirect := map[string]bool{}
		for queue := slices.Clone(task.Needs); len(queue) > 0; queue = queue[1:] {
			need := byID[queue[0]]
			for _, id := range need.Needs {
				if !need.Done && !indirect[id] {
					indirect[id] = true
					queue = append(queue, id)
				}
			}
		}
		if slices.ContainsFunc(task.Needs, func(id string) bool { return indirect[id] }) {
			t.Fatalf("the needs of %s are not reduced: %s", task.ID, summary(plan))
		}
	}
}

func FuzzChecklist(f *testing.F)  { fuzzReader(f, ".md", readChecklist) }
func FuzzBacklog(f *testing.F)    { fuzzReader(f, ".md", readLoneTask) }
func FuzzBeads(f *testing.F)      { fuzzReader(f, ".jsonl", readBeads) }
func FuzzTaskMaster(f *testing.F) { fuzzReader(f, ".json", readTaskMaster) }

func FuzzTick(f *testing.F) {
	addSamples(f, ".md")
	for _, text := range []string{"- [ ] a\n- [ ] a\n  -[] b", "[?] a\n1.[ ]* b", "### Task 1: a\n[ ] b"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		plan, err := ReadMarkdown("plan.md", content)
		if err != nil {
			return
		}
		for place := range min(len(plan.Tasks), 8) {
			checkTick(t, content, plan, place)
		}
	})
}

func checkTick(t *testing.T, content []byte, plan *Plan, place int) {
	task := plan.Tasks[place]
	ticked, found := new(Ticker).Tick(content, task)
	if !found {
		// A heading may have no box, and YAML may have a status that is not on one line.
		if !bytes.Equal(ticked, content) || (plan.Format != "ralphex" && plan.Format != backlogFormat) {
			t.Fatalf("task %s was not found, and the text is %q", task.ID, ticked)
		}
		return
	}
	if again, _ := new(Ticker).Tick(ticked, task); !bytes.Equal(again, ticked) {
		t.Fatalf("a second tick of %s gives %q", task.ID, again)
	}
	after, err := ReadMarkdown("plan.md", ticked)
	if err != nil || len(after.Tasks) != len(plan.Tasks) {
		t.Fatalf("after a tick of %s: %v, in %q", task.ID, err, ticked)
	}
	for i, now := range after.Tasks {
		was := plan.Tasks[i]
		if now.Done != (was.Done || i == place) || now.Key != was.Key || now.ID != was.ID || (i != place && now.Text != was.Text) {
			t.Fatalf("a tick of %s changed %+v to %+v", task.ID, was, now)
		}
	}
}
