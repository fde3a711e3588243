package mirror

import (
	"fmt"
	"testing"

	"github.com/rota-agents/rota/threads"
)

// BenchmarkWriteAPost measures the mirror's part of `rota post`, which starts with nothing in memory.
func BenchmarkWriteAPost(b *testing.B) {
	for _, size := range []struct{ threads, turns int }{{10, 10}, {1000, 10}, {10, 10_000}} {
		b.Run(fmt.Sprintf("%+v", size), func(b *testing.B) {
			s := newSide(b, newBus(b), "api")
			var id string
			for n := range size.threads {
				id = must(s.client.Create(b.Context(), "alice", threads.Spec{Subject: fmt.Sprint("Subject ", n), Text: "opening"})).State.ID
			}
			for range size.turns - 1 {
				s.say(id, "bob", "This is a turn.")
			}
			s.sync()
			for b.Loop() {
				b.StopTimer()
				s.say(id, "bob", "This is a turn.")
				b.StartTimer()
				m := s.mirror()
				must(m.TakeIn(b.Context(), id))
				s.check(m.SyncThread(b.Context(), id))
			}
		})
	}
}
