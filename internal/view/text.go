package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/rota-agents/rota/threads"
)

// Usage is a short account of tokens, cost and billing.
func Usage(u threads.Usage) string {
	text := fmt.Sprintf("%s tokens in, %s out", Count(u.InputTokens), Count(u.OutputTokens))
	if u.CachedTokens > 0 {
		text += fmt.Sprintf(", %s cached", Count(u.CachedTokens))
	}
	if u.CostUSD != nil {
		text += fmt.Sprintf(" · $%.4f", *u.CostUSD)
	} else if u.AtLeastUSD > 0 {
		text += fmt.Sprintf(" · at least $%.4f", u.AtLeastUSD)
	}
	if words := u.Billing.Words(); words != "" {
		text += " · " + words
	}
	return text
}

// Cost is [Usage] that also says when the price is not known.
func Cost(u threads.Usage) string {
	if u.CostUSD == nil && u.AtLeastUSD <= 0 && !u.IsZero() {
		return Usage(u) + " · cost unknown"
	}
	return Usage(u)
}

// Count writes a number of tokens for a person to read.
func Count(n int64) string {
	switch {
	case n >= 1_000_000:
		return fmt.Sprintf("%.2fM", float64(n)/1e6)
	case n >= 10_000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}

// Minute is a time as lists show it.
func Minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Resets says when the quota that paused a thread comes back, or is empty if that is not known.
func Resets(s *threads.State) string {
	if s.ResetsAt.IsZero() {
		return ""
	}
	return "The quota resets at " + s.ResetsAt.Local().Format("2006-01-02 15:04 MST") + "."
}

// Gist picks the argument that says most about a call.
func Gist(arguments string) string {
	var known struct {
		Command, Pattern, Path, Question, Message string
		FilePath                                  string `json:"file_path"`
	}
	_ = json.Unmarshal([]byte(arguments), &known)
	return cmp.Or(known.Command, known.Pattern, known.Path, known.FilePath, known.Question, known.Message, strings.TrimPrefix(arguments, "{}"))
}
