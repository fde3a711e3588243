package agents

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCooldownsGrowUntilASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r cooldowns
		for i, minutes := range []time.Duration{0, 0, 1, 2, 4, 8, 16, 16} {
			if r.record("a", true); r.remaining("a") != minutes*time.Minute || r.remaining("b") != 0 {
				t.Errorf("after %d failures: %s", i+1, r.remaining("a"))
			}
		}
		if r.record("a", false); r.remaining("a") != 0 {
			t.Error("still cooling down after a success")
		}
	})
}

func TestEndingACooldownWakesOnlyThatAgentsTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r cooldowns
		for range failuresBeforeCooldown {
			r.record("a", true)
			r.record("b", true)
		}
		began := time.Now()
		time.AfterFunc(time.Second, func() { r.end("a") })
		for agent, want := range map[string]time.Duration{"a": time.Second, "b": time.Minute} {
			go func() {
				if err := r.await(t.Context(), agent); err != nil || time.Since(began) != want {
					t.Errorf("%s woke after %s, with %v", agent, time.Since(began), err)
				}
			}()
		}
		time.Sleep(time.Hour)
	})
}
