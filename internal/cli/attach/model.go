package attach

import (
	"context"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

// A change is how another goroutine hands over its result. Bubble Tea's goroutine calls it.
type change func()

type model struct {
	Options
	// life ends when the view is closed, and work has every goroutine that the view has started.
	life    context.Context
	work    *sync.WaitGroup
	changes chan change
	watcher *ops.Watcher

	ruler         ruler
	width, height int
	frame         frame

	listing view.Listing
	list    list
	// zoomed hides the list.
	zoomed bool
	// tab is the name of the one that the user chose last.
	tab     string
	page    page
	stream  stream
	request shownRequest
	actions actions
	notice  notice
	// At most one of input, question and help is set, and that one gets the keys.
	input    *input
	question *question
	help     *pager
	// drafts has the messages that were begun and not sent, by entry. sent is the history of the others.
	drafts map[string]string
	sent   []string

	leaving bool
	// failure is why the view has closed itself.
	failure error
}

// changeBacklog is how many changes may wait before those who send them have to.
const changeBacklog = 1024

func newModel(life context.Context, options Options, work *sync.WaitGroup) *model {
	return &model{
		Options: options, life: life, work: work, changes: make(chan change, changeBacklog), watcher: options.Ops.Follower.Watcher(),
		ruler: ruler{method: ansi.WcWidth}, list: list{unfolded: map[string]bool{}}, drafts: map[string]string{},
		request: shownRequest{answered: map[string]bool{}},
	}
}

func (m *model) Init() tea.Cmd {
	m.work.Go(m.watch)
	m.work.Go(m.relayWarnings)
	return m.awaitChanges
}

func (m *model) watch() {
	m.watcher.Open(m.Select.State.Root)
	err := m.watcher.Run(m.life, func(listing view.Listing) {
		m.send(m.life, func() { m.takeListing(listing) })
	})
	m.send(m.life, func() {
		m.failure = err
		m.leaving = true
	})
}

func (m *model) relayWarnings() {
	for {
		select {
		case warning := <-m.Warnings:
			m.send(m.life, func() { m.tell(alarm, warning) })
		case <-m.life.Done():
			return
		}
	}
}

// send hands over a change, which is dropped if ctx has ended by the time that its turn comes.
func (m *model) send(ctx context.Context, apply change) {
	unlessEnded := func() {
		if ctx.Err() == nil {
			apply()
		}
	}
	select {
	case m.changes <- unlessEnded:
	case <-ctx.Done():
	}
}

// after hands over a change once some time has passed.
func (m *model) after(delay time.Duration, apply change) {
	time.AfterFunc(delay, func() { m.send(m.life, apply) })
}

// awaitChanges takes all that are there, so that a burst is drawn once.
func (m *model) awaitChanges() tea.Msg {
	select {
	case first := <-m.changes:
		all := []change{first}
		for range len(m.changes) {
			all = append(all, <-m.changes)
		}
		return all
	case <-m.life.Done():
		return nil
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case []change:
		for _, apply := range msg {
			apply()
		}
		next = m.awaitChanges
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.ModeReportMsg:
		// On this answer the renderer begins to measure whole characters, and the layout must agree with it.
		isSupported := msg.Value == ansi.ModeReset || msg.Value == ansi.ModeSet || msg.Value == ansi.ModePermanentlySet
		if msg.Mode == ansi.ModeUnicodeCore && isSupported {
			m.ruler.method = ansi.GraphemeWidth
		}
	case tea.KeyPressMsg:
		if msg.String() == "ctrl+z" {
			return m, tea.Suspend
		}
		m.press(msg)
	case tea.PasteMsg:
		if m.input != nil {
			m.edit(msg)
		}
	}
	if m.leaving {
		return m, tea.Quit
	}
	m.reconcile()
	return m, next
}

// reconcile brings all that follows from the selection, the listing and the window's size up to date.
func (m *model) reconcile() {
	m.followSelected()
	m.loadPage()
	m.chooseRequest()
	m.layOut()
	m.armRequest()
	m.loadEarlierTurns()
}

func (m *model) takeListing(listing view.Listing) {
	wasEmpty := len(m.listing.Entries) == 0
	seqBefore := m.list.selected().Head.Seq
	m.listing = listing
	m.list.take(listing.Entries)
	if wasEmpty {
		m.list.begin(m.Select.State.ID)
	}
	// The diff takes a look at every file, so it is not read again for what happens in other threads.
	_, shown := m.shownTab()
	m.page.stale = m.page.stale || !shown.isCode || m.list.selected().Head.Seq != seqBefore
}

// A notice is what the view last had to say. The next key takes it away.
type notice struct {
	style terminal.Style
	text  string
}

func (m *model) tell(style terminal.Style, text string) {
	m.notice = notice{style: style, text: text}
}
