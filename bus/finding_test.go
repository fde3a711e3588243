package bus_test

import (
	"testing"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/testutil/bustest"
)

func TestALossStaysAcceptedWhenItIsReworded(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn := bustest.Start(t).Connect()
	check(conn.Accept(ctx, bus.Finding{Kind: bus.MissingTurn, Of: "a", At: 2, Text: "as it was"}))

	if !must(conn.Accepted(ctx, bus.Finding{Kind: bus.MissingTurn, Of: "a", At: 2, Text: "reworded"})) {
		t.Error("the reworded finding counts as damage again")
	}
	for _, other := range []bus.Finding{
		{Kind: bus.MissingTurn, Of: "a", At: 3, Text: "as it was"},
		{Kind: bus.MissingTurn, Of: "b", At: 2, Text: "as it was"},
		{Kind: bus.LostRecords, Of: "a", At: 2, Text: "as it was"},
	} {
		if must(conn.Accepted(ctx, other)) {
			t.Errorf("%s of %s at %d was never accepted", other.Kind, other.Of, other.At)
		}
	}
}

func TestALossThatAnEarlierReleaseAcceptedStaysAccepted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn := bustest.Start(t).Connect()
	byOldKey := map[string]bus.Finding{
		"thread a: record 3 cannot be read":                                      {Kind: bus.UnreadableRecord, Of: "rota.log.thread.a.a", At: 3},
		"thread a has a gap: record 2 is missing":                                {Kind: bus.MissingRecord, Of: "rota.log.thread.a.a", At: 2},
		"thread a has lost its latest records: it had reached record 9":          {Kind: bus.LostRecords, Of: "a", At: 9},
		"the latest events are lost: a watcher had reached record 9":             {Kind: bus.LostEvents, At: 9},
		"turn 2 of thread a is missing: the store is damaged":                    {Kind: bus.MissingTurn, Of: "a", At: 2},
		"thread a has lost its latest turns: session s was shown turn 4":         {Kind: bus.LostTurns, Of: "a", At: 4, Session: "s"},
		"session s has lost its latest steps: it had written turn 4 of thread a": {Kind: bus.LostSteps, Of: "a", At: 4, Session: "s"},
	}
	for oldKey, finding := range byOldKey {
		check(conn.Put(ctx, bus.Loss(oldKey), oldKey))
		finding.Text = "reworded"
		if !must(conn.Accepted(ctx, finding)) {
			t.Errorf("%q counts as damage again", oldKey)
		}
	}
}
