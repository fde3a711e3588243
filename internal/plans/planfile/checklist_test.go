package planfile

import "testing"

func TestChecklists(t *testing.T) {
	for name, c := range map[string]struct{ text, want, notice string }{
		"bullets":                 {"* [ ] a\n+ [X] b\n1. [ ] c\n-[] d\n[ ] e\n- [✔️] f", "1 a | 2 b (done) | 3 c <1,2 | 4 d <3 | 5 e <4 | 6 f (done)", ""},
		"no boxes":                {"- [x](https://example.com)\n- []string is slow\n- [P] a note\n\n[x]: y\n- [ ] a", "1 a", ""},
		"signs":                   {"- [?] a\n- [-] b\n- [!] c", "1 a | 2 b <1 | 3 c <2", "counts as not done: 1 (line 1), 2 (line 2), 3 (line 3)."},
		"code and comments":       {"```\n- [ ] no\n```\n<!--\n- [ ] no\n-->\n- [ ] a <!-- no -->\n  ~~~\n  - [ ] no\n  ~~~", "1 a", ""},
		"between two rules":       {"---\nNote: soon\n- [ ] a\n---\n- [ ] b", "1 a | 2 b <1", ""},
		"nested boxes are steps":  {"- [ ] a\n  - [ ] step\n- [ ] b", "1 a | 2 b <1", ""},
		"a slip of one space":     {"- [ ] a\n - [ ] b", "1 a | 2 b <1", ""},
		"a quoted box":            {"- [ ] a\n> - [ ] b", "1 a", "left out, first on line 2"},
		"a box in a heading":      {"- [ ] a\n## [ ] b", "1 a", "left out, first on line 2"},
		"a box in a code span":    {"`- [ ] ID Title`\n- [ ] a", "1 a", ""},
		"a box in bold":           {"- [ ] a\n- **[ ] b**", "1 a", "left out, first on line 2"},
		"a ticked parent":         {"- [x] a\n  - [ ] step", "1 a (done)", "though it has open steps: 1 (line 1)."},
		"an open parent":          {"- [ ] 1. a\n  - [x] 1.1 step", "1 a", ""},
		"struck out":              {"- [ ] ~~a~~\n- [ ] ~~b~~ c", "1 ~~a~~ (skip) | 2 ~~b~~ c <1", ""},
		"words that are no ids":   {"- [ ] S3 upload\n- [ ] Fix it\n- [ ] 404 page", "1 S3 upload | 2 Fix it <1 | 3 404 page <2", ""},
		"a guess keeps the title": {"- [ ] IPv4 support\n- [ ] IPv6 support", "IPv4 IPv4 support | IPv6 IPv6 support <IPv4", ""},
		"tickets":                 {"- [ ] AUTH-1: a\n- [ ] [AUTH-2] b", "AUTH-1 a | AUTH-2 b <AUTH-1", ""},
		"a place that is taken":   {"- [ ] a\n- [ ] 1. b", "1-2 a | 1 b <1-2", ""},

		"a need further down":         {"- [ ] T1 a (depends on t2)\n- [ ] T2 b (depends on nothing)\n- [ ] T3 c", "T1 a <T2 | T2 b | T3 c <T1", ""},
		"a range":                     {"- [ ] T1 [P] a\n- [ ] T2 [P] b\n- [ ] T3 [P] c\n- [ ] T4 d (depends on T1-T3)", "T1 a | T2 b | T3 c | T4 d <T1,T2,T3", ""},
		"needs are reduced":           {"- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n- [ ] T4 d (depends on T1, T3)", "T1 a | T2 b <T1 | T3 c <T2 | T4 d <T3", ""},
		"nothing goes through done":   {"- [ ] T1 a\n- [x] T2 b (depends on T1)\n- [ ] T3 c (depends on T1 and T2)", "T1 a | T2 b <T1 (done) | T3 c <T1,T2", ""},
		"a need in prose":             {"- [ ] T1 a\n- [ ] T2 b (depends on the schema)", "T1 a | T2 b <T1", "not all ids waits for all the tasks above it: T2 (line 2)."},
		"a need on a line of its own": {"- [ ] T1 [P] a\n- [ ] T2 [P] b\n  Depends on: T1", "T1 a | T2 b <T1", ""},
		"markers in code":             {"- [ ] a\n- [ ] Parse `[P]` and `(depends on T9)`", "1 a | 2 Parse `[P]` and `(depends on T9)` <1", ""},

		"Kiro's flat subtasks": {"- [ ] 1. a\n- [ ] 1.1 step\n- [ ] 2. b", "1 a | 2 b <1", ""},
		"Kiro's waves": {
			"- [ ] 1. a\n  - [ ] 1.1 s\n- [ ] 2. b\n- [ ] 3. c\n## Task Dependency Graph\n```json\n" + `{"waves":[{"tasks":["1.1","2"]},{"tasks":[3]}]}` + "\n```",
			"1 a | 2 b | 3 c <1,2", "",
		},
		"cc-sdd": {"- [ ] 1. a (P)\n  - [ ] 1.1 s\n- [ ] 2. b (P)\n- [ ] 3. c (P)\n  - _Depends: 1.1_", "1 a | 2 b | 3 c <1", ""},

		"ralphex headings":         {"### Task 1: a\n- [x] s\n### Task 2 - b\n- [ ] s\n### Task C: c", "1 a (done) | 2 b <1 | C c <2", ""},
		"ralphex subsection":       {"### Task 1: a\n- [x] s\n### Wrap up\n- [ ] s", "1 a", "are steps of the task above: 1 (line 1)."},
		"ralphex boxes outside":    {"### Task 1: a\n- [ ] s\n## Success\n- [ ] fast", "1 a", "left out, first on line 4"},
		"ids under a task heading": {"### Task 1: a\n- [ ] T1 b\n- [ ] T2 c", "T1 b | T2 c <T1", ""},
	} {
		t.Run(name, func(t *testing.T) { check(t, mustParse(t, c.text), c.want, c.notice) })
	}
}
