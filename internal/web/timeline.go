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

// A spending is what some attempts have spent.
type spending struct {
	Turns   int
	Usage   threads.Usage
	Charged float64
	// Time is as the budget counts it, with the pauses after failures.
	Time time.Duration
}

func (t *spending) add(other spending) {
	t.Turns += other.Turns
	t.Usage = t.Usage.Add(other.Usage)
	t.Charged += other.Charged
	t.Time += other.Time
}

// A bar is an attempt or a post. N is the turn that it is or led to, if there is one.
type bar struct {
	spending
	N     int
	Taker string
	// Fate is empty for a post.
	Fate       string
	Outcome    threads.Outcome
	Start, End time.Time
	// X and Width are percentages.
	X, Width string
}

func (b *bar) Took() time.Duration { return b.End.Sub(b.Start) }

type lane struct {
	spending
	Label string
	Bars  []*bar
}

type timelinePage struct {
	threadFrame
	Lanes    []*lane
	Attempts []*bar
	// Elsewhere is what the thread has spent on turns that are not on this page. Total includes it.
	Elsewhere, Total spending
	// Overlap is how much more time the attempts have taken than the budget has counted, because some ran at once.
	Overlap  time.Duration
	From, To time.Time
	Breaks   []string
	// First and End are the numbers of its turns. Earlier and Later are the ends of the pages beside it, or zero.
	First, End     int
	Earlier, Later int
}

func (c *console) timelinePage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "timeline", func() (string, any, error) {
		head, headErr := c.head(r)
		through, throughErr := number(r, "through")
		if err := cmp.Or(headErr, throughErr); err != nil {
			return "", nil, err
		}
		latest := head.State.Turns
		end := min(cmp.Or(int(through), latest), latest)
		after := max(0, end-timelineTurns)
		frame, frameErr := c.frame(r, head, "timeline")
		account, accountErr := c.Threads.AccountBetween(r.Context(), head, after, end)
		if err := cmp.Or(frameErr, accountErr); err != nil {
			return "", nil, err
		}
		t := timelineOf(&head.State, account, time.Now(), frame.unrecorded)
		head.Budget.Elapsed += frame.unrecorded
		t.addUp(head, account, after > 0 || end < latest)
		t.threadFrame = frame
		t.First = after + 1
		t.End = end
		t.Earlier = after
		if end < latest {
			t.Later = end + timelineTurns
		}
		return head.State.Subject, t, nil
	})
}

// timelineOf gives the unrecorded time to each attempt that is running.
func timelineOf(s *threads.State, account *threads.Account, now time.Time, unrecorded time.Duration) (t timelinePage) {
	var bars []*bar
	add := func(b *bar) {
		l := t.laneOf(b.Taker)
		l.add(b.spending)
		l.Bars = append(l.Bars, b)
		bars = append(bars, b)
	}
	for _, turn := range account.Posts {
		add(&bar{spending: spending{Turns: 1}, N: turn.N, Taker: s.Label(turn.Author), Start: turn.Time.Add(-turn.Duration), End: turn.Time})
	}
	for _, m := range s.Members {
		t.laneOf(s.Label(m.Speaker))
	}
	for _, attempt := range account.Attempts {
		b := barOf(s, attempt, now)
		if g := s.Grant(attempt.Grant); g != nil && isRunning(*g) {
			b.Time += unrecorded
		}
		add(b)
		t.Attempts = append(t.Attempts, b)
	}
	if len(bars) == 0 {
		// A fork has only inherited turns at first.
		t.From = s.Created
		t.To = s.Created
		return t
	}
	t.place(bars)
	return t
}

func (t *timelinePage) laneOf(label string) *lane {
	i := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Label == label })
	if i < 0 {
		i = len(t.Lanes)
		t.Lanes = append(t.Lanes, &lane{Label: label})
	}
	return t.Lanes[i]
}

// addUp works out the total from the lanes. isPart says that the thread has turns on other pages.
func (t *timelinePage) addUp(head threads.Record, account *threads.Account, isPart bool) {
	for _, l := range t.Lanes {
		t.Total.add(l.spending)
	}
	s := &head.State
	hasOwnClock := s.ID == s.Root && head.Budget.Children == 0
	if hasOwnClock {
		t.Overlap = max(0, t.Total.Time-head.Budget.Elapsed)
	}
	if !isPart && account.Rest().IsZero() {
		return
	}
	inherited := cmp.Or(s.Fork, &threads.Fork{}).Turn
	t.Elsewhere = spending{Turns: s.Turns - inherited - t.Total.Turns, Usage: account.Rest(), Charged: max(0, s.Charged-t.Total.Charged)}
	if hasOwnClock {
		t.Elsewhere.Time = max(0, head.Budget.Elapsed-t.Total.Time)
	}
	t.Total.add(t.Elsewhere)
}

func barOf(s *threads.State, attempt threads.Attempt, now time.Time) *bar {
	b := &bar{
		spending: spending{Usage: attempt.Usage, Charged: attempt.Charged, Time: attempt.Duration + attempt.Delay},
		N:        attempt.Turn, Taker: view.Taker(s, attempt), Fate: view.Fate(attempt), Outcome: attempt.Outcome,
		Start: attempt.Ended.Add(-attempt.Duration), End: attempt.Ended,
	}
	if attempt.Outcome == threads.BecameTurn {
		b.Turns = 1
	}
	if g := s.Grant(attempt.Grant); g != nil {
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
