package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/web/prose"
	"github.com/rota-agents/rota/threads"
)

type shownTurn struct {
	threads.Turn
	Seq   uint64
	Label string
	Prose prose.Text
	Cost  view.TurnCost
	Price string
	// CanUndo is set if it has changed this project's own files.
	CanUndo bool
	// Before is what happened since the turn before it.
	Before shownEvents
}

// shownEvents all follow the turn numbered After.
type shownEvents struct {
	After  int
	Events []view.Event
}

type shownTurns struct {
	Thread  string
	Turns   []shownTurn
	Earlier uint64
	// Since is what happened after the thread's latest turn, on the page that has that.
	Since shownEvents
}

func (c *console) shownTurns(r *http.Request, head threads.Record) (shownTurns, error) {
	page, err := c.page(r, head, usualTurns)
	if err != nil {
		return shownTurns{}, err
	}
	account, err := c.Threads.AccountOfPage(r.Context(), head, page)
	if err != nil {
		return shownTurns{}, err
	}
	s := &head.State
	budget := budgetOf(head, 0)
	events := view.EventsOf(s, account)
	// The page has a box for how the thread stands now.
	if last := len(events) - 1; last >= 0 && events[last].IsEnding() && events[last].After == s.Turns {
		events = events[:last]
	}
	shown := shownTurns{Thread: s.ID, Earlier: page.Earlier, Since: eventsAfter(events, s.Turns)}
	for i, turn := range page.Turns {
		t := shownTurn{Turn: turn, Seq: page.Seqs[i], Label: s.Label(turn.Author), Cost: view.CostOf(s, account, turn), Before: eventsAfter(events, turn.N-1)}
		t.Price = budget.Price(t.Cost.Usage, t.Cost.Charged)
		isOurs := turn.Session != "" && turn.Author.Project == c.Threads.Project().ID
		t.CanUndo = isOurs && len(turn.Files) > 0 && !s.Isolated
		if t.Prose, err = prose.Render(turn.Text, "turn-"+strconv.Itoa(turn.N)); err != nil {
			return shown, err
		}
		if turn.Filed != nil {
			t.Prose.Kind = cmp.Or(t.Prose.Kind, prose.KindIn(turn.Filed.FrontMatter))
		}
		shown.Turns = append(shown.Turns, t)
	}
	return shown, nil
}

func eventsAfter(events []view.Event, turn int) shownEvents {
	return shownEvents{After: turn, Events: slices.DeleteFunc(slices.Clone(events), func(e view.Event) bool { return e.After != turn })}
}

type threadPage struct {
	threadFrame
	Shown shownTurns
}

func (c *console) threadPage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "thread", func() (string, any, error) {
		head, err := c.head(r)
		if err != nil {
			return "", nil, err
		}
		frame, frameErr := c.frame(r, head, "thread")
		turns, turnsErr := c.shownTurns(r, head)
		return head.State.Subject, threadPage{threadFrame: frame, Shown: turns}, cmp.Or(frameErr, turnsErr)
	})
}

func (c *console) earlierTurns(r *http.Request) (shownTurns, error) {
	head, err := c.head(r)
	if err != nil {
		return shownTurns{}, err
	}
	return c.shownTurns(r, head)
}
