package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/view"
)

// mostNodes is as many tasks as a person can follow in one picture. A larger plan is shown around one of its tasks.
const mostNodes = 60

// The measures of a graph, in pixels.
const (
	nodeWidth  = 196
	nodeHeight = 50
	columnGap  = 44
	rowGap     = 10
	margin     = 16
	// nodeTitleWidth is in characters.
	nodeTitleWidth = 25
)

// A graphNode is a task in the picture.
type graphNode struct {
	view.Card
	X, Y  int
	Short string
	// Before and After are the ids of all that it needs and that need it. Beyond counts those that are not shown.
	Before, After []string
	Beyond        int
}

// Spoken is all that the picture says of the task, for a screen reader.
func (n graphNode) Spoken() string {
	text := fmt.Sprintf("%s %s: %s.", n.ID, n.Title, n.Label)
	if len(n.Before) > 0 {
		text += " Needs " + view.FewOf(n.Before) + "."
	}
	if len(n.After) > 0 {
		text += " Needed by " + view.FewOf(n.After) + "."
	}
	return text
}

// A graphEdge leads from a task to one that needs it.
type graphEdge struct {
	From, To, Path string
	// IsMet is set once the first no longer holds the second back.
	IsMet bool
}

type graphPage struct {
	planFrame
	Nodes         []*graphNode
	Edges         []graphEdge
	Width, Height int
	// Around is the task in the middle. Unknown is an id that was asked for, and that no task has.
	Around, Unknown string
	// Earlier and Later are tasks to show the plan around, on either side of what is shown.
	Earlier, Later string
}

func arrangeGraph(frame planFrame, r *http.Request) (graphPage, error) {
	page := graphPage{planFrame: frame}
	g := newGraph(frame.Cards)
	asked := strings.TrimSpace(r.URL.Query().Get("around"))
	centre, isKnown := g.places[strings.ToLower(asked)]
	if !isKnown {
		page.Unknown = asked
		centre = frontOf(frame.Cards)
	}
	page.Around = frame.Cards[centre].ID
	shown := g.nearest(centre, mostNodes)
	// The nearest task that is left out becomes the middle, so that each task can be reached.
	for i, card := range frame.Cards {
		switch {
		case slices.Contains(shown, i):
		case i < centre:
			page.Earlier = card.ID
		case page.Later == "":
			page.Later = card.ID
		}
	}
	page.draw(g, shown)
	return page, nil
}

// frontOf returns the place of the task at which the work stands.
func frontOf(cards []view.Card) int {
	for _, status := range []plans.Status{plans.Running, plans.Landing, plans.Failed, plans.Waiting} {
		if i := slices.IndexFunc(cards, func(card view.Card) bool { return card.Status == status }); i >= 0 {
			return i
		}
	}
	return 0
}

// A graph has a plan's tasks by their places.
type graph struct {
	cards  []view.Card
	places map[string]int
	// before has the tasks that each needs, and after those that need it.
	before, after [][]int
}

func newGraph(cards []view.Card) graph {
	g := graph{cards: cards, places: map[string]int{}, before: make([][]int, len(cards)), after: make([][]int, len(cards))}
	for i, card := range cards {
		g.places[strings.ToLower(card.ID)] = i
	}
	for i, card := range cards {
		for _, id := range card.Needs {
			need := g.places[strings.ToLower(id)]
			g.before[i] = append(g.before[i], need)
			g.after[need] = append(g.after[need], i)
		}
	}
	return g
}

// nearest returns, in the plan's order, the tasks that are the fewest links away from one. If those are too few,
// it goes on from the tasks that are written next to it.
func (g graph) nearest(centre, most int) []int {
	var found []int
	isFound := map[int]bool{}
	add := func(i int) {
		if i >= 0 && i < len(g.cards) && !isFound[i] && len(found) < most {
			isFound[i] = true
			found = append(found, i)
		}
	}
	followed := 0
	for distance := 0; distance < len(g.cards) && len(found) < most; distance++ {
		add(centre + distance)
		add(centre - distance)
		for ; followed < len(found); followed++ {
			links := slices.Concat(g.before[found[followed]], g.after[found[followed]])
			slices.SortStableFunc(links, func(a, b int) int { return max(a-centre, centre-a) - max(b-centre, centre-b) })
			for _, i := range links {
				add(i)
			}
		}
	}
	slices.Sort(found)
	return found
}

// A slot is a place in a column: a task's own, or a lane in which its edges pass that column without crossing a task.
type slot struct{ task, column int }

// A layout gives each task that is shown a column, to the right of all that it needs.
type layout struct {
	graph
	columnOf map[int]int
	// middle has the height at which each slot's edges begin and end.
	middle map[slot]int
}

func (g graph) layOut(shown []int) layout {
	l := layout{graph: g, columnOf: map[int]int{}, middle: map[slot]int{}}
	tasks := make([]view.Task, len(shown))
	for n, i := range shown {
		tasks[n].ID = g.cards[i].ID
		for _, need := range g.before[i] {
			if slices.Contains(shown, need) {
				tasks[n].Needs = append(tasks[n].Needs, g.cards[need].ID)
			}
		}
	}
	steps := view.Steps(tasks, func(view.Task) bool { return true })
	for n, i := range shown {
		l.columnOf[i] = steps[n]
	}
	columns := make([][]slot, slices.Max(steps)+1)
	for _, i := range shown {
		last := l.columnOf[i]
		for _, next := range g.after[i] {
			last = max(last, l.columnOf[next]-1)
		}
		for column := l.columnOf[i]; column <= last; column++ {
			columns[column] = append(columns[column], slot{task: i, column: column})
		}
	}
	for _, slots := range columns {
		l.stack(slots)
	}
	return l
}

// stack puts the slots of one column below each other, each as near as it can be to where its edges come from.
func (l layout) stack(slots []slot) {
	wanted := map[slot]int{}
	for _, s := range slots {
		wanted[s] = l.origin(s)
	}
	slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(wanted[a], wanted[b]) })
	top := margin
	for _, s := range slots {
		half := 0
		if s.column == l.columnOf[s.task] {
			half = nodeHeight / 2
		}
		l.middle[s] = max(wanted[s], top+half)
		top = l.middle[s] + half + rowGap
	}
}

// origin is the height of the topmost edge that leads to a slot. The mean of them would let a long plan drift downwards.
func (l layout) origin(s slot) int {
	sources := []int{s.task}
	if s.column == l.columnOf[s.task] {
		sources = l.before[s.task]
	}
	var heights []int
	for _, source := range sources {
		if y, isShown := l.middle[slot{task: source, column: s.column - 1}]; isShown {
			heights = append(heights, y)
		}
	}
	if len(heights) == 0 {
		return 0
	}
	return slices.Min(heights)
}

func leftOf(column int) int { return margin + column*(nodeWidth+columnGap) }

func (l layout) path(from, to int) string {
	y := l.middle[slot{task: from, column: l.columnOf[from]}]
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", leftOf(l.columnOf[from])+nodeWidth, y)
	for column := l.columnOf[from] + 1; column <= l.columnOf[to]; column++ {
		next := slot{task: from, column: column}
		if column == l.columnOf[to] {
			next.task = to
		}
		drop := l.middle[next] - y
		fmt.Fprintf(&path, "c%d 0 %[1]d %d %d %[2]d", columnGap/2, drop, columnGap)
		if next.task == from {
			fmt.Fprintf(&path, "h%d", nodeWidth)
		}
		y += drop
	}
	return path.String()
}

func (page *graphPage) draw(g graph, shown []int) {
	l := g.layOut(shown)
	idOf := func(i int) string { return g.cards[i].ID }
	for _, i := range shown {
		card := g.cards[i]
		node := &graphNode{
			Card: card, X: leftOf(l.columnOf[i]), Y: l.middle[slot{task: i, column: l.columnOf[i]}] - nodeHeight/2,
			Short: terminal.Line(card.Title, nodeTitleWidth), Before: formsOf(g.before[i], idOf), After: formsOf(g.after[i], idOf),
		}
		for _, other := range slices.Concat(g.before[i], g.after[i]) {
			if _, isShown := l.columnOf[other]; !isShown {
				node.Beyond++
			} else if l.columnOf[other] < l.columnOf[i] {
				page.Edges = append(page.Edges, graphEdge{From: idOf(other), To: card.ID, Path: l.path(other, i), IsMet: !g.cards[other].Undone})
			}
		}
		page.Nodes = append(page.Nodes, node)
		page.Width = max(page.Width, node.X+nodeWidth+margin)
	}
	for _, y := range l.middle {
		page.Height = max(page.Height, y+nodeHeight/2+margin)
	}
	// The Tab key and a screen reader then go through the tasks in an order in which they can be done.
	slices.SortFunc(page.Nodes, func(a, b *graphNode) int { return cmp.Or(a.X-b.X, a.Y-b.Y) })
}
