package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

const timelineTurns = 200

// A bar is an attempt or a post. N is the turn that it is or led to, if there is one.
type bar struct {
	N int
	// Fate is set for an attempt that has not become a turn.
	Fate       string
	UnderWay   bool
	Start, End time.Time
	Usage      threads.Usage
	// X and Width are percentages.
	X, Width string
}

func (b *bar) Took() time.Duration { return b.End.Sub(b.Start) }

type lane struct {
	Label  string
	Bars   []*bar
	Turns  int
	Worked time.Duration
	Usage  threads.Usage
}

type timelinePage struct {
	threadFrame
	Lanes      []*lane
	From, To   time.Time
	Breaks     []string
	First, End int
	Earlier    uint64
}

func (c *console) timelinePage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "timeline", func() (string, any, error) {
		head, err := c.head(r)
		if err != nil {
			return "", nil, err
		}
		frame, frameErr := c.frame(r, head, "timeline")
		page, pageErr := c.page(r, head, timelineTurns)
		if err := cmp.Or(frameErr, pageErr); err != nil {
			return "", nil, err
		}
		account, err := c.Threads.AccountOfPage(r.Context(), head, page)
		if err != nil {
			return "", nil, err
		}
		t := timelineOf(&head.State, page.Turns, account, time.Now())
		t.threadFrame = frame
		t.Earlier = page.Earlier
		return head.State.Subject, t, nil
	})
}

func timelineOf(s *threads.State, turns []threads.Turn, account *threads.Account, now time.Time) (t timelinePage) {
	if len(turns) == 0 {
		return t
	}
	laneOf := func(label string) *lane {
		i := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Label == label })
		if i < 0 {
			i = len(t.Lanes)
			t.Lanes = append(t.Lanes, &lane{Label: label})
		}
		return t.Lanes[i]
	}
	var bars []*bar
	add := func(l *lane, b *bar) {
		l.Bars = append(l.Bars, b)
		bars = append(bars, b)
	}
	for _, turn := range turns {
		cost := view.CostOf(s, account, turn)
		l := laneOf(s.Label(turn.Author))
		if cost.Attempts == 0 && !cost.Inherited {
			l.Turns++
			l.Worked += turn.Duration
			add(l, &bar{N: turn.N, Start: turn.Time.Add(-turn.Duration), End: turn.Time})
		}
	}
	for _, m := range s.Members {
		laneOf(s.Label(m.Speaker))
	}
	for _, attempt := range account.Attempts {
		l := laneOf(view.Taker(s, attempt))
		l.Worked += attempt.Duration
		l.Usage = l.Usage.Add(attempt.Usage)
		if attempt.Outcome == threads.BecameTurn {
			l.Turns++
		}
		add(l, barOf(s, attempt, now))
	}
	t.First = turns[0].N
	t.End = turns[len(turns)-1].N
	if len(bars) == 0 {
		// A fork has only inherited turns at first.
		t.From = s.Created
		t.To = s.Created
		return t
	}
	t.place(bars)
	return t
}

func barOf(s *threads.State, attempt threads.Attempt, now time.Time) *bar {
	b := &bar{N: attempt.Turn, Start: attempt.Ended.Add(-attempt.Duration), End: attempt.Ended, Usage: attempt.Usage}
	if attempt.Outcome != threads.BecameTurn {
		b.Fate = view.Fate(attempt)
	}
	if g := s.Grant(attempt.Grant); g != nil {
		b.UnderWay = true
		b.Start = g.Began
		b.End = cmp.Or(g.WaitingSince, now)
	}
	if b.Start.After(b.End) {
		// The attempt is still in the pause that follows a failure.
		b.Start = b.End
	}
	return b
}

// place lays the bars out along the time in which anyone worked. Long stretches between are shortened.
func (t *timelinePage) place(bars []*bar) {
	slices.SortStableFunc(bars, func(a, b *bar) int { return a.Start.Compare(b.Start) })
	var worked time.Duration
	for _, b := range bars {
		worked += b.Took()
	}
	longestIdle := max(worked/20, 100*time.Millisecond)

	var cut time.Duration
	var breaks []time.Duration
	offsets := make([]time.Duration, len(bars))
	t.From = bars[0].Start
	t.To = bars[0].Start
	for i, b := range bars {
		if idle := b.Start.Sub(t.To); idle > longestIdle {
			breaks = append(breaks, t.To.Sub(t.From)-cut+longestIdle/2)
			cut += idle - longestIdle
		}
		offsets[i] = b.Start.Sub(t.From) - cut
		if b.End.After(t.To) {
			t.To = b.End
		}
	}
	// The margin keeps a mark at either end whole.
	const margin = 1.5
	share := func(d time.Duration) float64 {
		return (100 - 2*margin) * float64(d) / float64(max(1, t.To.Sub(t.From)-cut))
	}
	for i, b := range bars {
		b.X = fmt.Sprintf("%.2f%%", margin+share(offsets[i]))
		b.Width = fmt.Sprintf("%.2f%%", max(share(b.Took()), 0.4))
	}
	for _, at := range breaks {
		t.Breaks = append(t.Breaks, fmt.Sprintf("%.2f%%", margin+share(at)))
	}
}
