package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/web/prose"
	"github.com/rota-agents/rota/threads"
)

type threadsPage struct {
	threadList
	Query    url.Values
	Projects []string
	Filtered bool
}

func (c *console) threadsPage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "threads", func() (string, any, error) {
		list, listErr := c.listThreads(r)
		offering, offeringErr := c.Console.AvailableAgents(r.Context())
		query := r.URL.Query()
		return "Threads", threadsPage{
			threadList: list,
			Query:      query,
			Projects:   offering.Projects,
			Filtered:   query.Get("q")+query.Get("status")+query.Get("project") != "",
		}, cmp.Or(listErr, offeringErr)
	})
}

// A seat is a member as a thread's pages show it.
type seat struct {
	threads.Member
	Label    string
	HasFloor bool
}

// A speaker holds the floor.
type speaker struct {
	threads.Grant
	Label           string
	Check, External bool
	// Missing is the command that would serve it, if nobody does.
	Missing string
}

// A threadFrame is what a thread's conversation and its timeline have in common.
type threadFrame struct {
	view.Thread
	Tab      string
	Outcome  string
	Seats    []seat
	Speakers []speaker
	Requests []asks.Request
}

func (c *console) frame(r *http.Request, head threads.Record, tab string) (threadFrame, error) {
	details, detailsErr := c.Threads.Details(r.Context(), head, nil)
	s := &details.Head.State
	pending, pendingErr := c.Approvals.Pending(r.Context())
	f := threadFrame{Thread: c.Threads.Formatter(r.Context()).Detailed(nil, details), Tab: tab}
	if s.Status != threads.Open && len(s.Members) > 0 {
		f.Outcome = view.Outcome(s)
	}
	f.Requests = slices.DeleteFunc(pending, func(r asks.Request) bool { return r.Thread != s.ID })
	for _, m := range s.Members {
		f.Seats = append(f.Seats, seat{Member: m, Label: s.Label(m.Speaker), HasFloor: slices.Contains(f.Floor, s.Label(m.Speaker))})
	}
	for i, g := range s.Grants {
		f.Speakers = append(f.Speakers, speaker{
			Grant:    g,
			Label:    f.Floor[i],
			Check:    g.Kind == threads.GrantCheck,
			External: s.Actor(g).Runner == threads.External,
			Missing:  c.Console.CommandToUnblock(r.Context(), s, g),
		})
	}
	return f, cmp.Or(detailsErr, pendingErr)
}

type shownTurn struct {
	threads.Turn
	Seq   uint64
	Label string
	Prose prose.Text
	// Here is set if this project's agent took it, so that its calls and checkpoints are at hand.
	Here bool
}

type shownTurns struct {
	Thread  string
	Turns   []shownTurn
	Earlier uint64
}

func (c *console) shownTurns(r *http.Request, head threads.Record) (shownTurns, error) {
	page, err := c.page(r, head, usualTurns)
	shown := shownTurns{Thread: head.State.ID, Earlier: page.Earlier}
	for i := 0; i < len(page.Turns) && err == nil; i++ {
		turn := page.Turns[i]
		t := shownTurn{Turn: turn, Seq: page.Seqs[i], Label: head.State.Label(turn.Author), Here: turn.Session != "" && turn.Author.Project == c.Threads.Project().ID}
		t.Prose, err = prose.Render(turn.Text, "turn-"+strconv.Itoa(turn.N))
		if turn.Filed != nil {
			t.Prose.Kind = cmp.Or(t.Prose.Kind, prose.KindIn(turn.Filed.FrontMatter))
		}
		shown.Turns = append(shown.Turns, t)
	}
	return shown, err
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

// part makes a route for a piece that a page loads later.
func part[Data any](name string, read func(*http.Request) (Data, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		data, err := read(r)
		if err != nil {
			return err
		}
		return render(w, http.StatusOK, name, data)
	}
}
