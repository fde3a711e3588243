package bench

import (
	"fmt"
	"io"
	"testing"
)

// A goal is a row of the table that follows the benchmarks: rota's figure, the one beside it, and
// the bound on their ratio.
type goal struct {
	work, beside  string
	unit          string
	own, other    float64
	most, atLeast float64
}

var goals []goal

func (g goal) record(b *testing.B) {
	if g.own <= 0 || g.other <= 0 {
		b.Fatalf("%s: nothing was measured", g.work)
	}
	goals = append(goals, g)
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

func printGoals(w io.Writer) {
	if len(goals) > 0 {
		fmt.Fprintln(w, "\n| Work | rota | Beside | Ratio | Goal | Met |\n|---|---|---|---|---|---|")
	}
	for _, g := range goals {
		ratio := g.own / g.other
		bound, met := "at most "+fraction(g.most), ratio <= g.most
		if g.atLeast > 0 {
			bound, met = "at least "+fraction(g.atLeast), ratio >= g.atLeast
		}
		fmt.Fprintf(w, "| %s | %s %s | %s: %s %[3]s | %[6]s | %s | %s |\n",
			g.work, figure(g.own), g.unit, g.beside, figure(g.other), fraction(ratio), bound, map[bool]string{true: "yes", false: "**no**"}[met])
	}
}
