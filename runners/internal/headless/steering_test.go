package headless

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/runners"
	"github.com/rota-agents/rota/runners/internal/runnertest"
)

func TestAMessageIsDeliveredOnlyIfTheReplyFollowsIt(t *testing.T) {
	for last, want := range map[string]bool{"": false, " ": false, "VERDICT: block": true} {
		r := newReport(t.Context(), new(runnertest.Host).Turn("", "review"), nil, time.Hour)
		r.FinishText("VERDICT: approve")
		r.Call(runners.ToolCall{ID: "a"})
		delivered := false
		r.journalled(runners.Steer{Text: "Check the tests too.", Delivered: func() { delivered = true }}).Delivered()
		r.FinishText(last)
		r.Reply("")
		r.close()
		if delivered != want {
			t.Errorf("the reply is %q, and the message is delivered: %t", r.reply, delivered)
		}
	}
}
