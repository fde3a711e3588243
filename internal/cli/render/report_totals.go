package render

import (
	"fmt"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/domain/usage"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

func writeTotals(d *document, t view.Totals) {
	if len(t.Agents) == 0 && t.Checks.Runs == 0 && t.Usage.IsZero() {
		return
	}
	d.heading(2, own("Totals"))
	rows := [][]string{{"Agent", "Turns", "Lost", "Time", "Tokens", "Cost"}}
	addRow := func(name, turns, lost, time string, u threads.Usage) {
		tokens := ""
		if !u.IsZero() {
			tokens = view.Count(u.Tokens())
		}
		rows = append(rows, []string{name, turns, lost, time, tokens, costCell(u)})
	}
	var lostAttempts int
	var lost threads.Usage
	var unmetered []string
	for _, a := range t.Agents {
		addRow(a.Label(), fmt.Sprint(a.Turns), fmt.Sprint(a.Lost), took(a.DurationMS), a.Usage)
		if a.Unmetered {
			unmetered = append(unmetered, a.Label())
		}
		lostAttempts += a.Lost
		lost = lost.Add(a.LostUsage)
	}
	if t.Checks.Runs > 0 {
		addRow(plural.Count(t.Checks.Runs, "check"), "", "", took(t.Checks.DurationMS), threads.Usage{})
	}
	if !t.Unattributed.IsZero() {
		addRow("Not readable", "", "", "", t.Unattributed)
	}
	if !t.BeforePeriod.IsZero() {
		addRow("Before the period", "", "", "", t.BeforePeriod)
	}
	if !t.Usage.IsZero() {
		addRow("All", "", "", "", t.Usage)
	}
	d.table(rows)

	if len(unmetered) > 0 {
		d.paragraph(own("Not in these figures:"), listOf(unmetered, 0, verbatim), own(", whose turns came with no usage."))
	}
	if lostAttempts > 0 {
		text := plural.Count(lostAttempts, "attempt") + " failed or got cut off"
		if !lost.IsZero() {
			text += ", and took " + spent(lost)
		}
		d.paragraph(own(text + "."))
	}
	if t.Usage.Billing == usage.Subscription || t.Usage.Billing == usage.Mixed {
		d.paragraph(own("Costs are at list prices, also where a subscription covers the calls."))
	}
	if len(t.Pairings) > 0 {
		d.heading(3, own("By coder and reviewer"))
	}
	for _, p := range t.Pairings {
		writePairing(d, p)
	}
}

func writePairing(d *document, p view.Pairing) {
	review := own(", with no reviewer")
	if len(p.Reviewers) > 0 {
		review = append(own(", reviewed by"), listOf(p.Reviewers, 0, verbatim)...)
	}
	d.item(0, listOf(p.Coders, 0, verbatim), review)
	result := fmt.Sprintf("%d of %d landed or verified, in %s", p.Succeeded, p.Tried, plural.Count(p.Rounds, "round"))
	if p.UnderWay > 0 {
		result += fmt.Sprintf("; %d not finished yet", p.UnderWay)
	}
	d.item(1, own(result))
	switch {
	case p.Usage.IsZero():
	case p.Succeeded == 0:
		d.item(1, own(capital(spent(p.Usage))+" in all"))
	case p.Usage.CostUSD == nil && p.Usage.AtLeastUSD <= 0:
		d.item(1, own(fmt.Sprintf("%s tokens for each success, %s in all; cost unknown", view.Count(p.PerSuccess.Tokens()), view.Count(p.Usage.Tokens()))))
	default:
		d.item(1, own(capital(dollars(p.PerSuccess))+" for each success, "+dollars(p.Usage)+" in all"))
	}
}

// spent is a cost with its tokens.
func spent(u threads.Usage) string {
	tokens := view.Count(u.Tokens()) + " tokens"
	if u.CostUSD == nil && u.AtLeastUSD <= 0 {
		return tokens + " of unknown price"
	}
	return dollars(u) + " for " + tokens
}

// dollars is for a usage whose cost is known, at least in part.
func dollars(u threads.Usage) string {
	if u.CostUSD == nil {
		return "at least " + amount(u.AtLeastUSD)
	}
	return amount(*u.CostUSD)
}

func amount(usd float64) string {
	if usd > 0 && usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func costCell(u threads.Usage) string {
	switch {
	case u.IsZero():
		return ""
	case u.CostUSD != nil:
		return amount(*u.CostUSD)
	case u.AtLeastUSD > 0:
		return "≥ " + amount(u.AtLeastUSD)
	}
	return "unknown"
}
