package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// sketch writes files as one line each, and then their lines with numbers. Changed words are in «».
func sketch(files []FileDiff) string {
	var out []string
	for _, f := range files {
		out = append(out, strings.Join(strings.Fields(fmt.Sprintf("%s %q +%d -%d %s %s %s", f.Status, f.Path, f.Added, f.Removed, f.OldPath, f.ModeWords(), f.Unshown)), " "))
		for _, hunk := range f.Hunks {
			for _, line := range hunk.Lines {
				text := []rune(line.Text)
				for i := len(line.Changed) - 1; i >= 0; i-- {
					span := line.Changed[i]
					text = []rune(string(text[:span.From]) + "«" + string(text[span.From:span.To]) + "»" + string(text[span.To:]))
				}
				end := map[bool]string{true: " $"}[line.NoNewline]
				out = append(out, fmt.Sprintf("%s %d %d %s%s", line.Kind, line.Old, line.New, Visible(string(text)), end))
			}
		}
	}
	return strings.Join(out, "\n")
}

func TestParsePatch(t *testing.T) {
	for name, c := range map[string]struct{ patch, want string }{
		"words and no newline": {
			"--- a/é.go\n+++ b/é.go\n@@ -7,2 +7,2 @@\n x\n-größe := 1\n\\ No newline at end of file\n+größe := 12\n",
			"modified \"é.go\" +1 -1\nsame 7 7 x\nremoved 8 0 größe := «1» $\nadded 0 8 größe := «12»",
		},
		"a line end that changes, and unseen characters": {
			"--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n-one\r\n+one\n+\u202ea\u200b\u00a0\x00\n",
			"modified \"x\" +2 -1\nremoved 1 0 one«⟨CR⟩»\nadded 0 1 one\nadded 0 2 ⟨U+202E⟩a⟨U+200B⟩⟨U+00A0⟩⟨U+0000⟩",
		},
		"lines that look like labels": {
			"--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- a/y\n+++ b/zzz\n@@ -9 +9,0 @@\n-z\n",
			"modified \"x\" +1 -2\nremoved 1 0 -- a/y\nadded 0 1 ++ b/zzz\nremoved 9 0 z",
		},
		"odd names": {
			"--- /dev/null\n+++ \"b/a\\nb\\303\\251\"\n@@ -0,0 +1 @@\n+x\nFiles a/p and q and b/p and q differ\nFiles \"a/t\\tu\" and /dev/null differ\n",
			"added \"a\\nbé\" +1 -0\nadded 0 1 x\nmodified \"p and q\" +0 -0 not_in_patch\ndeleted \"t\\tu\" +0 -0 not_in_patch",
		},
		"a request with modes and a remark": {
			"diff --git a/a b b/a b\nold mode 100644\nnew mode 100755\ndiff --git a/c b/c\nThe old content is not text.\n--- a/c\n+++ b/c\n@@ -0,0 +1,1 @@\n+x\n",
			"modified \"a b\" +0 -0 plain file → executable\nmodified \"c\" +1 -0\nremark 0 0 The old content is not text.\nadded 0 1 x",
		},
		"a header that hides nothing": {
			"diff --git a/x b/y; rm z\n--- a/x\n+++ b/x\n@@ -1 +1,0 @@\n-x\nrm y\n",
			"\"\" +0 -0\nremark 0 0 diff --git a/x b/y; rm z\nmodified \"x\" +0 -1\nremoved 1 0 x\nremark 0 0 rm y",
		},
		"a secret that was three lines": {
			"--- a/k\n+++ b/k\n@@ -1,1 +1,5 @@\n+a\n+[REDACTED]\n end\n--- a/l\n+++ b/l\n@@ -1 +0,0 @@\n-l\n",
			"modified \"k\" +2 -0\nadded 0 1 a\nadded 0 2 [REDACTED]\nsame 1 5 end\nmodified \"l\" +0 -1\nremoved 1 0 l",
		},
		"a patch that was cut": {
			"--- /dev/null\n+++ b/k\n@@ -0,0 +1,90 @@\n+a\n[... 9 bytes left out ...]\n+z\n",
			"added \"k\" +2 -0\nadded 0 1 a\nremark 0 0 [... 9 bytes left out ...]\nadded 0 0 z",
		},
		"Claude Code's": {"x.go\n-a b\n+a c\n", "\"\" +1 -1\nremark 0 0 x.go\nremoved 0 0 a «b»\nadded 0 0 a «c»"},
		"ACP's":         {"--- a/x\n+++ a/x\n+b\n", "modified \"a/x\" +1 -0\nadded 0 0 b"},
		"Codex's": {
			"*** Begin Patch\n*** Update File: x\n*** Move to: y\n@@ func\n-a\n*** Add File: z\n+b\n*** End Patch",
			"renamed \"y\" +0 -1 x\nremoved 0 0 a\nadded \"z\" +1 -0\nadded 0 0 b",
		},
	} {
		if diff := cmp.Diff(c.want, sketch(ParsePatch(c.patch))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

// A person approves what is shown, so a word anywhere in a patch must be somewhere in the result.
func FuzzAPatchLosesNoWord(f *testing.F) {
	f.Add("diff --git a/x b/x\nnew mode 100755\n--- a/x\n+++ b/", "\n@@ -1 +1 @@\n-a\n+b\n")
	f.Add("--- a/x\n+++ b/x\n@@ -1,2 +1 @@\n-a\n\\ ", "\n")
	f.Add("*** Update File: ", "\n*** Move to: y\nFiles a/x and b/x differ")
	f.Fuzz(func(t *testing.T, before, after string) {
		const word = "_WORD_"
		patch := before + word + after
		if got := fmt.Sprintf("%v", ParsePatch(patch)); !strings.Contains(got, word) {
			t.Errorf("%q gives %s", patch, got)
		}
	})
}

func TestACommentKeepsItsPlace(t *testing.T) {
	for _, place := range []Place{
		{Path: "cart.go", Side: NewSide, Line: 3},
		{Path: "a`b\n\"c\xff", Agent: "coder", Side: OldSide, StartLine: 2, Line: 4, Quote: []string{"````", "", "@judge ```"}},
	} {
		const comment = "Why?\n\n```\nx\n```\n\nSay."
		want := Annotation{Place: place, Author: "user", Text: comment}
		message := CommentText(place, comment)
		if diff := cmp.Diff([]Annotation{want, want}, CommentsIn(message+"\n\n"+message)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestAnAnnotationFollowsItsLine(t *testing.T) {
	for want, place := range map[string]Place{
		"by number":   {Side: NewSide, Line: 1},
		"moved\r":     {Side: NewSide, Line: 9, Quote: []string{"moved"}},
		"gone for me": {Side: OldSide, Line: 2, Quote: []string{"gone for me"}},
		"":            {Side: NewSide, Line: 1, Quote: []string{"}"}},
	} {
		file := ParsePatch("--- a/x\n+++ b/x\n@@ -1,2 +1,4 @@\n by number\n-gone for me\n+moved\r\n+}\n+}\n")[0]
		file.Annotate(Annotation{Place: place})
		got := ""
		for _, line := range file.Hunks[0].Lines {
			if line.Annotations != nil {
				got = line.Text
			}
		}
		if got != want || (want == "") != (len(file.Annotations) == 1) {
			t.Errorf("%+v is on %q, not on %q", place, got, want)
		}
	}
}
