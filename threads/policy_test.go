package threads

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/domain/approval"
)

// team seats a, b, a read-only r, and a judge j, as far as they are listed. Its check has failed before the work.
func team(t *testing.T, spec Spec, members string) *table {
	spec.Worker = "w"
	for _, name := range strings.Fields(members) {
		agent := Agent{Speaker: Speaker{Name: name}, Runner: "script", Approval: approval.AutoEdit, Judge: name == "j"}
		if name == "r" || name == "j" {
			agent.Approval = approval.ReadOnly
		}
		spec.Agents = append(spec.Agents, agent)
	}
	tb := seat(t, spec)
	if spec.Until != "" {
		tb.checks(1)
	}
	return tb
}

func (tb *table) ticketOf(name string) ticket {
	tb.Helper()
	g := tb.state(rootID).grantTo(Speaker{projectID, name})
	if g == nil {
		tb.Fatalf("%s does not hold the floor, but %v", name, tb.state(rootID).Floor())
	}
	return ticket{g.ID, g.Worker}
}

func (tb *table) says(name, text string) {
	tb.Helper()
	tb.do(replyCommand{tb.ticketOf(name), Reply{Text: text, Saw: 1000}})
}

func (tb *table) checks(exitCode int) {
	tb.Helper()
	tb.do(checkedCommand{tb.ticket(rootID), CheckResult{ExitCode: exitCode}})
}

func (tb *table) claimsSuccess(name string) {
	tb.Helper()
	cmd := resolveCommand{from(name), "done"}
	cmd.Under = tb.ticketOf(name).Grant
	tb.do(cmd)
	tb.says(name, "All done")
}

func TestWhoATurnNames(t *testing.T) {
	s := team(t, Spec{}, "a b c.d j").state(rootID)
	for text, want := range map[string]string{
		"NEXT: b": "b", "Done.\r\n**Next:** `B`.\r\n\r\n": "b", "NEXT: @c.d, then a": "c.d", "NEXT: b and c.d\nVERDICT: block": "b c.d",
		"@b and @c.d, not @a or @j.": "b c.d", "NEXT: user": "user", "NEXT: bb": "user", "NEXT: shop/b": "b",
		"NEXT: b\nand more": "b", "Next: tidy the tests": "", "NEXT: none": "", "mail x@b or `@b`\n> @b\n```\nNEXT: b\n```": "",
	} {
		n := s.namedIn(Turn{Author: Speaker{projectID, "a"}, Text: text})
		var got []string
		if n.next != nil {
			n.mentioned = nil
		}
		for _, who := range slices.Concat(n.next, n.mentioned) {
			got = append(got, who.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q names %q, want %q", text, got, want)
		}
	}
}

func TestMentionFollowsNamesAndThenWaitsForTheUser(t *testing.T) {
	tb := team(t, Spec{Policy: Mention, Limits: Limits{Rounds: 2}}, "a b c")
	tb.says("a", "ask @c and @b")
	tb.says("c", "PASS")
	tb.says("b", "no idea")
	tb.expect(rootID, Paused, ReasonNeedsUser)
	tb.refuses(resumeCommand{envelope: from("user"), Worker: "w"}, ErrLimit, "first say something")
	tb.do(resumeCommand{envelope: from("user"), Worker: "w", Text: "try again"})
	tb.says("b", "NEXT: a")
	tb.says("a", "NEXT: b")
	tb.says("b", "NEXT: a")
	tb.expect(rootID, Stopped, ReasonRounds)
}

func TestTheFloorReturnsToTheLead(t *testing.T) {
	tb := team(t, Spec{Policy: Lead}, "a b c")
	tb.says("a", "NEXT: c")
	tb.says("c", "NEXT: b")
	tb.says("a", "@b, and later @c")
	tb.says("b", "PASS")
	tb.says("c", "mine is finished\nDONE")
	tb.says("a", "That is all.\nDONE")
	tb.expect(rootID, Resolved, ReasonResolved)
}

func TestAMemberWhoStartsAThreadHasNotAnswered(t *testing.T) {
	for _, policy := range []Policy{Mention, Lead, Panel} {
		tb := &table{T: t, now: team(t, Spec{}, "a").now}
		tb.do(creation(rootID, "a", Spec{Policy: policy}, "a"))
		if tb.expect(rootID, Open, "", "a"); tb.state(rootID).Grants[0].Sees != 1 {
			t.Errorf("under %s it is not shown the task", policy)
		}
	}
}

func TestAPanelIsSealedUntilItsRoundIsOver(t *testing.T) {
	tb := team(t, Spec{Policy: Panel, Limits: Limits{Rounds: 2}}, "a b j")
	tb.expect(rootID, Open, "", "a", "b")
	tb.says("a", "one")
	tb.do(failCommand{tb.ticketOf("b"), FailedAttempt{Kind: "crash", Message: "boom", Remedy: Retry}})
	if s := tb.state(rootID); s.Grants[0].Sees != 1 || s.Members[0].Approval != approval.ReadOnly {
		t.Errorf("the retry sees turn %d, and a is %s", s.Grants[0].Sees, s.Members[0].Approval)
	}
	tb.says("b", "two")
	tb.says("b", "three")
	tb.says("a", "four")
	tb.says("j", "conclusion")
	tb.expect(rootID, Stopped, ReasonRounds)
}

func TestAFailureOrALimitLetsTheRestOfAPanelFinish(t *testing.T) {
	tb := team(t, Spec{Policy: Panel}, "a b")
	tb.do(failCommand{tb.ticketOf("a"), FailedAttempt{Kind: "auth", Message: "no", Remedy: GiveUp}})
	tb.says("b", "paid for")
	tb.expect(rootID, Stopped, ReasonFailed)
	tb.do(resumeCommand{envelope: from("user"), Worker: "w"})
	tb.expect(rootID, Open, "", "a")

	tb = team(t, Spec{Policy: Panel, Limits: Limits{MaxTokens: 1000}}, "a b")
	tb.do(admitCommand{tb.ticketOf("a"), 1, 2000, 0})
	tb.do(admitCommand{tb.ticketOf("b"), 1, 2000, 0})
	tb.expect(rootID, Open, "", "a")
	tb.do(spendCommand{ticket: tb.ticketOf("a"), Step: 2, Used: Usage{InputTokens: 400}, Replaces: 2000})
	tb.says("a", "it cost less")
	tb.expect(rootID, Open, "", "b")
}

func TestOnlyAPassingCheckResolves(t *testing.T) {
	tb := team(t, Spec{Until: "make"}, "a b")
	tb.claimsSuccess("a")
	tb.checks(1)
	tb.says("b", "PASS")
	tb.checks(1)
	tb.says("a", "PASS")
	tb.checks(1)
	tb.expect(rootID, Paused, ReasonNeedsUser)
	tb.refuses(resolveCommand{envelope: from("a")}, ErrNotOpen, "only its check")
	tb.do(resumeCommand{envelope: from("user"), Worker: "w"})
	tb.claimsSuccess("b")
	tb.checks(0)
	tb.expect(rootID, Resolved, ReasonCheck)
}

func TestAGreenCheckNeverOverrulesAReviewer(t *testing.T) {
	tb := team(t, Spec{Until: "make", Verdict: true}, "a r")
	tb.says("a", "VERDICT: approve")
	tb.checks(0)
	tb.says("r", "VERDICT: block")
	tb.claimsSuccess("a")
	tb.checks(1)
	tb.says("r", "VERDICT: approve")
	tb.says("a", "mended")
	tb.checks(0)
	tb.says("r", "VERDICT: approve")
	tb.expect(rootID, Resolved, ReasonCheck)

	tb.do(resumeCommand{envelope: from("user"), Worker: "w", Reopen: true, Add: Limits{Rounds: 1}})
	tb.checks(0)
	tb.expect(rootID, Open, "", "a")
}

func TestAJudgeThatVotesSpeaksAfterEachRound(t *testing.T) {
	tb := team(t, Spec{Verdict: true}, "a r j")
	tb.says("a", "work")
	tb.says("r", "VERDICT: approve")
	tb.says("j", "VERDICT: block")
	tb.says("a", "more")
	tb.says("r", "VERDICT: block")
	tb.says("j", "VERDICT: approve")
	tb.expect(rootID, Resolved, ReasonApproved)
}

func TestAJudgeApprovesOnlyTheCandidateItNames(t *testing.T) {
	tb := team(t, Spec{Policy: Panel, Isolate: true, Until: "make", Verdict: true}, "a b j")
	tb.says("a", "one")
	tb.says("b", "two")
	tb.checks(1)
	tb.checks(0)
	tb.says("j", "BEST: a\nVERDICT: approve")
	tb.expect(rootID, Stopped, ReasonRounds)
}

func TestACheckStillRunsWhenTheTokensAreSpent(t *testing.T) {
	tb := team(t, Spec{Until: "make", Limits: Limits{MaxTokens: 10}}, "a")
	tb.do(admitCommand{tb.ticketOf("a"), 1, 50, 0})
	tb.says("a", "done")
	tb.checks(0)
	tb.expect(rootID, Resolved, ReasonCheck)
}

func TestACostLimitNeedsKnownCosts(t *testing.T) {
	tb := team(t, Spec{Limits: Limits{MaxCost: 1}}, "a")
	child := creation("child000", "a", Spec{}, "b")
	child.Under, child.Agents[0].Unpriced = tb.ticketOf("a").Grant, "it is a script"
	tb.refuses(child, bus.ErrInvalid, "it is a script")
	tb.do(admitCommand{tb.ticketOf("a"), 1, 50, 0})
	tb.do(spendCommand{ticket: tb.ticketOf("a"), Step: 2, Used: Usage{InputTokens: 5}, Unpriced: true})
	tb.says("a", "one")
	tb.expect(rootID, Stopped, ReasonBudget)
}

func TestAVerdictThatIsNoApprovalWithdrawsOne(t *testing.T) {
	for text, want := range map[string]Reason{
		"VERDICT: reject": ReasonRounds, "`VERDICT: block`": ReasonRounds, "**Final verdict**: approve if it builds": ReasonRounds,
		"Nothing new.": ReasonCheck,
	} {
		tb := team(t, Spec{Until: "make", Verdict: true, Limits: Limits{Rounds: 2}}, "a r")
		tb.edits("v1", "work")
		tb.checksFiles("v1", 1)
		tb.reviews("v1", "VERDICT: approve")
		tb.edits("v1", "I installed what was missing")
		tb.checksFiles("v1", 0)
		tb.reviews("v1", text)
		if tb.state(rootID).Reason != want {
			t.Errorf("after %q it is %s", text, tb.state(rootID).Standing())
		}
	}
}

func TestAPostInAReviewersNameIsNoVerdict(t *testing.T) {
	tb := team(t, Spec{Policy: OpenFloor, Verdict: true}, "a r")
	tb.says("a", "work")
	tb.says("r", "VERDICT: block")
	tb.refuses(postCommand{envelope: from("r"), Text: "VERDICT: approve"}, ErrInTurn, "under way")
	tb.do(postCommand{envelope: from("r"), Text: "VERDICT: approve", Filed: &Filed{}})
	tb.refuses(postCommand{envelope: from("r"), Text: "VERDICT: approve", Continues: 4}, ErrInTurn, "under way")
	if err := tb.state(rootID).Shortcoming(); !errors.Is(err, ErrBlocked) {
		t.Errorf("the block does not stand: %v", err)
	}
}

func TestWhatTheUserSaidLastIsAnsweredBeforeTheEnd(t *testing.T) {
	more := postCommand{envelope: from("user"), Text: "one more thing"}
	for _, policy := range Policies() {
		tb := team(t, Spec{Policy: policy, Until: "make", Limits: Limits{Rounds: 2}}, "a")
		tb.do(more)
		tb.says("a", "DONE")
		tb.checks(0)
		tb.says("a", "that too\nDONE")
		tb.checks(0)
		tb.expect(rootID, Resolved, ReasonCheck)
	}
}

func TestATurnThatIsCutOffOutdatesTheCheck(t *testing.T) {
	tb := team(t, Spec{Until: "make", Verdict: true, Isolate: true}, "a r")
	tb.says("a", "work")
	tb.checks(0)
	tb.says("r", "VERDICT: block")
	if tb.do(stopCommand{from("user")}); tb.state(rootID).Checks[0].Current {
		t.Error("the check is said to have seen what a has half done")
	}
}

func TestAnIsolatedAgentCannotHaveOthersWriteTheUsersFiles(t *testing.T) {
	tb := team(t, Spec{Isolate: true, Limits: Limits{Rounds: 9}}, "a")
	starts := func(id, under, worker string) approval.Mode {
		child := creation(id, "a", Spec{Worker: worker}, "b")
		child.Under = tb.ticket(under).Grant
		tb.do(child)
		return tb.state(id).Members[0].Approval
	}
	run, served, deeper := starts("child001", rootID, "w2"), starts("child002", rootID, ""), starts("child003", "child001", "")
	if run != approval.AutoEdit || served != approval.ReadOnly || deeper != approval.ReadOnly {
		t.Errorf("its own run is %s, and what it leaves to `rota up` %s and %s", run, served, deeper)
	}
}
