package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"html/template"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/clip"
	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/web/prose"
	"github.com/rota-agents/rota/keeper"
	"github.com/rota-agents/rota/threads"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"ago": ago, "clock": clock, "count": count, "span": span, "dollars": dollars, "cost": cost,
		"hue": hue, "initial": initial, "preview": preview, "gist": gist, "arguments": arguments, "isDiff": isDiff,
		"plural": plural.Count, "reference": keeper.Reference, "join": strings.Join, "leaf": path.Base, "prose": readOnlyProse,
		"clean":  terminal.Clean,
		"clip":   func(text string) string { return clip.Middle(text, clip.ToolOutput) },
		"stamp":  func(t time.Time) string { return t.Local().Format(time.DateTime + " MST") },
		"millis": func(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond },
		"int64":  func(n int) int64 { return int64(n) },
		"isTrue": func(b *bool) bool { return b != nil && *b },

		"unmarked":   unmarked,
		"parsePatch": view.ParsePatch, "shownFiles": shownFiles, "visible": visible,

		"policies":  threads.OfferedPolicies,
		"now":       time.Now,
		"toneClass": toneClass,
	}
}

// readOnlyProse has boxes that cannot be ticked. Any such tag is the renderer's, as the text's own are escaped.
func readOnlyProse(source, anchor string) (template.HTML, error) {
	text, err := prose.Render(source, anchor)
	return template.HTML(strings.ReplaceAll(string(text.HTML), "<input ", "<input disabled ")), err
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 24*time.Hour:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	case age < 30*24*time.Hour:
		return fmt.Sprintf("%dd ago", age/(24*time.Hour))
	}
	return t.Local().Format("2 Jan 2006")
}

func clock(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format("15:04 MST")
	}
	return t.Format("2 Jan 15:04 MST")
}

func count(n int64) string {
	switch {
	case n >= 999_950:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1e6), ".0") + "M"
	case n >= 1000:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1e3), ".0") + "k"
	}
	return fmt.Sprint(n)
}

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func dollars(amount float64) string {
	if amount < 0.1 && math.Round(amount*1e4) != math.Round(amount*100)*100 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

func cost(u threads.Usage) string {
	switch {
	case u.CostUSD != nil:
		return dollars(*u.CostUSD)
	case u.AtLeastUSD > 0:
		return "at least " + dollars(u.AtLeastUSD)
	case u.IsZero():
		return "–"
	}
	return "unknown"
}

// hue is the class that gives a name the same colour on every page.
func hue(name string) string {
	if name == names.User {
		return "hue-user"
	}
	if i := slices.Index([]string{"coder", "reviewer", "judge"}, name); i >= 0 {
		return fmt.Sprint("hue-", i)
	}
	sum := fnv.New32a()
	sum.Write([]byte(name))
	return fmt.Sprint("hue-", sum.Sum32()%7)
}

func initial(name string) string { return strings.ToUpper(fmt.Sprintf("%.1s", path.Base(name))) }

// preview is the first three lines that say something.
func preview(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && line != "---" {
			lines = append(lines, terminal.Line(line, 240))
			if len(lines) == 3 {
				break
			}
		}
	}
	return strings.Join(lines, "\n")
}

func gist(arguments string) string { return terminal.Line(view.Gist(arguments), 160) }

func arguments(text string) string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text
	}
	return indented.String()
}

// toneClass is the class that colours a state.
func toneClass(tone view.Tone) string {
	return map[view.Tone]string{
		view.ToneBusy: "open", view.ToneWaiting: "paused", view.ToneNeedsUser: "paused", view.ToneGood: "resolved", view.ToneBad: "bad",
	}[tone]
}
