package attach

import (
	"slices"
	"strings"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view"
)

// A list is the entries that can be selected.
type list struct {
	all []view.Entry
	// unfolded has the plans whose tasks are listed, once that is decided.
	unfolded map[string]bool
	// filter, if set, leaves only the entries that have it in their id, title or state.
	filter string

	shown []*view.Entry
	// at is the index of the selected one among those shown, and top that of the first on the screen.
	at, top int
}

// selected returns an empty entry if there is none.
func (l *list) selected() *view.Entry {
	if len(l.shown) == 0 {
		return &view.Entry{}
	}
	return l.shown[l.at]
}

func (l *list) take(entries []view.Entry) {
	l.all = entries
	for _, e := range entries {
		if _, decided := l.unfolded[e.ID]; e.IsPlan() && !decided && (e.Plan.Status == view.PlanRunning || hasNeed(e.Within)) {
			l.unfolded[e.ID] = true
		}
	}
	l.rebuild()
}

func hasNeed(entries []view.Entry) bool {
	return slices.ContainsFunc(entries, func(e view.Entry) bool { return e.NeedsUser })
}

// rebuild keeps the selection on its entry, wherever that has gone.
func (l *list) rebuild() {
	selected := l.selected().Key()
	filter := strings.ToLower(l.filter)
	l.shown = nil
	for i := range l.all {
		e := &l.all[i]
		isShown := e.Depth == 0 || e.Plan == nil || l.unfolded[e.Plan.ID]
		if filter != "" {
			isShown = strings.Contains(strings.ToLower(e.ID+" "+e.Title+" "+e.Label), filter)
		}
		if isShown {
			l.shown = append(l.shown, e)
		}
	}
	if i := slices.IndexFunc(l.shown, func(e *view.Entry) bool { return e.Key() == selected }); i >= 0 {
		l.at = i
	}
	l.move(0)
}

// begin selects the thread or the plan with this id, or else the first.
func (l *list) begin(id string) {
	if len(l.all) == 0 {
		return
	}
	i := max(0, slices.IndexFunc(l.all, func(e view.Entry) bool {
		return e.ID == id || (e.Task != nil && slices.Contains(e.Task.Threads, id))
	}))
	if e := l.all[i]; e.IsPlan() && e.Plan.Single && len(e.Plan.Tasks) > 0 {
		// With --branch, all that there is to see is in the one task.
		i++
	}
	l.reveal(&l.all[i])
}

func (l *list) reveal(e *view.Entry) {
	l.filter = ""
	if e.Plan != nil {
		l.unfolded[e.Plan.ID] = true
	}
	l.rebuild()
	l.at = slices.Index(l.shown, e)
}

func (l *list) move(by int) { l.at = max(0, min(l.at+by, len(l.shown)-1)) }

// fold shows or hides the tasks of the plan that is selected, or that the selection is in.
func (l *list) fold() {
	plan := l.selected().Plan
	l.unfolded[plan.ID] = !l.unfolded[plan.ID]
	for l.at > 0 && l.selected().Depth > 0 && l.filter == "" {
		l.at--
	}
	l.rebuild()
}

// nextInNeed returns the next entry after the selected one that needs the user, or nil.
func (l *list) nextInNeed() *view.Entry {
	selected := l.selected()
	from := slices.IndexFunc(l.all, func(e view.Entry) bool { return e.Key() == selected.Key() })
	for i := range l.all {
		if e := &l.all[(from+1+i)%len(l.all)]; e.NeedsUser {
			return e
		}
	}
	return nil
}

// scrollTo keeps the selected entry on the screen, with its neighbours if there is room.
func (l *list) scrollTo(height int) {
	margin := min(1, (height-1)/2)
	l.top = max(l.at+margin-height+1, min(l.top, l.at-margin))
	l.top = max(0, min(l.top, len(l.shown)-height))
}

func (l *list) rows(r ruler, width, height int) []string {
	var rows []string
	for i := l.top; i < min(len(l.shown), l.top+height); i++ {
		rows = append(rows, l.row(r, l.shown[i], i == l.at, width))
	}
	return rows
}

// narrowRow is the width below which a row has no room for the state in words.
const narrowRow = 32

func (l *list) row(r ruler, e *view.Entry, isSelected bool, width int) string {
	pointer := " "
	colour := paint
	if isSelected {
		pointer = "›"
		// One style for the whole row keeps the bar in one piece.
		colour = func(_ terminal.Style, text string) string { return text }
	}
	mark := " "
	if e.NeedsUser || (e.IsPlan() && !l.unfolded[e.ID] && hasNeed(e.Within)) {
		mark = colour(alarm, "!")
	}
	sign, style := render.Sign(e.Tone)
	title := terminal.Line(e.Title, 200)
	switch {
	case e.IsPlan() && l.unfolded[e.ID]:
		title = colour(terminal.Bold, "▾ "+title)
	case e.IsPlan():
		title = colour(terminal.Bold, "▸ "+title)
	case e.Task != nil:
		title = colour(terminal.Faint, terminal.Line(e.ID, 40)) + " " + title
	}
	state := colour(style, e.Label) + " "
	if e.IsPlan() {
		state = colour(terminal.Faint, render.Progress(e.Plan.PlanSummary)) + " " + state
	}
	if width < narrowRow {
		state = ""
	}
	row := r.spread(pointer+mark+strings.Repeat("  ", e.Depth)+colour(style, sign)+" "+title, state, width)
	if isSelected {
		return paint(reverse, row)
	}
	return row
}
