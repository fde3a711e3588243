package threads

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rota-agents/rota/internal/domain/approval"
)

// A bookkeeper works out what each attempt spent from the commands that were sent, where an [Account] has only
// the records.
type bookkeeper struct {
	accounts map[string]*Account
	spent    map[string]Usage
	pending  map[string]int64
	charged  map[string]float64
	denied   map[string][]string
	outcomes map[string]Outcome
	// overlap is the time that was on the budget's clock once, and in more than one attempt.
	overlap time.Duration
}

func (b *bookkeeper) book(r Record, before Budget, cause command) {
	if before.Running > 1 {
		b.overlap += time.Duration(before.Running-1) * (r.Budget.Elapsed - before.Elapsed)
	}
	switch cmd := cause.(type) {
	case admitCommand:
		if r.State.Grant(cmd.Grant) != nil {
			b.pending[cmd.Grant] += cmd.Estimate
			b.charged[cmd.Grant] += cmd.Dollars
		}
	case spendCommand:
		b.pending[cmd.Grant] = max(0, b.pending[cmd.Grant]-cmd.Replaces)
		b.spent[cmd.Grant] = b.spent[cmd.Grant].Add(cmd.Used)
		b.charged[cmd.Grant] += cmd.Dollars
	case deniedCommand:
		if !slices.Contains(b.denied[cmd.Grant], cmd.Call) {
			b.denied[cmd.Grant] = append(b.denied[cmd.Grant], cmd.Call)
		}
	case replyCommand:
		b.outcomes[cmd.Grant] = map[bool]Outcome{true: BecamePass, false: BecameTurn}[cmd.Text == "PASS"]
	case checkedCommand:
		b.outcomes[cmd.Grant] = map[bool]Outcome{true: CheckPassed, false: CheckFailed}[cmd.Result.ExitCode == 0]
	case failCommand:
		b.outcomes[cmd.Grant] = Failed
	}
}

func sameUsage(a, b Usage) bool {
	return a.InputTokens == b.InputTokens && a.OutputTokens == b.OutputTokens && a.CachedTokens == b.CachedTokens &&
		(a.CostUSD == nil) == (b.CostUSD == nil) && math.Abs(a.KnownCost()-b.KnownCost()) < 1e-9
}

// auditAccounts wants every token, dollar and second of a family that has come to rest in one attempt.
func auditAccounts(t *rapid.T, log []Record, causes []command) {
	b := &bookkeeper{
		accounts: map[string]*Account{}, spent: map[string]Usage{}, pending: map[string]int64{}, charged: map[string]float64{},
		denied: map[string][]string{}, outcomes: map[string]Outcome{},
	}
	var budget Budget
	for i, r := range log {
		if b.accounts[r.State.ID] == nil {
			b.accounts[r.State.ID] = &Account{}
		}
		b.accounts[r.State.ID].Add(r)
		b.book(r, budget, causes[i])
		budget = r.Budget
	}
	var tokens int64
	var dollars float64
	var took time.Duration
	for _, id := range slices.Sorted(maps.Keys(b.accounts)) {
		account := b.accounts[id]
		if whole := account.last.State.Usage(); !sameUsage(account.Usage(), whole) || !account.Rest().IsZero() {
			t.Fatalf("the attempts of %s have spent %+v, and the thread %+v", id, account.Usage(), whole)
		}
		for _, attempt := range account.Attempts {
			b.checkAttempt(t, attempt)
			tokens += attempt.Usage.Tokens()
			dollars += attempt.Charged
			took += attempt.Duration + attempt.Delay
		}
		checkLaterBeginnings(t, account, slices.DeleteFunc(slices.Clone(log), func(r Record) bool { return r.State.ID != id }))
	}
	if tokens != budget.Tokens || dollars != budget.Cost || took-b.overlap != budget.Elapsed {
		t.Fatalf("the attempts have %d tokens, $%v and %s, of which %s overlap, and the budget %+v", tokens, dollars, took, b.overlap, budget)
	}
}

func (b *bookkeeper) checkAttempt(t *rapid.T, got Attempt) {
	want := b.spent[got.Grant].Add(Usage{InputTokens: b.pending[got.Grant]})
	if !sameUsage(got.Usage, want) || got.Estimated != b.pending[got.Grant] || got.Charged != b.charged[got.Grant] {
		t.Fatalf("%+v has spent %+v and $%v", got, want, b.charged[got.Grant])
	}
	if !slices.Equal(got.Denied, b.denied[got.Grant]) {
		t.Fatalf("%+v was denied %q", got, b.denied[got.Grant])
	}
	byCoordinator := got.Outcome == CutOff || got.Cause == failureTimeout || got.Cause == failureLost
	if told, reported := b.outcomes[got.Grant]; reported == byCoordinator || (reported && told != got.Outcome) {
		t.Fatalf("%+v ended as %q", got, told)
	}
	if (got.Actor.Name == "spare") != got.StandIn || got.Duration < 0 || got.Duration > got.Ended.Sub(got.Began) {
		t.Fatalf("%+v has the wrong agent or time", got)
	}
}

// checkLaterBeginnings wants an account that begins between attempts to be the end of the whole one.
func checkLaterBeginnings(t *rapid.T, whole *Account, records []Record) {
	for i, first := range records {
		if first.Turn == nil || !first.isBetweenAttempts() {
			continue
		}
		var part Account
		for _, r := range records[i:] {
			part.Add(r)
		}
		if part.Rest().Tokens() != whole.only(func(t Attempt) bool { return part.attempt(t.Grant) == nil }).Usage().Tokens() {
			t.Fatalf("from record %d on, the rest is %+v", first.Seq, part.Rest())
		}
		for _, got := range part.Attempts {
			want := whole.attempt(got.Grant)
			if !sameUsage(got.Usage, want.Usage) || got.Duration != want.Duration || got.Outcome != want.Outcome || got.Turn != want.Turn {
				t.Fatalf("from record %d on, %+v is %+v", first.Seq, *want, got)
			}
		}
		for _, left := range whole.Attempts {
			if part.attempt(left.Grant) == nil && left.Turn > first.Turn.N && !left.Usage.IsZero() {
				t.Fatalf("from record %d on, turn %d lacks %+v", first.Seq, left.Turn, left)
			}
		}
	}
}

// An accounted table keeps the root thread's account.
type accounted struct {
	*table
	Account
}

func seatAccounted(t *testing.T, create createCommand) *accounted {
	tb := &accounted{table: &table{T: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}}
	tb.after(0, create)
	return tb
}

func (tb *accounted) after(wait time.Duration, cmd command) {
	tb.Helper()
	tb.now = tb.now.Add(wait)
	tb.do(cmd)
	tb.Add(tb.family.latest)
}

func (tb *accounted) call(tokens int64, cost float64) {
	tb.Helper()
	ticket := tb.ticket(rootID)
	tb.after(0, admitCommand{ticket: ticket, Step: 1, Estimate: 7})
	tb.after(time.Second, spendCommand{ticket: ticket, Step: 2, Replaces: 7, Used: Usage{InputTokens: tokens, CostUSD: &cost}, Dollars: cost})
}

func TestATurnHasItsEarlierAttemptsWithWhoTookThem(t *testing.T) {
	create := creation(rootID, "user", Spec{Worker: "w"}, "a", "b")
	create.Agents[0].Fallback = &Agent{Speaker: Speaker{Name: "spare"}, Runner: "other", Approval: approval.AutoEdit}
	tb := seatAccounted(t, create)
	a := Speaker{projectID, "a"}

	paused := tb.ticket(rootID)
	tb.call(100, 0.25)
	tb.after(0, admitCommand{ticket: paused, Step: 3, Estimate: 40})
	tb.after(2*time.Second, pauseCommand{envelope: from("user")})
	tb.after(0, deniedCommand{paused, a, "rm -r", Refusal{}})
	tb.after(time.Hour, resumeCommand{envelope: from("user"), Worker: "w", Text: "go on"})
	tb.call(200, 0.5)
	tb.after(0, failCommand{tb.ticket(rootID), FailedAttempt{Kind: "auth", Message: "no login", Remedy: GiveUp}})
	tb.call(300, 1)
	tb.after(0, replyCommand{tb.ticket(rootID), Reply{Text: "done", Saw: 2}})
	tb.call(5, 0.125)
	tb.after(0, replyCommand{tb.ticket(rootID), Reply{Text: "PASS", Saw: 3}})

	type line struct {
		actor   string
		outcome Outcome
		cause   string
		turn    int
		tokens  int64
		took    time.Duration
	}
	var got []line
	for _, t := range tb.Attempts {
		got = append(got, line{t.Actor.Name, t.Outcome, t.Cause, t.Turn, t.Usage.Tokens(), t.Duration})
	}
	want := []line{
		{"a", CutOff, "user", 3, 140, 3 * time.Second}, {"a", Failed, "auth", 3, 200, time.Second}, {"spare", BecameTurn, "", 3, 300, time.Second},
		{"b", BecamePass, "", 0, 5, time.Second}, {"spare", UnderWay, "", 0, 0, 0},
	}
	if !slices.Equal(got, want) || len(tb.OfTurn(3)) != 3 || len(tb.OfTurn(2)) != 0 {
		t.Errorf("got %+v", got)
	}
	if lost := tb.Attempts[0]; lost.Usage.CostUSD != nil || lost.Usage.AtLeastUSD != 0.25 || lost.Estimated != 40 || !slices.Equal(lost.Denied, []string{"rm -r"}) {
		t.Errorf("the attempt with a lost call is %+v", lost)
	}
	if morning := tb.Since(tb.now.Add(-time.Minute)); morning.Usage().Tokens() != 505 || *morning.Usage().CostUSD != 1.625 || morning.Rest().Tokens() != 140 {
		t.Errorf("since the pause: %+v, and before %+v", morning.Usage(), morning.Rest())
	}
}

func TestAnInterruptedAttemptBelongsToTheTurnThatFollows(t *testing.T) {
	tb := seatAccounted(t, creation(rootID, "user", Spec{Worker: "w"}, "a"))
	tb.call(100, 0.25)
	tb.after(0, postCommand{envelope: from("user"), Text: "use cents", Interrupt: true})
	tb.after(0, replyCommand{tb.ticket(rootID), Reply{Text: "done", Saw: 2}})
	if got := tb.OfTurn(3); len(got) != 2 || got[0].Cause != CauseMessage || got[0].Usage.Tokens() != 100 {
		t.Errorf("got %+v", got)
	}
}

func TestAPlansAccountHasTheChecksOfItsQueue(t *testing.T) {
	tb := seatAccounted(t, creation(rootID, "user", Spec{Worker: "w", Plan: true}))
	tb.after(time.Minute, checkingCommand{rootID, "w", true})
	tb.after(3*time.Second, checkingCommand{rootID, "w", false})
	tb.after(time.Minute, checkingCommand{rootID, "w", true})
	tb.after(2*time.Second, pauseCommand{envelope: from("user")})
	tb.after(time.Minute, resumeCommand{envelope: from("user"), Worker: "w2"})
	if len(tb.Attempts) != 2 || tb.Attempts[0].Outcome != CheckRan || tb.Attempts[1].Outcome != CutOff {
		t.Fatalf("got %+v", tb.Attempts)
	}
	if took := tb.Attempts[0].Duration + tb.Attempts[1].Duration; took != 5*time.Second || tb.family.latest.Budget.Elapsed != took {
		t.Errorf("the checks took %s, and the budget has %s", took, tb.family.latest.Budget.Elapsed)
	}
}

func TestTheStateCountsTheDenialsThatItDrops(t *testing.T) {
	tb := seatAccounted(t, creation(rootID, "user", Spec{Worker: "w"}, "a"))
	for i := range 2 * 25 {
		tb.after(0, deniedCommand{tb.ticket(rootID), Speaker{projectID, "a"}, string(rune('a' + i/2)), Refusal{}})
	}
	if s := tb.state(rootID); len(s.Denials) != 20 || s.EarlierDenials != 5 || len(tb.Attempts[0].Denied) != 25 {
		t.Errorf("the state has %d and %d earlier, and the account %d", len(s.Denials), s.EarlierDenials, len(tb.Attempts[0].Denied))
	}
}

func TestDenialsThatCameWithAReplyAreThatAttempts(t *testing.T) {
	tb := seatAccounted(t, creation(rootID, "user", Spec{Worker: "w"}, "a", "b"))
	tb.reply(rootID, "one")
	stored := tb.family.latest
	stored.State.Denials = []Denial{{By: Speaker{projectID, "a"}, Call: "rm -r"}}
	tb.Add(stored)
	if !slices.Equal(tb.Attempts[0].Denied, []string{"rm -r"}) {
		t.Errorf("got %+v", tb.Attempts)
	}
}
