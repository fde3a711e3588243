package web

import (
	"testing"
	"time"

	"github.com/rota-agents/rota/threads"
)

func TestTheTimelineKeepsOverlapsAndShortensIdleTime(t *testing.T) {
	began := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	turn := func(n int, name string, end, took time.Duration) threads.Turn {
		return threads.Turn{N: n, Author: threads.Speaker{Name: name}, Time: began.Add(end), Duration: took}
	}
	page := timelineOf(&threads.State{Turns: 4}, &threads.Account{Posts: []threads.Turn{
		turn(1, "user", 0, 0), turn(2, "a", 20*time.Second, 20*time.Second), turn(3, "b", 40*time.Second, 40*time.Second), turn(4, "a", time.Hour, 40*time.Second),
	}}, began, 0)
	places := map[string][]string{}
	for _, lane := range page.Lanes {
		places[lane.Label] = formsOf(lane.Bars, func(b *bar) string { return b.X + "+" + b.Width })
	}
	// The hour counts as 5 of 85 seconds, which share 97% of the width.
	equal(t, places, map[string][]string{"user": {"1.50%+0.40%"}, "a": {"1.50%+22.82%", "52.85%+45.65%"}, "b": {"1.50%+45.65%"}})
	equal(t, page.Breaks, []string{"50.00%"})
}
