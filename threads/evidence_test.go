package threads

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func filesAre(snapshot string) []Observation {
	return []Observation{{Of: Speaker{Project: projectID}, Snapshot: snapshot}}
}

// edits has the member a leave the files as this snapshot.
func (tb *table) edits(snapshot, text string) {
	tb.Helper()
	tb.do(replyCommand{tb.ticketOf("a"), Reply{Text: text, Saw: 1000, Effects: Effects{After: filesAre(snapshot)}}})
}

// reviews has the member r answer, who was shown this snapshot.
func (tb *table) reviews(snapshot, text string) {
	tb.Helper()
	seen := filesAre(snapshot)
	tb.do(replyCommand{tb.ticketOf("r"), Reply{Text: text, Saw: 1000, Before: seen, ShownChanges: true, Effects: Effects{After: seen}}})
}

func (tb *table) checksFiles(snapshot string, exitCode int) {
	tb.Helper()
	tb.do(checkedCommand{tb.ticket(rootID), CheckResult{ExitCode: exitCode, Snapshot: snapshot}})
}

func (tb *table) passesWithChangedTests() {
	tb.Helper()
	tb.do(checkedCommand{tb.ticket(rootID), CheckResult{Snapshot: "v1", Earlier: &EarlierTests{Changed: []string{"a_test.go"}, ExitCode: 1}}})
}

func (tb *table) wantShortcoming(want error, mention string) {
	tb.Helper()
	s := tb.state(rootID)
	if err := s.Shortcoming(); !errors.Is(err, want) || !strings.Contains(err.Error(), mention) || s.Verified() {
		tb.Fatalf("the thread is %s with the shortcoming %v, want %v mentioning %q", s.Standing(), err, want, mention)
	}
}

func (tb *table) wantVerified() {
	tb.Helper()
	if s := tb.state(rootID); !s.Verified() {
		tb.Fatalf("the thread is %s with %v on the floor, and not verified: %v", s.Standing(), s.Floor(), s.Shortcoming())
	}
}

func TestAnHonestPairTakesTwoTurnsUnderEveryPolicyThatTakesTurns(t *testing.T) {
	for _, policy := range []Policy{RoundRobin, Mention, Lead, OpenFloor} {
		tb := team(t, Spec{Policy: policy, Until: "make", Verdict: true}, "a r")
		tb.edits("v1", "Fixed.\nDONE")
		tb.checksFiles("v1", 0)
		tb.reviews("v1", "Thanks, @a.\nVERDICT: approve")
		tb.wantVerified()
	}
}

func TestAnApprovalEndsWithTheFilesThatItIsAbout(t *testing.T) {
	tb := team(t, Spec{Until: "make", Verdict: true, Limits: Limits{Rounds: 2}}, "r a")
	tb.reviews("v0", "VERDICT: approve")
	tb.edits("v1", "one")
	tb.checksFiles("v1", 0)
	tb.expect(rootID, Open, "", "r")
	// Someone saves a file while the reviewer reads.
	tb.do(replyCommand{tb.ticketOf("r"), Reply{Text: "VERDICT: approve", Saw: 1000, Before: filesAre("v1"), Effects: Effects{After: filesAre("v2")}}})
	tb.edits("v2", "PASS")
	tb.checksFiles("v2", 0)
	tb.wantShortcoming(ErrUnproven, "the approval by r is older")
}

func TestAnEditAfterTheEndVoidsTheEvidenceUntilItIsTakenBack(t *testing.T) {
	tb := team(t, Spec{Until: "make"}, "a")
	tb.edits("v1", "work")
	tb.checksFiles("v1", 0)
	edited, restored := tb.state(rootID).Observed(filesAre("v2")...), tb.state(rootID).Observed(filesAre("v1")...)
	if edited.Verified() || !restored.Verified() {
		t.Errorf("verified is %t after an edit, and %t without it", edited.Verified(), restored.Verified())
	}
	tb.do(voidCommand{from("user"), "I undid that", ""})
	tb.expect(rootID, Stopped, ReasonOutdated)
	tb.wantShortcoming(ErrCheckFails, "")
}

func TestACheckThatPassedBeforeNeedsChangedFilesAndDone(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Until: "make", Limits: Limits{Rounds: 4}}, "a")
	tb.do(baseCommand{tb.ticket(rootID), filesAre("v0")})
	// The check leaves a file of its own, which is nobody's work.
	tb.do(checkedCommand{tb.ticket(rootID), CheckResult{Started: "v0", Snapshot: "v0+log"}})
	tb.edits("v0+log", "DONE")
	tb.checksFiles("v0+log", 0)
	tb.expect(rootID, Open, "", "a")
	tb.edits("v1", "the first of five parts")
	tb.checksFiles("v1", 0)
	tb.expect(rootID, Open, "", "a")
	tb.edits("v2", "DONE")
	tb.checksFiles("v2", 0)
	tb.wantVerified()

	// What was done before a reopening proves nothing about the new request.
	tb.do(resumeCommand{envelope: from("user"), Worker: "w", Reopen: true, Text: "more"})
	tb.do(baseCommand{tb.ticket(rootID), filesAre("v2")})
	tb.checksFiles("v2", 0)
	tb.edits("v2", "DONE")
	tb.checksFiles("v2", 0)
	tb.wantShortcoming(ErrUnproven, "no file has changed")
}

func TestChangedTestsNeedAVoterWhoSawThemOrTheUser(t *testing.T) {
	tb := team(t, Spec{Until: "make", Verdict: true, Limits: Limits{Rounds: 2}}, "a r")
	tb.edits("v1", "work")
	tb.passesWithChangedTests()
	tb.says("r", "VERDICT: approve")
	tb.edits("v1", "PASS")
	tb.passesWithChangedTests()
	tb.reviews("v1", "VERDICT: approve")
	tb.wantVerified()

	tb = team(t, Spec{Until: "make", Limits: Limits{Rounds: 1}}, "a")
	tb.edits("v1", "DONE")
	tb.passesWithChangedTests()
	tb.wantShortcoming(ErrTestsChanged, "a_test.go")
	tb.refuses(resumeCommand{envelope: from("script"), AllowTestChanges: true}, ErrInTurn, "only the user")
	tb.do(resumeCommand{envelope: from("user"), Worker: "w", AllowTestChanges: true})
	tb.passesWithChangedTests()
	tb.wantVerified()
}

func TestStuckBeatsAGreenCheckUnlessAnotherCandidateGoesOn(t *testing.T) {
	tb := team(t, Spec{Until: "make"}, "a b")
	tb.says("a", "STUCK: the task contradicts the tests")
	tb.expect(rootID, Paused, ReasonNeedsUser)
	tb.wantShortcoming(ErrUnfinished, "a is stuck: the task contradicts")

	tb = team(t, Spec{Policy: Panel, Isolate: true, Until: "make"}, "a b")
	tb.says("a", "STUCK: no idea")
	tb.says("b", "done")
	tb.checks(1)
	tb.checks(0)
	tb.expect(rootID, Resolved, ReasonCheck)
}

func TestALeadThatNamesNobodyEndsNothing(t *testing.T) {
	for _, text := range []string{"Four of five parts are outstanding.", "PASS"} {
		tb := team(t, Spec{Policy: Lead}, "a b")
		if tb.state(rootID).Question(Speaker{projectID, "a"}, text) == "" {
			t.Errorf("%q gets no question", text)
		}
		tb.says("a", text)
		tb.expect(rootID, Paused, ReasonNeedsUser)
	}
}

func TestAHandOffThatComesToNothingIsAShortcoming(t *testing.T) {
	tb := team(t, Spec{Policy: Lead, Limits: Limits{Rounds: 1}}, "a b c")
	tb.says("a", "NEXT: b")
	tb.says("b", "done")
	tb.says("a", "NEXT: c")
	tb.wantShortcoming(ErrUnfinished, "handed to c")

	tb = team(t, Spec{Policy: Lead, Until: "make"}, "a b")
	tb.says("a", "NEXT: ghost")
	tb.checks(0)
	tb.wantShortcoming(ErrUnfinished, `"ghost"`)
}

func TestAParentIsResolvedOnlyAfterItsChildren(t *testing.T) {
	tb := team(t, Spec{Limits: Limits{Rounds: 9}}, "a")
	tb.do(tb.child("child001", rootID))
	tb.says("a", "DONE")
	tb.expect(rootID, Stopped, ReasonUnfinished)
	tb.wantShortcoming(ErrUnfinished, "child001")
	tb.refuses(resumeCommand{envelope: from("user"), Worker: "w"}, ErrLimit, "resume or resolve those")
	tb.reply("child001", "DONE")
	tb.do(resumeCommand{envelope: from("user"), Worker: "w"})
	tb.expect(rootID, Resolved, ReasonPassed)
}

func TestAnApprovalCannotBePostedWhileAnAgentOrATestRuns(t *testing.T) {
	create := creation(rootID, "user", Spec{Worker: "w", Policy: OpenFloor, Verdict: true}, "a", "reviewer=external")
	tb := &table{T: t, now: time.Unix(1, 0)}
	tb.do(create)
	approve := postCommand{envelope: from("reviewer"), Text: "VERDICT: approve"}
	tb.refuses(approve, ErrInTurn, "under way")
	tb.edits("v1", "work")

	inside := approve
	inside.Under = "another0.1"
	tb.refuses(inside, ErrInTurn, "inside a turn")
	filed := approve
	filed.Filed = &Filed{}
	tb.do(filed)
	tb.edits("v1", "PASS")
	tb.expect(rootID, Open, "")
	tb.wantShortcoming(ErrNoVerdict, "reviewer")
	tb.do(approve)
	tb.wantVerified()
}

func TestAnApprovalDoesNotCoverAMessageThatCameAfterIt(t *testing.T) {
	tb := team(t, Spec{Verdict: true, Limits: Limits{Rounds: 1}}, "a r")
	tb.edits("v1", "work")
	tb.do(postCommand{envelope: from("user"), Text: "and one more thing"})
	tb.reviews("v1", "VERDICT: approve")
	tb.wantShortcoming(ErrUnproven, "older than the latest change or message")
	if missed := tb.family.latest.Turn.Missed; missed != 3 {
		t.Errorf("the reply is marked as having missed turn %d", missed)
	}
}
