package attach

import (
	"context"
	"slices"

	"github.com/rota-agents/rota/internal/base/grace"
	"github.com/rota-agents/rota/internal/base/terminal"
	"github.com/rota-agents/rota/internal/view/advice"
)

// An action is something that the user has asked for, and that takes the bus.
type action struct {
	// do returns what to tell the user if it succeeds.
	do func(context.Context) (string, error)
	// failed, if set, is called in Bubble Tea's goroutine.
	failed func()
}

// actions are carried out one at a time, so that two messages arrive in the order in which they were written.
type actions struct {
	// unshown has those whose outcome the view has yet to show, the oldest first.
	unshown []*outcome
}

type outcome struct {
	// done is closed once text is set.
	done chan struct{}
	text string
}

// act carries an action out, even if the view is closed meanwhile.
func (m *model) act(a action) {
	result := &outcome{done: make(chan struct{})}
	earlier := slices.Clone(m.actions.unshown)
	m.actions.unshown = append(m.actions.unshown, result)
	m.tell(terminal.Faint, "…")
	m.work.Go(func() {
		for _, other := range earlier {
			<-other.done
		}
		ctx, cancel := grace.After(m.life)
		defer cancel()
		text, err := a.do(ctx)
		style := terminal.Style("")
		if err != nil {
			text = advice.CommandLine(err)
			style = terminal.Red
		}
		result.text = text
		close(result.done)
		m.send(m.life, func() {
			m.actions.unshown = slices.DeleteFunc(m.actions.unshown, func(o *outcome) bool { return o == result })
			m.tell(style, text)
			if err != nil && a.failed != nil {
				a.failed()
			}
		})
	})
}

// tellUnshown is for when the view is closed, and all actions are over.
func (a *actions) tellUnshown(tell func(string)) {
	for _, result := range a.unshown {
		tell(result.text)
	}
}
