package render

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	goldhtml "github.com/yuin/goldmark/v2/renderer/html"
	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// reportOf has a text in each place that a user or an agent can fill.
func reportOf(text string) view.Report {
	used := threads.Usage{InputTokens: 123_456_789, AtLeastUSD: 1234.5}
	work := view.Work{
		Outcome: text, Changes: view.DiffstatOf(view.FromFiles, []view.FileChange{{Path: text, Agent: text}, {Path: text, Test: true}}),
		Evidence: []view.Evidence{{Kind: "check", By: text, Command: text, Says: text}, {Kind: "verdict", By: text, Says: text}},
		Denied:   []view.Denial{{Agent: text, Call: text}}, Children: []view.Child{{ID: "c", Subject: text}}, Problems: []string{text}, Next: "rota status",
	}
	engine := view.Engine{Runner: "native", Model: text}
	return view.Report{
		Project: text, Since: time.Unix(1, 0), Needs: []view.Need{{Text: text, Command: "rota status"}}, Problems: []string{text},
		Plans: []view.PlanReport{{
			PlanSummary: view.PlanSummary{ID: "p", Title: text, Status: view.PlanPaused, Detail: text},
			Tasks:       []view.TaskReport{{Task: view.Task{ID: "T1", Title: text, Detail: text, Status: plans.Landed}, Active: true, Work: work}},
		}},
		Threads:  []view.ThreadReport{{ID: "t", Subject: text, Detail: text, Status: threads.Paused, Merged: []string{text}, Work: work}},
		Sessions: []view.SessionReport{{ID: "s", Subject: text, Engine: engine}},
		Totals: view.Totals{
			Spending: view.Spending{Usage: used}, Agents: []view.AgentTotal{{Engine: engine, Usage: used, Unmetered: true}},
			Pairings: []view.Pairing{{Coders: []string{text}, Reviewers: []string{text, text}}},
		},
	}
}

var (
	codeElement = regexp.MustCompile(`(?s)<code>.*?</code>`)
	anyTag      = regexp.MustCompile(`<[^>]*>`)
)

// asPasted returns a report's text, and its HTML as a forge that allows HTML would render it.
func asPasted(t rapid.TB, text string) (markdown, page string) {
	var written, rendered strings.Builder
	if err := WriteReport(&written, reportOf(text)); err != nil {
		t.Fatal(err)
	}
	source := []byte(written.String())
	tree := parser.New(parser.WithExtensions(
		extension.NewLinkifyParser(), extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser(),
	)).Parse(source)
	renderer := goldhtml.New(goldhtml.WithUnsafe(), goldhtml.WithExtensions(extension.NewTableHTMLRenderer(), extension.NewStrikethroughHTMLRenderer()))
	if err := renderer.Render(&rendered, source, tree); err != nil {
		t.Fatal(err)
	}
	return written.String(), rendered.String()
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func wantText(t rapid.TB, text string) {
	markdown, page := asPasted(t, text)
	_, plainPage := asPasted(t, "plain")
	outsideCode := codeElement.ReplaceAllString(page, "")
	if want := anyTag.FindAllString(codeElement.ReplaceAllString(plainPage, ""), -1); !slices.Equal(anyTag.FindAllString(outsideCode, -1), want) {
		t.Fatalf("%q has changed the markup:\n%s\n%s", text, markdown, page)
	}
	if link := regexp.MustCompile(`@|#\d|://|www\.|:\w+:`).FindString(outsideCode); link != "" {
		t.Fatalf("%q leaves %q for a forge to act on:\n%s", text, link, markdown)
	}
	// Eleven of the places have room for the whole of a short text, and the others may cut it.
	shown := withoutSpace(html.UnescapeString(anyTag.ReplaceAllString(page, "")))
	if whole := withoutSpace(terminal.Line(text, 1000)); len(terminal.Line(text, 1000)) < 250 && strings.Count(shown, whole) < 11 {
		t.Fatalf("%q is not shown as it is:\n%s", text, markdown)
	}
	for line := range strings.Lines(markdown) {
		line = strings.TrimSuffix(line, "\n")
		if uniseg.StringWidth(line) > pageWidth || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q makes a line that does not suit a terminal: %q", text, line)
		}
	}
}

var markup = []string{
	"a | b", `a\|b`, "`", "``` sh", "a`b``c", "[x](http://h.invalid)", "![x](y.png)", "[x]: /y", "<img src=x>", "<!--", "</code>", "<http://h.invalid>",
	"@someone", "a@h.invalid", "#12", "www.h.invalid", ":tada:", "\x1b]0;title\a\x1b[2J", "\u202e", "\xff", "one\n\n# two\r\n- three", "**b**", "_i_", "~~s~~", "&amp;",
	"1.", "2)", "-", "+", "---", "===", ">", "#", "[ ]", `\`, "$x$", "漢字漢字漢字", "word", "it's", "(see)", strings.Repeat("long", 30), strings.Repeat("`", 9),
}

func TestOthersTextStaysTextInAReport(t *testing.T) {
	for _, text := range markup {
		wantText(t, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom(append(slices.Repeat([]string{" "}, 30), markup...)), 0, 30).Draw(t, "pieces")
		wantText(t, "x"+strings.Join(pieces, ""))
	})
}

func TestPlainWordsGetNoMarkup(t *testing.T) {
	const text = `Don't round (yet): "3.5" costs $0.25, i/o-bound at 14:02. Größe 漢字`
	if got := spell(said(text, 300)); got != text {
		t.Errorf("got %s", got)
	}
}

func TestTheHeadlineCountsTasksThatNeverStarted(t *testing.T) {
	report := view.Report{Since: time.Unix(1, 0), Plans: []view.PlanReport{{Tasks: []view.TaskReport{
		{Task: view.Task{ID: "T0", Status: plans.Done}},
		{Task: view.Task{ID: "T1", Status: plans.Landed}, Active: true},
		{Task: view.Task{ID: "T2", Status: plans.Waiting, Undone: true}},
	}}}}
	var text strings.Builder
	if err := WriteReport(&text, report); err != nil || !strings.Contains(text.String(), "1 of 2 tasks landed") {
		t.Errorf("got %v and:\n%s", err, &text)
	}
}
