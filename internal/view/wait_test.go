package view

import (
	"strings"
	"testing"
	"time"

	"github.com/rota-agents/rota/threads"
)

func TestTheCommandToContinueWaitsOnlyForAQuotaThatIsStillOut(t *testing.T) {
	now := time.Now()
	for resets, want := range map[time.Time]string{
		now.Add(90 * time.Minute): "--wait-for-quota 2h",
		{}:                        "--wait-for-quota 8h",
		now.Add(-time.Minute):     "",
	} {
		head := threads.Record{State: threads.State{Status: threads.Paused, Reason: threads.ReasonQuota, ResetsAt: resets}}
		if got := strings.Join(PatienceFor(head, now).NeededFlag(), " "); got != want {
			t.Errorf("with a reset at %v: got %q, want %q", resets, got, want)
		}
	}
}
