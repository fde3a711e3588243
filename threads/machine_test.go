package threads

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
	"github.com/rota-agents/rota/internal/view/advice"
)

// A table plays commands against the state machine of one family.
type table struct {
	*testing.T
	family family
	now    time.Time
}

func seat(t *testing.T, spec Spec, members ...string) *table {
	tb := &table{T: t, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	tb.do(creation(rootID, "user", spec, members...))
	return tb
}

func creation(id, by string, spec Spec, members ...string) createCommand {
	spec.Subject, spec.Text = "subject", "task"
	for _, m := range members {
		name, runner, found := strings.Cut(m, "=")
		agent := Agent{Speaker: Speaker{Name: name}, Runner: runner, Approval: approval.AutoEdit}
		if !found {
			agent.Runner, agent.Timeout = "script", time.Minute
		}
		spec.Agents = append(spec.Agents, agent)
	}
	return createCommand{envelope{Thread: id, By: Speaker{projectID, by}}, spec, []Project{{projectID, "shop"}}, nil}
}

func from(name string) envelope { return envelope{Thread: rootID, By: Speaker{projectID, name}} }

func (tb *table) try(cmd command) error {
	r, err := tb.family.decide(cmd, tb.now)
	if err == nil {
		r.Seq = tb.family.latest.Seq + 1
		tb.family.accept(r)
	}
	return err
}

func (tb *table) do(cmd command) {
	tb.Helper()
	if err := tb.try(cmd); err != nil {
		tb.Fatalf("%T: %v", cmd, err)
	}
}

func (tb *table) refuses(cmd command, want error, mention string) {
	tb.Helper()
	if err := tb.try(cmd); !errors.Is(err, want) || !strings.Contains(advice.CommandLine(err), mention) {
		tb.Errorf("%T gave %v, want %v mentioning %q", cmd, err, want, mention)
	}
}

func (tb *table) state(id string) *State { return new(tb.family.heads[id].State) }

func (tb *table) ticket(id string) ticket {
	g := tb.state(id).Grants[0]
	return ticket{g.ID, g.Worker}
}

func (tb *table) reply(id, text string) {
	tb.Helper()
	tb.do(replyCommand{tb.ticket(id), Reply{Text: text, Saw: tb.state(id).Turns}})
}

func (tb *table) expect(id string, status Status, reason Reason, floor ...string) {
	tb.Helper()
	if s := tb.state(id); s.Status != status || s.Reason != reason || !slices.Equal(s.Floor(), floor) {
		tb.Fatalf("got %s (%s) with %v, want %s (%s) with %v", s.Status, s.Reason, s.Floor(), status, reason, floor)
	}
}

func TestRoundsEndAndCanBeAddedTo(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Rounds: 1}}, "a", "b")
	tb.reply(rootID, "one")
	tb.reply(rootID, "PASS")
	tb.expect(rootID, Stopped, ReasonRounds)
	tb.refuses(resumeCommand{envelope: from("user")}, ErrLimit, "--rounds")
	tb.do(resumeCommand{envelope: from("user"), Add: Limits{Rounds: 1}})
	tb.expect(rootID, Open, "", "a")
	if s := tb.state(rootID); s.Round != 2 || s.Turns != 2 {
		t.Errorf("round %d with %d turns", s.Round, s.Turns)
	}
}

func TestEveryonePassingResolvesUnlessTheUserSpoke(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a", "b")
	tb.reply(rootID, " PASS\r\n")
	tb.do(postCommand{envelope: from("user"), Text: "one more thing"})
	tb.reply(rootID, "PASS")
	tb.expect(rootID, Open, "", "a")
	tb.reply(rootID, "PASS")
	tb.expect(rootID, Open, "", "b")
	tb.reply(rootID, "PASS")
	tb.expect(rootID, Resolved, ReasonPassed)
}

func TestRefusalsNameTheCause(t *testing.T) {
	tb := seat(t, Spec{}, "alice=external", "bob=external")
	tb.refuses(postCommand{envelope: from("bob"), Text: "hi"}, ErrOutOfTurn, "alice holds the floor")
	tb.refuses(postCommand{envelope: from("script"), Text: "hi"}, ErrOutOfTurn, "--as user")
	tb.refuses(postCommand{envelope: from("alcie"), Text: "hi"}, bus.ErrNotFound, "did you mean alice")
	tb.refuses(postCommand{envelope: from("User"), Text: "hi"}, bus.ErrInvalid, "lower case")
	tb.refuses(postCommand{envelope: from("alice"), Text: strings.Repeat("x", MaxTurnSize+1)}, bus.ErrInvalid, "16 MiB")
	tb.refuses(postCommand{envelope: envelope{Thread: rootID, By: Speaker{"other", "user"}}, Text: "hi"}, bus.ErrNotFound, "no thread")
	tb.do(stopCommand{from("user")})
	tb.refuses(postCommand{envelope: from("user"), Text: "hi"}, ErrNotOpen, "rota thread reopen")
}

func TestAnExternalMemberHasNoDeadline(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Timeout: time.Second}}, "alice=external", "b")
	tb.now = tb.now.Add(1000 * time.Hour)
	tb.refuses(deadlineCommand{rootID}, errUnchanged, "")
	tb.do(postCommand{envelope: from("alice"), Text: "at last"})
	tb.expect(rootID, Open, "", "b")
}

func TestDeadlinesSpendThreeAttempts(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a")
	late := tb.ticket(rootID)
	for range 3 {
		tb.expect(rootID, Open, "", "a")
		tb.now = tb.state(rootID).due(tb.family.latest.Budget)
		tb.do(deadlineCommand{rootID})
		tb.refuses(replyCommand{late, Reply{Text: "late"}}, ErrRevoked, "")
	}
	tb.expect(rootID, Stopped, ReasonTimeout)
}

func TestWaitingForAPersonStopsTheClocks(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Timeout: 30 * time.Second}}, "a")
	tb.do(suspendCommand{tb.ticket(rootID), 1, true, "", nil})
	tb.now = tb.now.Add(time.Hour)
	tb.do(suspendCommand{tb.ticket(rootID), 2, false, "", nil})
	tb.refuses(suspendCommand{tb.ticket(rootID), 1, true, "", nil}, errUnchanged, "")
	tb.refuses(deadlineCommand{rootID}, errUnchanged, "")
	tb.now = tb.now.Add(30 * time.Second)
	tb.do(deadlineCommand{rootID})
	tb.expect(rootID, Stopped, ReasonTimeout)
}

func TestACallLostInACrashIsChargedItsEstimate(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{MaxTokens: 500}}, "a")
	tb.do(admitCommand{tb.ticket(rootID), 1, 300, 0})
	tb.do(resumeCommand{envelope: from("user"), Worker: "w2", takeover: takeover{silent: "w"}})
	if g := tb.state(rootID).Grants[0]; g.Attempt != 1 || g.Worker != "w2" {
		t.Errorf("after the takeover: %+v", g)
	}
	tb.do(admitCommand{tb.ticket(rootID), 1, 300, 0})
	tb.do(spendCommand{tb.ticket(rootID), 2, Usage{InputTokens: 200, CostUSD: new(0.5)}, 300, 0.5, false})
	tb.do(admitCommand{tb.ticket(rootID), 3, 1, 0})
	tb.expect(rootID, Stopped, ReasonBudget)
	if u := tb.state(rootID).Usage(); u.Tokens() != 500 || u.CostUSD != nil {
		t.Errorf("usage %+v", u)
	}
}

func TestInsideATurn(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a", "b")
	inside := from("a")
	inside.Under = tb.ticket(rootID).Grant
	asUser := inside
	asUser.By.Name = "user"

	tb.refuses(postCommand{envelope: inside, Text: "hi"}, ErrInTurn, "your reply is the turn")
	tb.refuses(resolveCommand{envelope: asUser}, ErrInTurn, "as the user")
	tb.refuses(resumeCommand{envelope: inside, Add: Limits{Rounds: 99}}, ErrInTurn, "")
	tb.do(resolveCommand{inside, "done"})
	tb.expect(rootID, Open, "", "a")
	tb.reply(rootID, "finished")
	tb.expect(rootID, Resolved, ReasonResolved)
}

func (tb *table) child(id, parent string) createCommand {
	cmd := creation(id, "a", Spec{Worker: "w", Limits: Limits{Rounds: 50}}, "x")
	cmd.Agents[0].Approval = approval.FullAuto
	cmd.Under = tb.ticket(parent).Grant
	return cmd
}

func TestChildrenDrawOnTheRoot(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Rounds: 2}}, "a", "b", "c")
	tb.do(tb.child("child001", rootID))
	if got := tb.state("child001").Members[0].Approval; got != approval.AutoEdit {
		t.Errorf("the child's agent has %s", got)
	}
	for range 5 {
		tb.reply("child001", "more")
	}
	tb.expect("child001", Stopped, ReasonBudget)
	tb.refuses(tb.child("child002", rootID), ErrLimit, "no turns left")
	tb.reply(rootID, "the sixth turn")
	tb.expect(rootID, Stopped, ReasonBudget)
}

func TestChildrenAreBoundedInDepthAndStopWithTheRoot(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Rounds: 50}}, "a")
	parent := rootID
	for depth := range 4 {
		id := fmt.Sprintf("child%03d", depth)
		tb.do(tb.child(id, parent))
		parent = id
	}
	tb.refuses(tb.child("child999", parent), ErrLimit, "4 levels")
	tb.do(stopCommand{from("user")})
	if tb.state(parent).due(tb.family.latest.Budget).IsZero() {
		t.Error("nothing is due in the descendant")
	}
	tb.do(deadlineCommand{parent})
	tb.expect(parent, Stopped, ReasonCancelled)
}

func TestAnOpenFloorGoesQuietWithoutTheUser(t *testing.T) {
	tb := seat(t, Spec{Policy: OpenFloor, Limits: Limits{Rounds: 100}}, "a", "b")
	for range quietAfter {
		tb.do(claimCommand{ticket{tb.ticket(rootID).Grant, "w"}})
		tb.reply(rootID, "and another thing")
	}
	tb.do(postCommand{envelope: from("anyone"), Text: "still stored"})
	tb.expect(rootID, Open, "")
	tb.do(postCommand{envelope: from("user"), Text: "carry on"})
	tb.expect(rootID, Open, "", "a")
}

func TestAPassOnAnOpenFloorWakesNobody(t *testing.T) {
	tb := seat(t, Spec{Policy: OpenFloor, Worker: "w"}, "a", "b")
	tb.reply(rootID, "an answer")
	tb.reply(rootID, "PASS")
	tb.expect(rootID, Resolved, ReasonPassed)
}

func TestAnOpenFloorThatHasRunItsRoundsIsDone(t *testing.T) {
	tb := seat(t, Spec{Policy: OpenFloor, Worker: "w", Limits: Limits{Rounds: 1}}, "a")
	tb.reply(rootID, "an answer")
	tb.expect(rootID, Stopped, ReasonRounds)
}

func TestAChildThatWaitsTakesNoTurnFromItsRoot(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Rounds: 1}}, "a", "reviewer")
	child := creation("child001", "a", Spec{}, "bob=external")
	child.Under = tb.ticket(rootID).Grant
	tb.do(child)
	tb.reply(rootID, "asked bob")
	tb.expect(rootID, Open, "", "reviewer")
	tb.refuses(postCommand{envelope: envelope{Thread: "child001", By: Speaker{projectID, "bob"}}, Text: "late"}, ErrLimit, "no turns left")
	tb.do(deadlineCommand{"child001"})
	tb.expect("child001", Stopped, ReasonBudget)
}

func TestAChildCannotResolveItsRoot(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a")
	tb.do(tb.child("child001", rootID))
	inside := from("x")
	inside.Under = tb.ticket("child001").Grant
	tb.refuses(resolveCommand{envelope: inside}, ErrInTurn, "")
}

func TestDowntimeIsNotWorkingTime(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Timeout: 8 * time.Second}}, "a")
	heard := tb.now.Add(3 * time.Second)
	tb.now = tb.now.Add(12 * time.Hour)
	tb.do(resumeCommand{envelope: from("user"), Worker: "w2", takeover: takeover{"w", heard}})
	tb.now = tb.now.Add(time.Hour)
	tb.do(leaveCommand{Thread: rootID, Worker: "w2", Lost: true})
	if elapsed := tb.family.latest.Budget.Elapsed; elapsed != 3*time.Second {
		t.Errorf("%s elapsed", elapsed)
	}
}

func TestAnAddedLimitAlwaysMakesRoom(t *testing.T) {
	for _, c := range [][4]int64{{1000, 1200, 1000, 2000}, {1000, 5010, 2000, 7010}, {0, 300, 100, 400}, {1000, 1200, 0, 1000}, {0, 300, 0, 0}} {
		if got := raised(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("%v gave %d", c, got)
		}
	}
}

func TestASoloThreadIsHeldBetweenPromptsAndNeverRetries(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Solo: true}, "a")
	prompt := func(worker, text string) promptCommand {
		return promptCommand{envelope: from("user"), Prompt: Prompt{Worker: worker, Text: text, Finish: text == ""}}
	}
	tb.reply(rootID, "PASS")
	tb.refuses(prompt("other", "me too"), ErrHeld, "another rota")
	tb.refuses(prompt("w", ""), bus.ErrInvalid, "no unfinished turn")
	tb.do(prompt("w", "more"))
	tb.do(failCommand{tb.ticket(rootID), FailedAttempt{Kind: "crash", Message: "boom", Remedy: Retry}})
	tb.expect(rootID, Stopped, ReasonFailed)
	tb.refuses(eraseCommand{envelope: from("user")}, ErrHeld, "")
	tb.do(leaveCommand{Thread: rootID, Worker: "w", Lost: true})
	tb.do(prompt("other", ""))
	if tb.reply(rootID, "done"); tb.state(rootID).Turns != 4 {
		t.Errorf("%+v", tb.state(rootID))
	}
}

func TestAFallbackTakesTheSameTurnWhileTheMemberRests(t *testing.T) {
	create := creation(rootID, "user", Spec{Worker: "w"}, "a")
	create.Agents[0].Fallback = &Agent{Speaker: Speaker{Name: "spare"}, Runner: "native", Approval: approval.FullAuto}
	tb := &table{T: t, now: time.Unix(0, 0)}
	tb.do(create)
	actor := func() Agent { return tb.state(rootID).Actor(tb.state(rootID).Grants[0]) }

	tb.do(failCommand{tb.ticket(rootID), FailedAttempt{Kind: "quota", Message: "no credit", Remedy: AwaitQuota}})
	if got := actor(); got.Name != "spare" || got.Approval != approval.AutoEdit {
		t.Errorf("%+v", got)
	}
	tb.reply(rootID, "in its place")
	if turn := tb.family.latest.Turn; turn.Author.Name != "a" || turn.StandIn != "spare" || actor().Name != "spare" {
		t.Errorf("%+v, then %s", turn, actor().Name)
	}
	tb.now = tb.now.Add(fallbackPeriod)
	if tb.reply(rootID, "again"); actor().Name != "a" {
		t.Error("the member is still resting")
	}
	tb.do(failCommand{tb.ticket(rootID), FailedAttempt{Kind: "auth", Message: "logged out", Remedy: GiveUp}})
	tb.do(failCommand{tb.ticket(rootID), FailedAttempt{Kind: "quota", Message: "no credit", Remedy: AwaitQuota}})
	tb.expect(rootID, Paused, ReasonQuota)
}

func TestAHandleNamesOnlyItsWorkersCurrentGrant(t *testing.T) {
	tb := seat(t, Spec{Worker: "w"}, "a", "b")
	inside := from("a")
	inside.Under = tb.state(rootID).Grants[0].handle()
	tb.reply(rootID, "one")
	tb.refuses(resolveCommand{envelope: inside}, ErrRevoked, "")
	tb.reply(rootID, "two")
	tb.do(resolveCommand{envelope: inside})
	tb.reply(rootID, "three")
	tb.expect(rootID, Resolved, ReasonResolved)
}
