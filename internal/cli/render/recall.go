package render

import (
	"cmp"
	"time"

	"github.com/rota-agents/rota/threads"
)

// BeganAsOfNow is the [Person.Began] that makes a summary, written now, give the time from a thread's start to its end.
func BeganAsOfNow(s *threads.State) time.Time {
	return time.Now().Add(s.Created.Sub(cmp.Or(s.EndedAt, time.Now())))
}
