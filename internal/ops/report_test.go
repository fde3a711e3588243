package ops_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/testutil/apptest"
	"github.com/rota-agents/rota/internal/testutil/threadtest"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A night is a project whose turns a test takes by hand.
type night struct {
	*apptest.Machine
	*apptest.Project
	worker *threads.Presence
}

func newNight(t *testing.T) night {
	m := apptest.NewMachine(t)
	n := night{Machine: m, Project: m.Open("shop")}
	n.worker = threadtest.Must(n.Client.Attend(t.Context()))
	t.Cleanup(n.worker.Close)
	return n
}

// start makes a thread of a coder that has a fallback, and of a reviewer.
func (n night) start(client *threads.Client, as string, rounds int) string {
	agent := func(name, runner string, mode threads.Approval) threads.Agent {
		return threads.Agent{Speaker: threads.Speaker{Name: name}, Runner: runner, Approval: mode}
	}
	coder := agent("coder", "claude", approval.AutoEdit)
	coder.Fallback = new(agent("spare", "gemini", approval.AutoEdit))
	spec := threads.Spec{
		Subject: "task", Text: "task", Worker: n.worker.ID, Verdict: true, Limits: threads.Limits{Rounds: rounds},
		Agents: []threads.Agent{coder, agent("reviewer", "codex", approval.ReadOnly)},
	}
	return threadtest.Must(client.Create(n.Context(), as, spec)).State.ID
}

func (n night) head(thread string) threads.Record {
	return threadtest.Must(n.Client.Head(n.Context(), thread))
}

// spend makes a model call in the attempt that is due, at a cent for each token.
func (n night) spend(thread string, tokens int64) *threads.Floor {
	head := n.head(thread)
	floor := threadtest.Must(n.worker.Take(n.Context(), head, head.State.Grants[0].ID))
	bill := threadtest.Must(floor.Admit(n.Context(), 1))
	n.Check(bill(n.Context(), threads.Usage{InputTokens: tokens, CostUSD: new(float64(tokens) / 100)}))
	return floor
}

func (n night) turn(thread string, tokens int64, text string) {
	floor := n.spend(thread, tokens)
	n.Check(floor.Reply(n.Context(), threads.Reply{Text: text, Saw: floor.Grant.Sees}))
}

// report also wants the totals to add up.
func (n night) report(request ops.ReportRequest) view.Report {
	n.Helper()
	report := threadtest.Must(n.Reports.Report(n.Context(), request))
	totals := report.Totals
	parts := totals.Unattributed
	for _, agent := range totals.Agents {
		parts = parts.Add(agent.Usage)
	}
	n.same("the agents' tokens", parts.Tokens(), totals.InPeriod.Tokens())
	whole := parts.Add(totals.BeforePeriod)
	n.same("the tokens of the parts", whole.Tokens(), totals.Usage.Tokens())
	if math.Abs(whole.KnownCost()-totals.Usage.KnownCost()) > 1e-9 {
		n.Errorf("the parts cost $%v, and all $%v", whole.KnownCost(), totals.Usage.KnownCost())
	}
	return report
}

func (n night) same(what string, got, want any) {
	n.Helper()
	if !reflect.DeepEqual(got, want) {
		n.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func byAgent(totals view.Totals) string {
	var agents []string
	for _, a := range totals.Agents {
		agents = append(agents, fmt.Sprintf("%s %d in %d+%d", a.Label(), a.Usage.Tokens(), a.Turns, a.Lost))
	}
	return strings.Join(agents, ", ")
}

func TestAReportSplitsABudgetByPeriodAndAgent(t *testing.T) {
	n := newNight(t)
	old := n.start(n.Client, "user", 1)
	n.turn(old, 7, "work")
	n.turn(old, 7, "VERDICT: block")
	thread := n.start(n.Client, "user", 5)
	n.turn(thread, 1000, "work")
	n.turn(thread, 2000, "VERDICT: block")
	// The period's start is worked out from the time of the request, which comes a little later than the test reckons.
	evening := time.Now()
	time.Sleep(300 * time.Millisecond)

	failing := n.spend(thread, 100)
	child := n.start(n.Client.Under(failing.Grant.ID), "coder", 1)
	n.turn(child, 3, "work")
	threadtest.Must(n.Client.Pause(n.Context(), child, "user"))
	n.Check(failing.Denied(n.Context(), "run_shell rm", threads.Refusal{}))
	n.Check(failing.Fail(n.Context(), "auth", "no login", threads.GiveUp))
	n.turn(thread, 40, "more work")
	lost := n.spend(thread, 20)
	threadtest.Must(lost.Admit(n.Context(), 5))
	budget := threadtest.Must(n.Client.Pause(n.Context(), thread, "user")).Budget

	report := n.report(ops.ReportRequest{Period: time.Since(evening)})
	n.same("the threads", len(report.Threads), 1)
	entry := report.Threads[0]
	n.same("the totals", []int64{report.Totals.Usage.Tokens(), entry.Usage.Tokens(), entry.BeforePeriod.Tokens()}, []int64{budget.Tokens, 3168, 3000})
	n.same("the cost is known", entry.Usage.CostUSD != nil, false)
	n.same("the cents that are known", math.Round(100*entry.Usage.AtLeastUSD), 3163.0)
	n.same("the agents", byAgent(report.Totals), "claude 103 in 1+1, gemini 40 in 1+0, codex 25 in 0+2")
	n.same("the denied calls", entry.Denied, []view.Denial{{Agent: "coder", Call: "run_shell rm"}})
	n.same("the child", entry.Children[0].ID, child)
	n.same("the coders", report.Totals.Pairings[0].Coders, []string{"claude", "gemini"})
	n.same("what needs the user", report.Needs, threadtest.Must(n.Status.Overview(n.Context())).Needs)
	n.same("whose need it is", report.Needs[0].Thread, old)

	alone := n.report(ops.ReportRequest{Of: thread[:6]})
	n.same("the whole life", []int64{alone.Totals.InPeriod.Tokens(), int64(len(alone.Needs))}, []int64{3168, 0})
}

func TestAThreadThatCannotBeReadStaysInTheReport(t *testing.T) {
	n := newNight(t)
	garble := func(root, thread string) {
		latest := threadtest.Must(n.Bus.Last(n.Context(), bus.Family(root)))
		threadtest.Must(n.Bus.Append(n.Context(), bus.Thread(root, thread), latest.Seq, map[string]string{"state": "garbled"}))
	}
	sound := n.start(n.Client, "user", 1)
	n.turn(sound, 1, "work")
	gone := n.start(n.Client, "user", 1)
	garble(gone, gone)

	holed := n.start(n.Client, "user", 1)
	n.turn(holed, 20, "work")
	head := n.head(holed)
	garble(holed, holed)
	threadtest.Must(n.Bus.Append(n.Context(), bus.Thread(holed, holed), head.Seq+1, head))

	parent := n.start(n.Client, "user", 3)
	floor := n.spend(parent, 300)
	child := n.start(n.Client.Under(floor.Grant.ID), "coder", 1)
	n.turn(child, 4000, "work")
	n.Check(floor.Reply(n.Context(), threads.Reply{Text: "work", Saw: 1}))
	garble(parent, child)

	report := n.report(ops.ReportRequest{})
	n.Has(strings.Join(report.Problems, "\n"), "thread "+gone+" cannot be read", "thread "+child+" cannot be read")
	n.same("the threads", len(report.Threads), 3)
	n.Has(strings.Join(report.Threads[1].Problems, "\n"), "the attempts of thread "+holed+" cannot be read")
	n.same("the tokens", []int64{report.Totals.Usage.Tokens(), report.Totals.Unattributed.Tokens()}, []int64{4321, 4020})
}

func TestAPageOfTurnsHasTheirEarlierAttempts(t *testing.T) {
	n := newNight(t)
	thread := n.start(n.Client, "user", 5)
	n.turn(thread, 1, "work")
	n.turn(thread, 20, "VERDICT: block")
	n.spend(thread, 300)
	_, _, err := n.Client.Post(n.Context(), thread, "user", threads.Post{Text: "stop that", Interrupt: true})
	n.Check(err)
	n.turn(thread, 4000, "more work")
	n.turn(thread, 50000, "VERDICT: block")
	head := n.head(thread)

	var pages []int64
	for through := uint64(0); len(pages) < 6; {
		page := threadtest.Must(n.Client.Page(n.Context(), head, through, 1))
		account := threadtest.Must(n.Client.AccountOfPage(n.Context(), head, page))
		pages = append(pages, view.CostOf(&head.State, account, page.Turns[0]).Usage.Tokens())
		through = page.Earlier
	}
	n.same("the turns' tokens", pages, []int64{50000, 4300, 0, 20, 1, 0})
	last := threadtest.Must(n.Client.Account(n.Context(), head, 4))
	n.same("the last two turns, and the rest", []int64{last.Usage().Tokens(), last.Rest().Tokens()}, []int64{54300, 21})
}
