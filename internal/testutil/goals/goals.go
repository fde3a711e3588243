// Package goals collects what benchmarks measure, and prints it as the table of docs/performance.md.
package goals

import (
	"fmt"
	"io"
	"testing"
)

// A Goal is a row of the table that follows the benchmarks: rota's figure, the one beside it, and
// the bound on their ratio.
type Goal struct {
	Work, Beside  string
	Unit          string
	Own, Other    float64
	Most, AtLeast float64
}

var recorded []Goal

// Record adds the goal to those that [Print] prints.
func (g Goal) Record(b *testing.B) {
	if g.Own <= 0 || g.Other <= 0 {
		b.Fatalf("%s: nothing was measured", g.Work)
	}
	recorded = append(recorded, g)
}

func figure(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

// fraction writes a small ratio as people say it.
func fraction(ratio float64) string {
	if ratio <= 0.5 {
		return "1/" + figure(1/ratio)
	}
	return figure(ratio)
}

// Print writes the table, unless no goal has been recorded. It is for the end of a TestMain.
func Print(w io.Writer) {
	if len(recorded) > 0 {
		fmt.Fprintln(w, "\n| Work | rota | Beside | Ratio | Goal | Met |\n|---|---|---|---|---|---|")
	}
	for _, g := range recorded {
		ratio := g.Own / g.Other
		bound := "at most " + fraction(g.Most)
		met := ratio <= g.Most
		if g.AtLeast > 0 {
			bound = "at least " + fraction(g.AtLeast)
			met = ratio >= g.AtLeast
		}
		fmt.Fprintf(w, "| %s | %s %s | %s: %s %[3]s | %[6]s | %s | %s |\n",
			g.Work, figure(g.Own), g.Unit, g.Beside, figure(g.Other), fraction(ratio), bound, map[bool]string{true: "yes", false: "**no**"}[met])
	}
}
