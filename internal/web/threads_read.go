package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// A page of turns has usualTurns unless more are asked for.
const (
	usualTurns = 40
	mostTurns  = 500
)

type threadList struct {
	Threads []view.Listed `json:"threads"`
	// OfPlans counts the threads that were left out because they belong to plans.
	OfPlans int `json:"-"`
}

func (c *console) listThreads(r *http.Request) (threadList, error) { return c.findThreads(r, true) }

// findThreads lists those that the query asks for. Without withTasks, a plan's are listed only while they wait for a person.
func (c *console) findThreads(r *http.Request, withTasks bool) (threadList, error) {
	query := r.URL.Query()
	status := strings.ToLower(query.Get("status"))
	project := query.Get("project")
	if !slices.Contains([]string{"", "unread", string(threads.Open), string(threads.Paused), string(threads.Resolved), string(threads.Stopped)}, status) {
		return threadList{}, bus.ErrInvalid.With("status must be open, paused, resolved, stopped or unread, not %.40q", status)
	}
	heads, err := c.Threads.ListAsIs(r.Context())
	list := threadList{Threads: []view.Listed{}}
	if !withTasks {
		all := len(heads)
		heads = withoutTasks(heads)
		list.OfPlans = all - len(heads)
	}
	formatter := c.Threads.Formatter(r.Context())
	for i := 0; i < len(heads) && err == nil; i++ {
		s := &heads[i].State
		t := view.Listed{Thread: formatter.Thread(heads[i], nil), LastSpeaker: s.Label(s.LastSpeaker)}
		if !mentions(t, query.Get("q")) || (project != "" && !slices.ContainsFunc(t.Projects, func(p string) bool { return strings.EqualFold(p, project) })) {
			continue
		}
		t.Unread, err = c.Threads.Unread(r.Context(), s)
		if status == "" || status == string(t.Status) || (status == "unread" && t.Unread > 0) {
			list.Threads = append(list.Threads, t)
		}
	}
	return list, err
}

func withoutTasks(heads []threads.Record) []threads.Record {
	isPlan := map[string]bool{}
	for _, head := range heads {
		if head.State.Task != nil {
			isPlan[head.State.Root] = true
		}
	}
	return slices.DeleteFunc(heads, func(head threads.Record) bool {
		return isPlan[head.State.Root] && !view.NextWait(&head.State).For.IsPerson()
	})
}

func mentions(t view.Listed, words string) bool {
	about := append([]string{t.ID, t.Subject, t.LastSpeaker}, t.Projects...)
	for _, m := range t.Members {
		about = append(about, m.Name)
	}
	text := strings.ToLower(strings.Join(about, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) })
}

func (c *console) head(r *http.Request) (threads.Record, error) {
	return c.Threads.Find(r.Context(), r.PathValue("id"))
}

// page reads the turns that the query asks for: limit of them up to seq, or those after a number.
func (c *console) page(r *http.Request, head threads.Record, usual uint64) (threads.Page, error) {
	seq, seqErr := number(r, "seq")
	limit, limitErr := number(r, "limit")
	after, afterErr := number(r, "after")
	if err := cmp.Or(seqErr, limitErr, afterErr); err != nil {
		return threads.Page{}, err
	}
	most := int(cmp.Or(limit, usual))
	if r.URL.Query().Has("after") {
		most = max(0, head.State.Turns-int(after))
		if seq != 0 || limit != 0 {
			return threads.Page{}, bus.ErrInvalid.With("give either after, or seq and limit")
		}
	}
	page, err := c.Threads.Page(r.Context(), head, seq, min(most, mostTurns))
	if err != nil {
		return page, err
	}
	ticks, err := c.Threads.Ticks(r.Context(), head.State.ID)
	page.Turns = ticks.Apply(page.Turns)
	return page, err
}

type pagedTurn struct {
	view.Turn
	Seq uint64 `json:"seq"`
}

type pagedThread struct {
	view.Thread
	Turns   []pagedTurn `json:"turns"`
	Earlier uint64      `json:"earlier,omitempty"`
}

func (c *console) thread(r *http.Request) (pagedThread, error) {
	head, err := c.head(r)
	if err != nil {
		return pagedThread{}, err
	}
	page, err := c.page(r, head, usualTurns)
	if err != nil {
		return pagedThread{}, err
	}
	return c.describe(r.Context(), head, page)
}

func (c *console) describe(ctx context.Context, head threads.Record, page threads.Page) (pagedThread, error) {
	details, err := c.Threads.Details(ctx, head, nil)
	if err == nil {
		details.Account, err = c.Threads.AccountOfPage(ctx, head, page)
	}
	t := pagedThread{Thread: c.Threads.Formatter(ctx).Detailed(page.Turns, details), Turns: []pagedTurn{}, Earlier: page.Earlier}
	for i, turn := range t.Thread.Turns {
		t.Turns = append(t.Turns, pagedTurn{Turn: turn, Seq: page.Seqs[i]})
	}
	return t, err
}

// turn returns the one whose seq the query gives.
func (c *console) turn(r *http.Request) (threads.Turn, error) {
	head, headErr := c.head(r)
	seq, seqErr := number(r, "seq")
	if err := cmp.Or(headErr, seqErr); err != nil {
		return threads.Turn{}, err
	}
	return c.Threads.TurnAt(r.Context(), head, seq)
}

type callList struct {
	Calls []view.Call `json:"calls"`
}

func (c *console) calls(r *http.Request) (list callList, err error) {
	turn, err := c.turn(r)
	if err == nil {
		list.Calls, err = c.Sessions.Calls(r.Context(), turn)
	}
	return list, err
}

type patchForm struct {
	Diff  string          `json:"diff"`
	Files []view.FileDiff `json:"files,omitempty"`
}

func (c *console) diff(r *http.Request) (patch patchForm, err error) {
	turn, err := c.turn(r)
	if err == nil {
		patch.Diff, err = c.Threads.Patch(r.Context(), turn)
	}
	patch.Files = view.ParsePatch(patch.Diff)
	return patch, err
}
