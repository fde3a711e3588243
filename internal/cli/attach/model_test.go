package attach

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/rota-agents/rota/internal/plans"
	"github.com/rota-agents/rota/internal/tools/asks"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/threads"
)

// closedModel has no operations. Its view is closed, so it reads nothing, and keys only change what it holds.
func closedModel(entries []view.Entry) *model {
	life, end := context.WithCancel(context.Background())
	end()
	m := newModel(life, Options{Project: "shop"}, &sync.WaitGroup{})
	m.takeListing(view.Listing{Entries: entries, IsKnown: true})
	m.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return m
}

func planOf(tasks int, requests ...string) []view.Entry {
	plan := &view.ListedPlan{Plan: view.Plan{PlanSummary: view.PlanSummary{ID: "p", Title: "A plan 世界", Status: view.PlanRunning}}}
	entries := []view.Entry{view.PlanEntry(plan, threads.Record{State: threads.State{ID: "p", Plan: true, Status: threads.Open}})}
	for n := range tasks {
		task := view.TaskEntry(plan, &view.Task{ID: fmt.Sprint("T", n), Title: strings.Repeat("世界 ", 30), Status: plans.Waiting}, view.Entry{})
		task.Depth = 1
		entries = append(entries, task)
	}
	for _, id := range requests {
		entries[0].Requests = append(entries[0].Requests, view.Request{Request: asks.Request{ID: id, Kind: asks.Approval, Preview: strings.Repeat("a line\n", 30)}})
	}
	return entries
}

func (m *model) typed(keys string) {
	for _, key := range keys {
		m.Update(tea.KeyPressMsg{Code: key, Text: string(key)})
	}
}

func (m *model) listed(entries []view.Entry) {
	m.Update([]change{func() { m.takeListing(view.Listing{Entries: entries}) }})
}

func TestEveryFrameFillsItsWindowExactly(t *testing.T) {
	for _, keys := range []string{"", "?", "s", "ji世界", "/zzz"} {
		m := closedModel(planOf(30, "first"))
		m.typed(keys)
		for _, width := range []int{1, 2, 7, 19, 33, 80, wideWindow} {
			for _, height := range []int{1, 2, 3, 4, 6, 9, 24} {
				m.Update(tea.WindowSizeMsg{Width: width, Height: height})
				rows := strings.Split(m.View().Content, "\n")
				for _, row := range rows {
					if len(rows) != height || m.ruler.width(row) != width {
						t.Fatalf("after %q at %dx%d:\n%s", keys, width, height, strings.Join(rows, "\n"))
					}
				}
			}
		}
	}
}

func TestAKeyActsOnlyOnARequestThatCouldBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := closedModel(planOf(1, "first"))
		// n opens the line for a reason, which shows that the key was taken.
		takes := func(when string, want bool) {
			t.Helper()
			m.typed("n")
			if got := m.input != nil; got != want {
				t.Fatalf("%s, the key was taken: %v", when, got)
			}
			m.Update(tea.KeyPressMsg{Code: tea.KeyEscape})
		}
		for range 5 {
			takes("while the key is held", false)
			time.Sleep(readingTime / 2)
		}
		time.Sleep(readingTime)
		m.listed(planOf(1, "older", "first"))
		if m.request.ID != "first" {
			t.Fatalf("%s has taken the place of the shown request", m.request.ID)
		}
		takes("after the reading time", true)

		for name, interfere := range map[string]func(){
			"just after the next request is shown": func() { m.typed("]") },
			"just after the help":                  func() { m.typed("?x") },
			"in a message that has no line":        func() { m.typed("i") },
			"after a key that means nothing":       func() { m.typed("e") },
			"just after a question":                func() { m.typed("sx") },
			"just after it was selected again":     func() { m.typed("jk") },
			"just after it has replaced another": func() {
				m.request.answered[m.request.ID] = true
				m.listed(planOf(1, "newer"))
			},
		} {
			m.listed(planOf(1, "older", "first", "newer", "newest"))
			time.Sleep(readingTime)
			interfere()
			takes(name, false)
			clear(m.request.answered)
		}
		m.Update(tea.WindowSizeMsg{Width: 80, Height: 4})
		time.Sleep(readingTime)
		takes("in a window that is too small", false)
	})
}

func BenchmarkAKeyInAPlanOf500Tasks(b *testing.B) {
	m := closedModel(planOf(500))
	for b.Loop() {
		m.typed("j")
		m.View()
	}
}
