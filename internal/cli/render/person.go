// Package render writes threads, sessions, notes and runs for a person at a terminal.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/plural"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/threads"
)

// A Person is the [Audience] of a run in text. Progress goes to the screen.
type Person struct {
	Screen *terminal.Screen
	// Live shows what agents say on the screen too, as they say it.
	Live bool
	// Turns, if set, gets each committed turn.
	Turns io.Writer
	Began time.Time
	// Account is kept up to date from the records. For a thread that is resumed, it starts with the earlier attempts.
	Account threads.Account

	turnBegan time.Time
	// streamed is the text shown so far in this turn.
	streamed strings.Builder
	lastKind runners.EventKind
	// interposed says that somebody else's turn was shown last, so the speaker needs naming again.
	interposed bool
}

// Granted says who speaks.
func (p *Person) Granted(s *threads.State, g threads.Grant) error {
	p.turnBegan = time.Now()
	p.lastKind = ""
	p.streamed.Reset()
	if (s.Solo && !g.StandIn) || g.Kind == threads.GrantCheck {
		return nil
	}
	if atOnce(s, g.Member) {
		p.aside(terminal.Faint, describe(s, s.Actor(g))+" is answering")
		return nil
	}
	p.heading(s, g)
	if s.Actor(g).Runner == threads.External {
		p.aside(terminal.Faint, fmt.Sprintf("waiting for: rota post %s --as %s TEXT", s.ID, g.Member.Name))
	}
	return nil
}

// atOnce is true of a panel's members, whose words are shown only when they are whole.
func atOnce(s *threads.State, who threads.Speaker) bool {
	m := s.Member(who)
	return s.Policy.Traits().Concurrent && m != nil && !m.Judge && m.Runner != threads.External
}

func (p *Person) heading(s *threads.State, g threads.Grant) {
	p.interposed = false
	i := slices.IndexFunc(s.Members, func(m threads.Member) bool { return m.Speaker == g.Member })
	heading := fmt.Sprintf("%s · round %d of %d", describe(s, s.Actor(g)), s.Round, s.Rounds)
	if g.StandIn {
		heading += " · standing in for " + g.Member.Name
	}
	if g.Attempt > 1 {
		heading += fmt.Sprintf(" · attempt %d", g.Attempt)
	}
	if p.Screen.IsTerminal() {
		heading = "\n" + p.Screen.Paint(terminal.Voice(i), rule+" "+heading)
	}
	p.Screen.Println(heading)
}

// Progress shows text, tool calls, failed tools and notices.
func (p *Person) Progress(s *threads.State, g threads.Grant, e runners.Event) error {
	who := ""
	if atOnce(s, g.Member) {
		who = s.Label(g.Member) + " "
	}
	if p.interposed && who == "" && g.Kind == threads.GrantTurn && isShown(e) {
		p.heading(s, g)
	}
	if e.Kind != p.lastKind {
		p.Screen.EndLine()
	}
	p.lastKind = e.Kind
	switch {
	case e.Kind == runners.EventText && p.Live && who == "":
		p.streamed.WriteString(e.Text)
		p.Screen.Stream("", e.Text)
	case e.Kind == runners.EventReasoning && p.Live && who == "":
		p.Screen.Stream(terminal.Faint, e.Text)
	case e.Kind == runners.EventNotice:
		p.Screen.Println(p.Screen.Paint(terminal.Yellow, terminal.Indent(who+"! "+e.Text, "  ")))
	case e.Call != nil:
		p.aside(terminal.Faint, who+"→ "+e.Call.Name+" "+view.Gist(e.Call.Arguments))
	case e.Result != nil && e.Result.IsError:
		output := strings.TrimSpace(e.Result.Output)
		p.aside(terminal.Red, who+"✗ "+output[strings.LastIndexByte(output, '\n')+1:])
	}
	return nil
}

func isShown(e runners.Event) bool {
	return e.Text != "" || e.Call != nil || (e.Result != nil && e.Result.IsError)
}

func (p *Person) aside(style terminal.Style, text string) {
	width := 400
	if p.Screen.IsTerminal() {
		width = p.Screen.Width() - 3
	}
	p.Screen.Println("  " + p.Screen.Paint(style, terminal.Line(text, width)))
}

// Recorded shows a turn, a pass or a failed attempt.
func (p *Person) Recorded(r threads.Record) error {
	s := &r.State
	p.Account.Add(r)
	defer func() {
		for _, b := range r.Breaches {
			p.Screen.Warn(breachLine(s, b))
		}
		for _, line := range newWaits(r) {
			p.aside(terminal.Yellow, line)
		}
	}()
	switch {
	case r.Check != nil:
		p.showCheck(s, *r.Check)
	case r.Pass != nil:
		p.aside(terminal.Faint, strings.TrimSuffix(s.Label(*r.Pass)+" has nothing to add · "+p.costOfPass(r), " · "))
	case r.Failure != nil && s.Status == threads.Open:
		p.Screen.Println(p.Screen.Paint(terminal.Red, terminal.Indent("✗ "+r.Failure.Message+nextAttempt(r), "  ")))
	case r.Turn != nil:
		if p.Live {
			p.showTurn(r)
		}
		if p.Turns != nil {
			return WriteTurn(p.Turns, s, &p.Account, *r.Turn)
		}
	}
	return nil
}

// costOfPass is the usage of the attempt that a record has made a pass, or "" if it has none.
func (p *Person) costOfPass(r threads.Record) string {
	for _, attempt := range slices.Backward(p.Account.Attempts) {
		if attempt.Grant == r.State.Member(*r.Pass).Answered {
			return turnFacts(view.TurnCost{Usage: attempt.Usage}, threads.Turn{})
		}
	}
	return ""
}

// nextAttempt says how long the pause after a failure is, if it is long enough to look like a hang.
func nextAttempt(r threads.Record) string {
	for _, g := range r.State.Grants {
		if pause := g.NotBefore.Sub(r.Time); g.Member == r.Failure.Member && pause > 2*time.Second {
			return "\nTrying again in " + pause.Round(time.Second).String() + "."
		}
	}
	return ""
}

func (p *Person) showCheck(s *threads.State, r threads.CheckResult) {
	line := checkLine(s, r, view.StateWhenRecorded(s, r))
	output := r.Output
	switch {
	case r.ExitCode == 0 && r.BeforeWork:
		p.aside(terminal.Faint, line)
		return
	case r.NeedsChangedTests():
		output = r.Earlier.Output
	case r.ExitCode == 0:
		p.aside(terminal.Bold, "✓ "+line)
		return
	}
	p.aside(terminal.Red, "✗ "+line)
	if strings.TrimSpace(output) != "" {
		p.Screen.Println(p.Screen.Paint(terminal.Faint, terminal.Indent(view.LastLines(output), "    ")))
	}
}

// showTurn makes up for a turn that was not streamed, or whose stream had gaps.
func (p *Person) showTurn(r threads.Record) {
	s := &r.State
	t := *r.Turn
	if s.Member(t.Author) == nil {
		p.showInterposed(r)
		return
	}
	if atOnce(s, t.Author) || p.interposed {
		p.heading(s, threads.Grant{Member: t.Author, StandIn: t.StandIn != ""})
	}
	if !strings.HasSuffix(strings.TrimSpace(p.streamed.String()), strings.TrimSpace(t.Text)) {
		p.Screen.Println(terminal.Indent(t.Text, "  "))
	}
	p.aside(terminal.Faint, turnFacts(view.CostOf(s, &p.Account, t), t))
}

// showInterposed shows the turn of somebody who is no member, and where a message of the user's goes.
func (p *Person) showInterposed(r threads.Record) {
	p.interposed = true
	p.Screen.Println("\n" + p.Screen.Paint(terminal.Bold, rule+" "+terminal.Line(r.State.Label(r.Turn.Author), 200)))
	p.Screen.Println(terminal.Indent(r.Turn.Text, "  "))
	if r.Turn.Author.Name == names.User {
		p.Screen.Println(p.Screen.Paint(terminal.Faint, terminal.Indent(view.DeliveryOf(r).Sentence(), "  ")))
	}
}

// Tick keeps the status line up to date.
func (p *Person) Tick(s *threads.State) {
	if waiting := view.NextWait(s).Words(time.Now()); waiting != "" && len(s.Grants) == 0 {
		p.Screen.Status(waiting + " · Ctrl-C pauses")
		return
	}
	if len(s.Grants) == 0 {
		p.Screen.Status("")
		return
	}
	if s.Solo {
		p.Screen.Status(fmt.Sprintf("%s · Ctrl-C cancels", time.Since(p.turnBegan).Truncate(time.Second)))
		return
	}
	p.Screen.Status(fmt.Sprintf("%s · round %d of %d · %s, %s in all · Ctrl-C pauses", strings.Join(s.Floor(), ", "), s.Round, s.Rounds,
		time.Since(p.turnBegan).Truncate(time.Second), time.Since(p.Began).Truncate(time.Second)))
}

// Summary says how a run ended, what it changed, and what evidence there is for that.
func (p *Person) Summary(d view.Details) {
	s := &d.Head.State
	p.Screen.Status("")
	ending := "is " + s.Standing()
	switch {
	case s.Reason == threads.ReasonRounds:
		ending = "ran its " + plural.Count(s.Rounds, "round")
	case s.Status == threads.Resolved && !s.Gated():
		// "Resolved (passed)" would read as if tests had passed.
		ending = "has ended"
	}
	line := fmt.Sprintf("Thread %s %s · %s · %s · %s", s.ID, ending, plural.Count(s.Turns, "turn"), time.Since(p.Began).Round(100*time.Millisecond), view.Cost(s.Usage()))
	if p.Screen.IsTerminal() {
		line = "\n" + p.Screen.Paint(terminal.Bold, line)
	}
	p.Screen.Println(line)
	outcome := view.Outcome(s)
	detail := s.Detail
	if short := s.Shortcoming(); short != nil {
		// The outcome says that part.
		detail = strings.TrimSuffix(strings.TrimSuffix(detail, short.Error()), ", and ")
	}
	detail = strings.TrimSpace(detail + "\n" + view.Resets(s))
	if detail != "" {
		p.Screen.Notef("%s", detail)
	}
	changed := diffstat(d.Changes)
	if changed != "" && len(s.Projects) > 1 {
		changed = "in this project, " + changed
	}
	rows := append([]row{{label: "Outcome", value: outcome}, {label: "Changed", value: changed}}, evidenceRows(s, d.Checks, false)...)
	rows = append(rows, partialRows(s)...)
	p.Screen.Println(strings.TrimSuffix(formatRows(rows), "\n"))
}
