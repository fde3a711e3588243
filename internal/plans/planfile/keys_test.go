package planfile

import "testing"

// Each case compares the last task of two versions of a file.
func TestKeys(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		same          bool
	}{
		"ticked":                         {"- [ ] a\n  - [ ] s", "- [X] a\n  - [x] s", true},
		"a task added":                   {"- [ ] a", "- [ ] b\n- [ ] a", true},
		"renumbered":                     {"- [ ] 1. a", "- [ ] 1. b\n- [ ] 2. a", true},
		"a heading renumbered":           {"### Task 1: a\n- [ ] s", "### Task 2: a\n- [x] s", true},
		"markers added":                  {"- [ ] a", "- [ ] T1 b\n- [ ] [P] a (depends on T1)", true},
		"a namesake added or removed":    {"## B\n- [ ] Test", "## A\n- [ ] Test\n## B\n- [ ] Test", true},
		"moved to another stage":         {"## Later\n- [ ] a", "# Backlog\n## Now\n- [ ] a", true},
		"a mark on the heading":          {"## API\n- [ ] a", "## API ✅\n- [ ] a", true},
		"an id under another heading":    {"## A\n- [ ] T1 a", "## B\n- [ ] T1 a", false},
		"an id with another text":        {"- [ ] T1 a\n  Billing.", "- [ ] T1 a\n  Search.", false},
		"accents encoded otherwise":      {"## Caf\u00e9\n- [ ] Th\u00e9", "## Cafe\u0301\n- [ ] The\u0301", true},
		"an id used again":               {"- [ ] T1 a", "- [ ] T1 b", false},
		"a title under another heading":  {"## Billing\n- [ ] Test", "## Search\n- [ ] Test", false},
		"a title under another bullet":   {"- Billing\n  - [ ] Test", "- Search\n  - [ ] Test", false},
		"a title in the file's new plan": {"# Billing\n- [ ] Test", "# Search\n- [ ] Test", false},
		"a title with another text":      {"- [ ] Test\n  Billing.", "- [ ] Test\n  Search.", false},
		"a title in another project":     {"- [ ] Test (in web)", "- [ ] Test (in api)", false},
	} {
		before := mustParse(t, c.before).Tasks
		after := mustParse(t, c.after).Tasks
		if same := before[len(before)-1].Key == after[len(after)-1].Key; same != c.same {
			t.Errorf("%s: same is %v", name, same)
		}
	}
}

func TestACopyDoesNotInheritTheKeyOfADeletedOne(t *testing.T) {
	three := mustParse(t, "- [ ] a\n- [ ] a\n- [ ] a").Tasks
	for _, task := range mustParse(t, "- [ ] a\n- [ ] a").Tasks {
		if task.Key == three[0].Key {
			t.Errorf("task %s has the key of the deleted one", task.ID)
		}
	}
}

func TestEachTagHasItsOwnKeys(t *testing.T) {
	const list = `{"tasks":[{"id":1,"title":"Set up"}]}`
	key := func(text string) string { return mustRead(t, files{"tasks.json": text}.write(t)).Tasks[0].Key }
	master := key(`{"master":` + list + `}`)
	if key(`{"next":`+list+`}`) == master {
		t.Error("two tags share a key")
	}
	if key(list) != master {
		t.Error("the move to tags changed a key")
	}
}
