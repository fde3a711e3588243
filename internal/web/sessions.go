package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
)

func (c *console) addSessionsTo(routes *router) {
	routes.alias("GET /sessions", showing(c, "sessions", "Sessions", c.sessions))
	routes.alias("GET /sessions/{id}", showing(c, "session", "Session", c.transcriptPage))
	routes.add("GET /api/sessions", reading(c.sessions))
	routes.add("GET /api/sessions/{id}", reading(c.session))
}

type sessionList struct {
	Sessions []view.Session `json:"sessions"`
	Query    string         `json:"-"`
}

func (c *console) sessions(r *http.Request) (list sessionList, err error) {
	list.Query = strings.TrimSpace(r.URL.Query().Get("q"))
	list.Sessions, err = c.Sessions.Search(r.Context(), list.Query)
	return list, err
}

func (c *console) session(r *http.Request) (view.Session, error) {
	stored, err := c.Sessions.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return view.Session{}, err
	}
	return c.Sessions.Transcript(r.Context(), stored)
}

const stepsShown = 200

type transcriptPage struct {
	view.Session
	Query string
	// The page has the steps after Earlier, up to Through, of Total. Later is the Through of the next page.
	Earlier, Through, Later, Total int
	// System is the system prompt that was in force when the page's first step was taken.
	System *view.Step
}

// First is the number of the page's first step.
func (p transcriptPage) First() int { return p.Earlier + 1 }

func (c *console) transcriptPage(r *http.Request) (transcriptPage, error) {
	session, sessionErr := c.session(r)
	through, throughErr := number(r, "through")
	return pageOfSteps(session, r.URL.Query().Get("q"), int(through)), cmp.Or(sessionErr, throughErr)
}

// pageOfSteps has the steps that fit a query, up to one that is counted from 1. Zero stands for the last.
func pageOfSteps(session view.Session, query string, through int) transcriptPage {
	page := transcriptPage{Session: session, Query: strings.TrimSpace(query)}
	steps := ops.StepsWith(withoutEchoes(session.Steps), page.Query)
	page.Total = len(steps)
	page.Through = min(cmp.Or(through, page.Total), page.Total)
	page.Earlier = max(0, page.Through-stepsShown)
	page.Later = min(page.Through+stepsShown, page.Total)
	page.Steps = steps[page.Earlier:page.Through]
	for _, step := range steps[:page.Earlier] {
		if step.Role == "system" {
			page.System = &step
		}
	}
	return page
}

// withoutEchoes leaves out each reply that only repeats the message before it.
func withoutEchoes(steps []view.Step) (kept []view.Step) {
	for i, step := range steps {
		if step.Type != "reply" || i == 0 || steps[i-1].Role == "user" || strings.TrimSpace(steps[i-1].Text) != step.Text {
			kept = append(kept, step)
		}
	}
	return kept
}
