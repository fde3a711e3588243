package threadfile

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func isKnown(project string) bool {
	return strings.EqualFold(project, "api") || project == "@acme/web"
}

type turn struct {
	Heading Heading
	Text    string
}

// A reading is all that a file says.
type reading struct {
	Head       Head
	Turns      []turn
	Resolution *Resolution
}

func read(text string) reading {
	f := Parse(text, isKnown)
	r := reading{Head: f.Head, Resolution: f.Resolution}
	for _, block := range f.Blocks {
		r.Turns = append(r.Turns, turn{block.Heading, block.Text})
	}
	return r
}

func (r reading) render() string {
	text := r.Head.Render()
	for _, turn := range r.Turns {
		text += Turn(turn.Heading, turn.Text)
	}
	if r.Resolution != nil {
		text += r.Resolution.Render()
	}
	return text
}

const clean = `---
kind: task-board
---

# Thread: Totals in cents

**From:** api
**To:** @acme/web, billing
**Started:** 2026-03-01T09:00:00Z
**Status:** resolved

---

## api @ 2026-03-01T09:00:00Z [claude]

Totals become integers.

- [ ] update the cart

## @acme/web @ 2026-03-01T09:30:00Z

## Meet @ noon
## Write to bob@example.com

**Resolution:** is a word that prose may use

---

**Resolution:** done
**Resolved by:** api @ 2026-03-01T10:00:00Z [codex]
`

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	want := reading{
		Head{"kind: task-board", "Totals in cents", "", "api", []string{"@acme/web", "billing"}, "2026-03-01T09:00:00Z", "resolved"},
		[]turn{
			{Heading{"api", "2026-03-01T09:00:00Z", "claude"}, "Totals become integers.\n\n- [ ] update the cart"},
			{Heading{"@acme/web", "2026-03-01T09:30:00Z", ""}, "## Meet @ noon\n## Write to bob@example.com\n\n**Resolution:** is a word that prose may use"},
		},
		&Resolution{"done", Heading{"api", "2026-03-01T10:00:00Z", "codex"}},
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             replace("\n", "\r\n"),
		"BOM":              bom + clean,
		"blank first line": "\n" + clean,
		"no final newline": strings.TrimSpace(clean),
		"letter case":      replace("Thread", "THREAD", "From", "FROM", "To:", "to:", "Status:** r", "status:** R", "Resolution:** d", "RESOLUTION:** d", "Resolved by", "Resolved By"),
		"colon outside":    replace("From:**", "From**:", "Resolved by:**", "Resolved by**:"),
		"no stars":         replace("**To:**", "To:", "**Status:**", "- Status:"),
		"other labels":     replace("From", "Started by", "Started", "Date"),
		"a comment":        replace("billing", "billing   # or `all`"),
		"other spacing":    replace("## api @ ", "##\tapi@", " [claude]", "[ claude ] ", "---\n", "--- \n"),
	} {
		if diff := cmp.Diff(want, read(text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestARuleAboveTheHeadIsNoFrontMatter(t *testing.T) {
	if diff := cmp.Diff(Head{Subject: "Local", To: []string{"api"}}, read("---\n# Local\n**To:** api\n---\n## api @ now\nhello").Head); diff != "" {
		t.Error(diff)
	}
}

func TestSpellingsOfATime(t *testing.T) {
	utc, local := time.Date(2026, 3, 1, 14, 5, 0, 0, time.UTC), time.Date(2026, 3, 1, 14, 5, 0, 0, time.Local)
	for text, want := range map[string]time.Time{
		"2026-03-01T14:05:00Z": utc, "2026-03-01t14:05:00.000z": utc, "2026-03-01T15:05+01:00": utc, "2026-03-01 09:05:00 -0500": utc,
		"Sun, 01 Mar 2026 14:05:00 GMT": utc, "Sun Mar  1 14:05:00 UTC 2026": utc,
		"2026-03-01 14:05": local, "2026/3/1 14:05": local, "1.3.2026 14:05": local, "March 1, 2026 2:05 pm": local,
		"03/01/2026 14:05": {}, "yesterday": {},
	} {
		if got, ok := ParseTime(text); !got.Equal(want) || ok == want.IsZero() {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
		// Under a known project's name, any spelling heads a turn.
		turns := read("## api @ " + text + " [bob]\nhello").Turns
		if diff := cmp.Diff([]turn{{Heading{"api", oneLine(text), "bob"}, "hello"}}, turns); diff != "" {
			t.Error(diff)
		}
	}
}

// hazards are lines that mean something to the parser.
var hazards = []string{
	"", " ", "\r", `\`, bom, "---", "```", "````go", "~~~", "# Title", "- [ ] task", "**Status:** resolved", "**Id:** abcdefgh",
	"## api @ 2026-03-01T09:00:00Z [user]", "##\tapi@now", "## other @ 2026-03-01T09:00:00Z", "### section:tasks",
	"**Resolution:** done", "**resolved by**: api @ now", closedMark, refusalMark + "no", "\u2028",
}

func texts() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.SampledFrom(hazards), rapid.SampledFrom(hazards), rapid.StringN(0, 5, -1))
	line := rapid.Map(rapid.SliceOfN(piece, 1, 2), func(pieces []string) string { return strings.Join(pieces, "") })
	return rapid.Map(rapid.SliceOfN(line, 0, 8), func(lines []string) string { return strings.Join(lines, "\n") })
}

func TestRenderAndParseRoundTrip(t *testing.T) {
	headings := rapid.Custom(func(t *rapid.T) Heading {
		project := rapid.SampledFrom([]string{"api", "@acme/web", "not linked, now [old]", "café"}).Draw(t, "project")
		at := time.UnixMilli(rapid.Int64Range(0, 1<<42).Draw(t, "time"))
		return NewHeading(project, at, rapid.StringMatching(`[a-z0-9-]{0,8}`).Draw(t, "agent"))
	})
	rapid.Check(t, func(t *rapid.T) {
		given := reading{Head: Head{
			FrontMatter: rapid.SampledFrom([]string{"", "kind: board\nitems:\n  - a"}).Draw(t, "front matter"),
			Subject:     texts().Draw(t, "subject"), ID: "abcdefgh", From: "api", To: []string{"@acme/web", "café"}, Started: "now", Status: "open",
		}}
		for range rapid.IntRange(1, 4).Draw(t, "turns") {
			given.Turns = append(given.Turns, turn{headings.Draw(t, "heading"), texts().Draw(t, "text")})
		}
		if rapid.Bool().Draw(t, "resolved") {
			given.Resolution = &Resolution{texts().Draw(t, "resolution"), headings.Draw(t, "by")}
		}
		file := given.render()

		given.Head.Subject = oneLine(given.Head.Subject)
		for i := range given.Turns {
			given.Turns[i].Text = Normal(given.Turns[i].Text)
		}
		if given.Resolution != nil {
			given.Resolution.Text = oneLine(given.Resolution.Text)
		}
		if diff := cmp.Diff(given, read(file)); diff != "" {
			t.Fatalf("%s\n%s", diff, file)
		}
		// grome knows no fences, and takes any such line for a turn.
		headed := 0
		for line := range strings.Lines(file) {
			if strings.HasPrefix(line, "##") && strings.Contains(line, "@") {
				headed++
			}
		}
		if headed != len(given.Turns) {
			t.Fatalf("%d lines look like a heading:\n%s", headed, file)
		}
	})
}

// checkEdits holds for any file: parsing loses nothing, and no edit of rota's changes a turn.
func checkEdits(t rapid.TB, text string) {
	f, before := Parse(text, isKnown), read(text).Turns
	if got := f.String(); got != strings.TrimLeft(text, bom) {
		t.Fatalf("without edits, %q becomes %q", text, got)
	}
	if len(before) == 0 {
		return
	}
	for i, block := range f.Blocks {
		for j, box := range block.Boxes {
			f.SetBox(i, j, !box.Done)
		}
		if block.Text != "" {
			f.Refuse(i, "no")
		}
	}
	added := turn{NewHeading("api", time.Unix(0, 0), "bob"), Normal(text)}
	f.SetStatus("paused")
	f.Add(Turn(added.Heading, added.Text))
	unticked := strings.NewReplacer("[x]", "[ ]", "[X]", "[ ]").Replace
	sameText := cmp.Comparer(func(a, b string) bool { return unticked(a) == unticked(b) })
	if diff := cmp.Diff(append(before, added), read(f.String()).Turns, sameText, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s\nbefore: %q\nafter: %q", diff, text, f.String())
	}
}

func TestEditsChangeNoTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkEdits(t, texts().Draw(t, "head")+"\n## api @ now\n"+texts().Draw(t, "body"))
	})
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(bom + strings.ReplaceAll(clean, "\n", "\r\n"))
	for _, line := range hazards {
		f.Add("## api @ now\n- [x] a\n" + line)
	}
	f.Fuzz(func(t *testing.T, text string) { checkEdits(t, text) })
}
