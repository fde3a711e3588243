package web

import (
	"cmp"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// These keep a page of any plan about as large as that of a small one.
const (
	mostCardsInColumn = 8
	tasksOnPage       = 50
	mostQueued        = 6
)

func planFuncs() template.FuncMap {
	return template.FuncMap{
		"fewOf": view.FewOf, "landingStage": view.LandingStage, "batchStep": batchStep, "taskTone": view.TaskTone,
		"minus":  func(a, b int) int { return a - b },
		"cardOf": func(plan string, card view.Card) shownCard { return shownCard{Card: card, Plan: plan} },
	}
}

func batchStep(step plans.Step) string {
	return map[plans.Step]string{
		plans.Build: "putting it on top of the branch", plans.Check: "running the check", plans.Recheck: "the check has failed, and runs once more",
		plans.CheckBase: "checking the branch without it", plans.Move: "moving the branch",
	}[step]
}

// A shownCard is a task with the plan that its links need.
type shownCard struct {
	view.Card
	Plan string
}

// A planFrame is what all pages of one plan have in common.
type planFrame struct {
	view.Board
	Tab string
}

// ResumesUnasked is false for a plan that the user has halted, and which a retry must not set going by surprise.
func (f planFrame) ResumesUnasked() bool {
	return f.Reason != threads.ReasonUser && f.Reason != threads.ReasonCancelled
}

// RanOut counts the tasks that more rounds, or accepting changed tests, would continue.
func (f planFrame) RanOut() (n int) {
	for _, card := range f.Cards {
		if card.RanOut {
			n++
		}
	}
	return n
}

// showingPlan makes the route of one of a plan's tabs.
func showingPlan[Data any](c *console, tab string, arrange func(planFrame, *http.Request) (Data, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return c.show(w, r, tab, func() (string, any, error) {
			board, err := c.Plans.Board(r.Context(), r.PathValue("id"))
			if err != nil {
				return "", nil, err
			}
			data, err := arrange(planFrame{Board: board, Tab: tab}, r)
			return board.Title, data, err
		})
	}
}

// A boardColumn has the tasks in some statuses.
type boardColumn struct {
	Key, Title string
	statuses   []plans.Status
	// Total counts its tasks, of which Cards has the first.
	Total int
	Cards []view.Card
	// X and Width are its part of the bar of progress, in percent.
	X, Width float64
}

const (
	columnStuck    = "stuck"
	columnFinished = "finished"
)

func boardColumns() []boardColumn {
	return []boardColumn{
		{Key: "waiting", Title: "Waiting", statuses: []plans.Status{plans.Waiting}},
		{Key: "active", Title: "Under way", statuses: []plans.Status{plans.Running, plans.Landing}},
		{Key: columnStuck, Title: "Stuck", statuses: []plans.Status{plans.Failed, plans.Skipped, plans.Blocked}},
		{Key: columnFinished, Title: "Finished", statuses: []plans.Status{plans.Landed, plans.Skipped, plans.Done}},
	}
}

func (c boardColumn) holds(card view.Card) bool {
	// A task whose agents have changed nothing is skipped, and still waits for the user's word.
	return slices.Contains(c.statuses, card.Status) && card.Undone == (c.Key != columnFinished)
}

// byInterest puts first what needs the user, and what starts next.
func (c boardColumn) byInterest(a, b view.Card) int {
	byStatus := slices.Index(c.statuses, a.Status) - slices.Index(c.statuses, b.Status)
	needsUser := func(card view.Card) int {
		if card.Tone == view.ToneNeedsUser {
			return 0
		}
		return 1
	}
	return cmp.Or(byStatus, needsUser(a)-needsUser(b), min(len(a.WaitsOn), 1)-min(len(b.WaitsOn), 1))
}

type boardPage struct {
	planFrame
	Columns []boardColumn
	// Queued has the first of the landing queue.
	Queued []plans.Task
}

func arrangeBoard(frame planFrame, _ *http.Request) (boardPage, error) {
	page := boardPage{planFrame: frame, Columns: boardColumns(), Queued: frame.Queue[:min(len(frame.Queue), mostQueued)]}
	right := 100.0
	for i := range page.Columns {
		column := &page.Columns[i]
		cards := slices.DeleteFunc(slices.Clone(frame.Cards), func(card view.Card) bool { return !column.holds(card) })
		if column.Key == columnFinished {
			// The last in the plan's order have most likely landed last.
			slices.Reverse(cards)
		}
		slices.SortStableFunc(cards, column.byInterest)
		column.Total = len(cards)
		column.Cards = cards[:min(len(cards), mostCardsInColumn)]
		column.Width = 100 * float64(len(cards)) / float64(len(frame.Cards))
		right -= column.Width
		column.X = max(right, 0)
	}
	return page, nil
}

type tasksPage struct {
	planFrame
	Query   url.Values
	Columns []boardColumn
	// Shown are the tasks from First to Last, of so many Matches.
	Shown                []view.Card
	First, Last, Matches int
	// Earlier and Later are the queries of the pages beside this one, if there are any.
	Earlier, Later template.URL
}

func arrangeTasks(frame planFrame, r *http.Request) (tasksPage, error) {
	page := tasksPage{planFrame: frame, Query: r.URL.Query(), Columns: boardColumns()}
	column := slices.IndexFunc(page.Columns, func(c boardColumn) bool { return c.Key == page.Query.Get("status") })
	words := strings.Fields(strings.ToLower(page.Query.Get("q")))
	cards := slices.DeleteFunc(slices.Clone(frame.Cards), func(card view.Card) bool {
		text := strings.ToLower(card.ID + " " + card.Title + " " + card.Label)
		return (column >= 0 && !page.Columns[column].holds(card)) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	skip, err := number(r, "skip")
	// Tasks may have left this list since the link was made.
	first := min(int(skip), max(0, len(cards)-1)/tasksOnPage*tasksOnPage)
	page.Matches = len(cards)
	page.First = first + 1
	page.Last = min(first+tasksOnPage, len(cards))
	page.Shown = cards[first:page.Last]
	from := func(skip int) template.URL {
		query := maps.Clone(page.Query)
		query.Set("skip", strconv.Itoa(skip))
		return template.URL("?" + query.Encode())
	}
	if first > 0 {
		page.Earlier = from(max(0, first-tasksOnPage))
	}
	if page.Last < len(cards) {
		page.Later = from(page.Last)
	}
	return page, err
}

type taskPage struct {
	planFrame
	Task view.TaskInFull
	// Needs and NeededBy are the first of the task's.
	Needs, NeededBy neighbours
}

type neighbours struct {
	Plan  string
	Cards []view.Card
	More  int
}

func neighboursOf(plan string, cards []view.Card) neighbours {
	shown := cards[:min(len(cards), tasksOnPage)]
	return neighbours{Plan: plan, Cards: shown, More: len(cards) - len(shown)}
}

func (c *console) taskPage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "plan-task", func() (string, any, error) {
		task, err := c.Plans.TaskInFull(r.Context(), taskIn(r))
		if err != nil {
			return "", nil, err
		}
		plan := task.Board.ID
		page := taskPage{planFrame: planFrame{Board: task.Board}, Task: task, Needs: neighboursOf(plan, task.Needs), NeededBy: neighboursOf(plan, task.NeededBy)}
		return task.Card.ID + " " + task.Card.Title, page, nil
	})
}
