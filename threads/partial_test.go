package threads

import (
	"slices"
	"testing"
)

func TestAPartialTurnAddsUpItsAttemptsUntilATurnTakesItOver(t *testing.T) {
	tb := seat(t, Spec{Worker: "w", Limits: Limits{Rounds: 2}}, "a")
	who := Speaker{projectID, "a"}
	var late partialCommand
	for _, files := range [][]string{{"one"}, slices.Repeat([]string{"file"}, 25)} {
		attempt := tb.ticket(rootID)
		tb.do(admitCommand{ticket: attempt, Step: 1})
		tb.do(spendCommand{ticket: attempt, Step: 2, Used: Usage{InputTokens: 10}})
		tb.do(failCommand{attempt, FailedAttempt{Remedy: Retry}})
		late = partialCommand{ticket: attempt, Member: who, Session: "s", Files: files}
		tb.do(late)
		tb.refuses(late, errUnchanged, "")
	}
	if p := tb.state(rootID).Member(who).Partial; p.Usage.InputTokens != 20 || len(p.Files) != 20 || p.MoreFiles != 5 {
		t.Errorf("got %+v", p)
	}
	tb.reply(rootID, "finished")
	tb.refuses(late, errUnchanged, "")
	if p := tb.state(rootID).Member(who).Partial; p != nil {
		t.Errorf("after a turn: %+v", p)
	}
}
