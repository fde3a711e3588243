// Package advice words errors for whoever reads them. The low layers say what went wrong, and attach
// a [bus.Advice] that names no flag, route or tool. Each front calls its function here in place of
// err.Error(): [CommandLine], [HTTP], [Console] or [Tool].
//
// To add advice, add a kind to package nextstep and its wording to wordings.go.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/nextstep"
)

// CommandLine returns the text of err with advice in terms of rota's commands and flags.
// It is also for warnings and files, which the user of the command line reads.
func CommandLine(err error) string { return commandLine.explain(err) }

// HTTP returns the text of err with advice in terms of the API's routes and fields.
func HTTP(err error) string { return http.explain(err) }

// Console returns the text of err with advice for a person in the browser. That names a command only for what
// the console cannot do, and never a flag or a route.
func Console(err error) string { return console.explain(err) }

// Tool returns the text of err with advice that an agent can follow with its tools.
func Tool(err error) string { return tool.explain(err) }

// InArguments returns the arguments of a format, with each error replaced by its [CommandLine] text.
func InArguments(args []any) []any {
	worded := slices.Clone(args)
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			worded[i] = CommandLine(err)
		}
	}
	return worded
}

// Flags returns the flags that raise these limits, as in "--rounds N".
func Flags(limits []nextstep.Limit) []string { return commandLine.spell(limits) }

// A front is one way in which rota is used, with its own words for the same things.
type front struct {
	template func(wording) string
	// limits has the way to raise each limit, and oneRound the way to add a single round.
	limits   map[nextstep.Limit]string
	oneRound string
	// separator stands between two limits.
	separator string
}

var commandLine = front{
	template: func(w wording) string { return w.commandLine },
	limits: map[nextstep.Limit]string{
		nextstep.Rounds: "--rounds N",
		nextstep.Tokens: "--max-tokens N",
		nextstep.Cost:   "--max-cost USD",
		nextstep.Time:   "--timeout DURATION",
	},
	oneRound:  " --rounds 1",
	separator: " ",
}

var http = front{
	template: func(w wording) string { return w.http },
	limits: map[nextstep.Limit]string{
		nextstep.Rounds: `"rounds"`,
		nextstep.Tokens: `"max_tokens"`,
		nextstep.Cost:   `"max_cost_usd"`,
		nextstep.Time:   `"timeout"`,
	},
	oneRound:  ` with {"rounds": 1}`,
	separator: " and ",
}

var console = front{
	template: func(w wording) string { return w.console },
	limits: map[nextstep.Limit]string{
		nextstep.Rounds: "rounds",
		nextstep.Tokens: "tokens",
		nextstep.Cost:   "money",
		nextstep.Time:   "time",
	},
	separator: " and ",
}

var tool = front{template: func(w wording) string { return w.tool }}

// explain replaces the message of each advised error inside err, and keeps the text around them.
func (f front) explain(err error) string {
	advised := advisedIn(err)
	// A replacer takes the first pattern that matches, and one message may be the start of another.
	slices.SortStableFunc(advised, func(a, b *bus.Error) int { return cmp.Compare(len(b.Message), len(a.Message)) })
	var pairs []string
	for _, e := range advised {
		pairs = append(pairs, e.Message, f.word(e))
	}
	return strings.NewReplacer(pairs...).Replace(err.Error())
}

// advisedIn returns every error with advice that err wraps or joins. errors.As would find only the first.
func advisedIn(err error) []*bus.Error {
	switch e := err.(type) { //nolint:errorlint // This is the walk through the wrapped errors.
	case *bus.Error:
		if e.Advice != nil && e.Message != "" {
			return []*bus.Error{e}
		}
	case interface{ Unwrap() error }:
		return advisedIn(e.Unwrap())
	case interface{ Unwrap() []error }:
		var all []*bus.Error
		for _, part := range e.Unwrap() {
			all = append(all, advisedIn(part)...)
		}
		return all
	}
	return nil
}

// word returns the bare message for a kind that has no template, such as one from a later release.
func (f front) word(e *bus.Error) string {
	template := f.template(wordings[e.Advice.Kind])
	if template == "" {
		return e.Message
	}
	oneRound := ""
	if slices.Contains(e.Advice.Limits, nextstep.Rounds) {
		oneRound = f.oneRound
	}
	return strings.NewReplacer(
		"{problem}", e.Message,
		"{thread}", e.Advice.Thread,
		"{name}", e.Advice.Name,
		"{detail}", e.Advice.Detail,
		"{limits}", strings.Join(f.spell(e.Advice.Limits), f.separator),
		"{one-round}", oneRound,
	).Replace(template)
}

func (f front) spell(limits []nextstep.Limit) []string {
	var words []string
	for _, limit := range limits {
		words = append(words, cmp.Or(f.limits[limit], string(limit)))
	}
	return words
}
