package threads

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func eventsIn(a *Account) string {
	var words []string
	for _, e := range a.Events {
		words = append(words, fmt.Sprintf("%d:%s", e.After, e.Kind))
	}
	return strings.Join(words, " ")
}

func TestEventsAreInOrderAndEachIsOnOnePage(t *testing.T) {
	tb := seatAccounted(t, creation(rootID, "user", Spec{Worker: "w", Limits: Limits{WaitForQuota: time.Hour}}, "a", "b"))
	first := tb.ticket(rootID)
	tb.after(1, suspendCommand{ticket: first, Step: 1, Waiting: true, For: ObstacleQuestion})
	tb.after(1, suspendCommand{ticket: first, Step: 2, Exchange: &Exchange{For: ObstacleQuestion, Asked: "Cents?", Answer: "Yes"}})
	tb.after(1, pauseCommand{envelope: from("user")})
	tb.after(1, deniedCommand{first, Speaker{projectID, "a"}, "rm", Refusal{ByUser: true, Reason: "no"}})
	tb.after(1, resumeCommand{envelope: from("user"), Worker: "w", Text: "go on"})
	tb.after(1, replyCommand{tb.ticket(rootID), Reply{Text: "PASS", Saw: 2}})
	tb.after(1, failCommand{tb.ticket(rootID), FailedAttempt{Kind: "quota", Message: "used up", Remedy: AwaitQuota}})
	tb.after(1, voidCommand{from("user"), "I undid that", "turn 2"})
	tb.after(1, stopCommand{from("user")})

	const early, late = "1:question 1:paused 1:denied 1:resumed", "2:pass 2:failed 2:wait 2:undone 3:stopped"
	if got := eventsIn(tb.afterTurn(0)); got != early+" "+late {
		t.Fatalf("got %s", got)
	}
	if one, other := eventsIn(tb.throughTurn(2)), eventsIn(tb.afterTurn(2)); one != early || other != late {
		t.Errorf("the pages have %q and %q", one, other)
	}
	if asked, denied := tb.Events[0], tb.Events[2]; asked.Member.Name != "a" || asked.Exchange.Answer != "Yes" || denied.Member.Name != "a" || denied.Denied.Reason != "no" {
		t.Errorf("got %+v and %+v", asked, denied)
	}
}

func TestResumingAnOpenThreadEndsTheRestBesideAFallback(t *testing.T) {
	create := creation(rootID, "user", Spec{Worker: "w"}, "a")
	create.Agents[0].Fallback = &Agent{Speaker: Speaker{Name: "spare"}, Runner: "other", Approval: create.Agents[0].Approval}
	tb := seatAccounted(t, create)
	tb.after(1, failCommand{tb.ticket(rootID), FailedAttempt{Kind: "auth", Message: "no login", Remedy: GiveUp}})
	tb.after(1, resumeCommand{envelope: from("user")})
	tb.after(1, replyCommand{tb.ticket(rootID), Reply{Text: "done", Saw: 1}})
	if got := tb.Attempts; len(got) != 3 || got[1].Outcome != BecameTurn || !got[1].StandIn || got[2].StandIn {
		t.Errorf("got %+v", got)
	}
}
