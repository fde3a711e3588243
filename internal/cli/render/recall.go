package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// BeganAsOfNow is the [Person.Began] that makes a summary, written now, give the time from a thread's start to its end.
func BeganAsOfNow(s *threads.State) time.Time {
	return time.Now().Add(s.Created.Sub(cmp.Or(s.EndedAt, time.Now())))
}

// Recall shows a stored turn with its tool calls, much as a [Person] showed it at the time.
func Recall(screen *terminal.Screen, s *threads.State, t threads.Turn, calls []view.Call) {
	author := terminal.Line(s.Label(t.Author), 200)
	style := terminal.Bold
	if i := slices.IndexFunc(s.Members, func(m threads.Member) bool { return m.Speaker == t.Author }); i >= 0 {
		author = describe(s, s.Actor(threads.Grant{Member: t.Author, StandIn: t.StandIn != ""}))
		style = terminal.Voice(i)
	}
	screen.Println("\n" + screen.Paint(style, joinFacts(rule+" "+author, fmt.Sprint("turn ", t.N), view.Clock(t.Time, time.Now()))))
	p := &Person{Screen: screen}
	for _, call := range calls {
		if strings.TrimSpace(call.Said) != "" {
			screen.Println(terminal.Indent(call.Said, "  "))
		}
		events := []runners.Event{{Call: &runners.ToolCall{Name: call.Name, Arguments: call.Arguments}}}
		if call.Output != nil {
			events = append(events, runners.Event{Result: &runners.ToolResult{Output: *call.Output, IsError: call.IsError}})
		}
		for _, e := range events {
			_ = p.Progress(s, threads.Grant{}, e)
		}
	}
	screen.Println(terminal.Indent(t.Text, "  "))
	if line := turnFacts(view.CostOf(s, nil, t), t); line != "" {
		p.aside(terminal.Faint, line)
	}
}
