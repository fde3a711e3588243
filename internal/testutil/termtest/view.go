package termtest

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// patience is long, since it is spent only by a test that fails.
const patience = time.Minute

// A View is a terminal at one moment. Its lines have no styles, and no spaces at their ends.
type View struct {
	// Screen is the window, without the empty rows at its bottom.
	Screen string
	// All is the scrollback and then the window.
	All string
	// Written is every byte that programs have written.
	Written string
	// Column and Row are the cursor's place in the window, from zero.
	Column, Row int

	CursorHidden, AltScreen, MarksPastes bool
}

// CursorLine returns the row of the window in which the cursor is.
func (v View) CursorLine() string {
	rows := strings.Split(v.Screen, "\n")
	if v.Row >= len(rows) {
		return ""
	}
	return rows[v.Row]
}

// View returns what the terminal shows now.
func (tt *Terminal) View() View {
	view, _ := tt.look()
	return view
}

func (tt *Terminal) look() (View, <-chan struct{}) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	var scrolled []string
	for _, line := range tt.emulator.Scrollback().Lines() {
		scrolled = append(scrolled, line.String())
	}
	window := strings.Split(tt.emulator.String(), "\n")
	cursor := tt.emulator.CursorPosition()
	return View{
		Screen:       joinTrimmed(window),
		All:          joinTrimmed(append(scrolled, window...)),
		Written:      tt.written.String(),
		Column:       cursor.X,
		Row:          cursor.Y,
		CursorHidden: tt.emulator.CursorHidden(),
		AltScreen:    tt.emulator.IsAltScreen(),
		MarksPastes:  tt.modes[ansi.ModeBracketedPaste],
	}, tt.changed
}

func joinTrimmed(rows []string) string {
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return strings.TrimRight(text.String(), "\n")
}

// Until waits for a view that meets a condition, and returns it. If none comes, the test fails.
func (tt *Terminal) Until(what string, met func(View) bool) View {
	tt.t.Helper()
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for {
		view, changed := tt.look()
		if met(view) {
			return view
		}
		select {
		case <-changed:
		case <-deadline.C:
			tt.t.Fatalf("gave up waiting until %s. The terminal shows:\n%s", what, view.All)
		}
	}
}

// Wait waits until the scrollback and the window show all of the texts, in this order.
func (tt *Terminal) Wait(texts ...string) View {
	tt.t.Helper()
	return tt.Until(fmt.Sprintf("the terminal shows %q", texts), func(v View) bool { return InOrder(v.All, texts...) })
}

// WaitGone waits until the window no longer shows a text.
func (tt *Terminal) WaitGone(text string) View {
	tt.t.Helper()
	return tt.Until(fmt.Sprintf("%q is gone", text), func(v View) bool { return !strings.Contains(v.Screen, text) })
}

// Settle waits until all that programs have written so far is shown. It is for after a program's end.
func (tt *Terminal) Settle() View {
	tt.t.Helper()
	// A terminal shows nothing for this sequence, which resets a style that nothing uses.
	const mark = "\x1b[55m"
	before := strings.Count(tt.View().Written, mark)
	_, err := tt.TTY.WriteString(mark)
	tt.must(err)
	view := tt.Until("the output has arrived", func(v View) bool { return strings.Count(v.Written, mark) > before })
	view.Written = strings.ReplaceAll(view.Written, mark, "")
	return view
}

// CheckHandedBack fails the test unless the terminal is as a shell needs it, with no input left over.
func (tt *Terminal) CheckHandedBack() {
	tt.t.Helper()
	view := tt.Settle()
	if !tt.IsRestored() {
		tt.t.Error("the terminal's mode was not restored")
	}
	if view.CursorHidden || view.AltScreen || view.MarksPastes {
		tt.t.Errorf("cursor hidden: %v, alternate screen: %v, pastes marked: %v", view.CursorHidden, view.AltScreen, view.MarksPastes)
	}
	if unread := tt.Unread(); unread != "" {
		tt.t.Errorf("the shell would read %q", unread)
	}
}

// InOrder reports whether text holds each of the parts, after the one before it.
func InOrder(text string, parts ...string) bool {
	for _, part := range parts {
		_, rest, found := strings.Cut(text, part)
		if !found {
			return false
		}
		text = rest
	}
	return true
}
