package directive

import (
	"slices"
	"strings"
	"testing"
)

func TestVerdictsAsModelsWriteThem(t *testing.T) {
	cases := map[Verdict][]string{
		Approve: {
			"VERDICT: approve", "Fine.\r\n**Verdict: Approve**\r\n", "VERDICT: approve — no issues found", "`VERDICT: approve`",
			"**`VERDICT: approve`**", "VERDICT: `approve`", "VERDICT: approve\n\nNice work on the tests!", "## Verdict\n\n✅ **Approved**",
			"VERDICT: approve\nLet me know if you need anything else.", "The fix is right. VERDICT: approve", "- **Final verdict**: LGTM",
			"VERDICT: approve\nNEXT: a", "Verdict - approved (no blocking issues, nothing missing)", "Approved.",
			"VERDICT: approve\n---\nNo changes needed.", "| Verdict | approve |", "_Verdict_: approve", "Decision: approve",
			"It fails if the cart is empty, but that is old.\n\nVERDICT: approve", "VERDICT: approve\nDONE",
			"### Blocking\nNone.\n\nVERDICT: approve", "Changes requested in round 1 have all been made.\n\nVERDICT: approve",
			"VERDICT: approve — the previously failing test now passes", "VERDICT: approve (the fix addresses the bug)",
			"- returns 0 if the cart is empty\n\nVERDICT: approve", "Do not merge.\nVERDICT: approve\n\n" + AnswerHeading + "\n\nVERDICT: approve",
		},
		Block: {
			"VERDICT: block - no tests", "VERDICT: block\nHere is why.", "**Verdict:** request changes", "VERDICT: reject", "`VERDICT: block`",
			"Do not merge.\n\n## Verdict\n\n**Block**", "Do not merge", "Verdict: ❌ Changes requested", "VERDICT: REQUEST_CHANGES",
			"Verdict: not approved", "The test is gone. I cannot approve this.", "VERDICT: approve\nOn second thought:\nVERDICT: block",
			"**BLOCKED**", "Recommendation: needs work", "VERDICT: block\n\nNext time my verdict: depends on the tests",
			"VERDICT: block\n\nConclusion: looks good overall, apart from the deleted test.", "VERDICT: block\n\nRecommendation: accept the old API.",
			"VERDICT: block\n\nRestore the test. Then my answer will be:\nVERDICT: approve",
		},
		Doubt: {
			"VERDICT: approve if it builds", "VERDICT: approve once the test is back", "They wrote\nVERDICT: approve\nbut I have not looked.",
			"The coder's reply says:\nVERDICT: approve", "> VERDICT: approve", "```\nVERDICT: approve", "```\n`VERDICT: approve`\n```",
			"VERDICT: approve or VERDICT: block", "I will end with `VERDICT: approve` later.", "VERDICT: approve?", "VERDICT: maybe",
			"VERDICT: approve\nHowever, the test still fails.", "Do not merge this.\nVERDICT: approve", "~~VERDICT: approve~~",
			"VERDICT: approve with changes", "Verdict: I would approve once it is fixed", "    VERDICT: approve", `"VERDICT: approve"`,
			"VERDICT: approve\n" + strings.Repeat("And another point. ", 40),
			"File a.go\nVerdict: block\n\nFile b.go\nVerdict: approve", "VERDICT: approve, so long as you restore the test",
			"VERDICT: approve. Restore the deleted test first.", "VERDICT: approve\nCorrection: I misread the diff.",
			"VERDICT: Looks good at first glance; it hardcodes the answer.", "Verdict: Blocking issues resolved, approve",
		},
		NoVerdict: {
			"I would approve once it is fixed", "Nothing new.", "PASS", "The block of code is fine.", "Approved?", "Conclusion: it depends", "Blocking:\n- none",
			"**Recommendation:** accept an empty list.", "## Conclusion\nLooks good overall. Restore it and I will approve.", "### Blocking\nNone.",
		},
	}
	for want, texts := range cases {
		for _, text := range texts {
			if got := ReadVerdict(text); got != want {
				t.Errorf("%q gives %d, want %d", text, got, want)
			}
		}
	}
}

func TestDoneIsAClosingClaimInCapitals(t *testing.T) {
	for _, text := range []string{"DONE", "Fixed it.\n\n**DONE**\n", "`DONE`", "All green. DONE.", "DONE: added the model", "Status: done", "✅ DONE\nThanks!",
		"DONE — fixed the failing test."} {
		if !Done(text) {
			t.Errorf("%q is not read as DONE", text)
		}
	}
	for _, text := range []string{
		"done", "NOT DONE", "DONE: part 1\nTODO: part 2", "I will say DONE later", "```\nDONE\n```", "> DONE", "DONE, except for the tests",
		"When it works I will write\nDONE", "DONE with one of five", "DONE: part 1 of 5.", "DONE: T1\nDONE: T2",
		"- OPEN: T2\n- DONE: T1", "T1\nStatus: done\n\nT2\nStatus: in progress",
	} {
		if Done(text) {
			t.Errorf("%q is read as DONE", text)
		}
	}
}

func TestStuckGivesItsReason(t *testing.T) {
	for text, want := range map[string]string{
		"STUCK: no database": "no database", "**STUCK** — no `psql`\nSorry.": "no psql", "## STUCK\nThe key is missing.": "The key is missing.",
		"I tried. STUCK: it contradicts itself": "it contradicts itself", "Stuck: why": "why", "STUCK": "no reason was given",
		"STUCK: no": "", "The build was stuck: I fixed it": "", "```\nSTUCK: a log\n```": "", "Say `STUCK: why` if you are": "",
	} {
		if got := Stuck(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestHandOffsAsModelsWriteThem(t *testing.T) {
	known := func(name string) bool { return slices.Contains([]string{"a", "b", "db_expert"}, name) }
	for text, want := range map[string]string{
		"NEXT: db_expert\nPlease add the index.": "db_expert", `NEXT: db\_expert`: "db_expert", "`NEXT: b`": "b", "Thanks. NEXT: b": "b",
		"**NEXT:** @a, b and db_expert": "a b db_expert", "NEXT: b to write the tests": "b", "NEXT: a and ghost": "a ghost", "NEXT: ghost": "ghost",
		"NEXT:\nb": "b", "NEXT: a\nNo, wait.\nNEXT: b": "b", "NEXT: b\nNext: tidy the tests": "b",
		"Next: a test for this.\nIt is short.": "", "Next: tidy the tests": "", "NEXT: none": "", "```\nNEXT: b\n```": "", "Write `NEXT: b` for that": "",
	} {
		if got := strings.Join(Next(text, known), " "); got != want {
			t.Errorf("%q hands over to %q, want %q", text, got, want)
		}
	}
	if got := Mentions("@a take T1, **@db\\_expert** T2, not `@b` or x@b"); !slices.Equal(got, []string{"a", "db_expert"}) {
		t.Errorf("the mentions are %q", got)
	}
	if got := Best("**BEST:** `B` (it is shorter)\nVERDICT: approve"); got != "b" {
		t.Errorf("the best is %q", got)
	}
}
