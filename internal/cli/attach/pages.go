package attach

import (
	"context"
	"strings"
	"time"

	"github.com/rota-agents/rota/internal/base/pause"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/cli/render"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
)

// A tab is one of the things that can be shown of the selected entry.
type tab struct {
	name string
	// write is nil for the stream. It runs in a goroutine of its own, so it must touch only the model's options.
	write func(m *model, ctx context.Context, screen *terminal.Screen, e view.Entry) error
	// isCode marks the rows that continue a line.
	isCode bool
}

// tabs returns those of the selected entry.
func (m *model) tabs() []tab {
	budget := tab{name: "Budget", write: (*model).writeBudget}
	details := tab{name: "Details", write: (*model).writeDetails}
	switch e := m.list.selected(); {
	case e.ID == "":
		return nil
	case e.IsPlan():
		return []tab{{name: "Board", write: (*model).writeBoard}, {name: "Queue", write: (*model).writeQueue}, budget}
	case e.Head.State.ID == "":
		return []tab{details}
	}
	return []tab{{name: "Stream"}, {name: "Diff", write: (*model).writeDiff, isCode: true}, {name: "Check", write: (*model).writeCheck}, budget, details}
}

// shownTab is the one that the user chose last, if the selected entry has it, and else the first.
func (m *model) shownTab() (index int, _ tab) {
	tabs := m.tabs()
	for i, t := range tabs {
		if t.name == m.tab {
			return i, t
		}
	}
	return 0, append(tabs, tab{})[0]
}

// body returns the pager that has the main part of the screen.
func (m *model) body() *pager {
	_, shown := m.shownTab()
	switch {
	case m.help != nil:
		return m.help
	case shown.name != "" && shown.write == nil:
		return &m.stream.pager
	}
	return &m.page.pager
}

// A page is the text of any tab but the stream.
type page struct {
	pager
	// of names the entry and the tab.
	of   string
	life context.Context
	stop context.CancelFunc
	// stale is set if something has happened since the page was last read. loading is set until the next read may begin.
	stale, loading bool
}

const continuationMark = "» "

// loadPage reads the shown page if it is new or stale.
func (m *model) loadPage() {
	entry := *m.list.selected()
	_, shown := m.shownTab()
	p := &m.page
	delay := time.Duration(0)
	if of := entry.Key() + " " + shown.name; of != p.of {
		if p.stop != nil {
			p.stop()
		}
		*p = page{of: of, stale: true}
		p.life, p.stop = context.WithCancel(m.life)
		if shown.isCode {
			p.mark = continuationMark
		}
		delay = restingTime
	}
	if shown.write == nil || !p.stale || p.loading {
		return
	}
	p.stale = false
	p.loading = true
	ctx := p.life
	m.work.Go(func() {
		if pause.For(ctx, delay) == nil {
			m.readPage(ctx, shown, entry)
		}
	})
}

// leastPagePause is the least time between two reads of a page.
const leastPagePause = 250 * time.Millisecond

func (m *model) readPage(ctx context.Context, shown tab, entry view.Entry) {
	began := time.Now()
	var text strings.Builder
	screen := terminal.NewPane(func(piece string) { text.WriteString(piece) })
	if err := shown.write(m, ctx, screen, entry); err != nil {
		screen.Println(screen.Paint(terminal.Red, terminal.Clean("This cannot be shown: "+advice.CommandLine(err))))
	}
	lines := splitLines(text.String())
	m.send(ctx, func() { m.page.set(lines) })
	// A page that is slow to read, such as the diff of a large tree, gets a tenth of the time at most.
	if pause.For(ctx, max(leastPagePause, 9*time.Since(began))) == nil {
		m.send(ctx, func() { m.page.loading = false })
	}
}

func (m *model) writeDiff(ctx context.Context, screen *terminal.Screen, e view.Entry) error {
	patch, err := m.Ops.Threads.Diff(ctx, &e.Head.State)
	if err == nil {
		render.ShowDiff(screen, patch)
	}
	return err
}

func (m *model) writeCheck(ctx context.Context, screen *terminal.Screen, e view.Entry) error {
	details, err := m.Ops.Threads.Details(ctx, e.Head, nil)
	if err == nil {
		render.ShowEvidence(screen, details)
	}
	return err
}

func (m *model) writeDetails(ctx context.Context, screen *terminal.Screen, e view.Entry) error {
	var text strings.Builder
	defer func() { screen.Println(strings.TrimSuffix(text.String(), "\n")) }()
	if e.Task != nil {
		if err := render.WriteTask(&text, e.Plan.PlanSummary, *e.Task, m.Commands(e.Plan.ID, true)); err != nil || e.Head.State.ID == "" {
			return err
		}
		text.WriteString("\n")
	}
	details, err := m.Ops.Threads.Details(ctx, e.Head, nil)
	if err != nil {
		return err
	}
	return render.WriteThread(&text, details, e.Activity, m.Commands(e.Head.State.ID, false).Resume)
}

func (m *model) writeBudget(_ context.Context, screen *terminal.Screen, e view.Entry) error {
	render.ShowBudget(screen, e)
	return nil
}

func (m *model) writeBoard(_ context.Context, screen *terminal.Screen, e view.Entry) error {
	render.ShowBoard(screen, e, m.Commands(e.ID, true))
	return nil
}

func (m *model) writeQueue(_ context.Context, screen *terminal.Screen, e view.Entry) error {
	render.ShowQueue(screen, e.Plan)
	return nil
}
