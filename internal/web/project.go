package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/workspace/claims"
)

func (c *console) offering(r *http.Request) (view.AvailableAgents, error) {
	return c.Console.AvailableAgents(r.Context())
}

type agentList struct {
	Agents   []view.Presence `json:"agents"`
	Failures []view.Failure  `json:"failures"`
	Claims   claims.List     `json:"claims"`
}

func (c *console) agents(r *http.Request) (agentList, error) {
	present, presenceErr := c.Status.Presence(r.Context())
	failures, failuresErr := c.Status.Failures(r.Context())
	claimed, claimsErr := c.Claims.List(r.Context())
	return agentList{Agents: present, Failures: failures, Claims: append(claims.List{}, claimed...)}, cmp.Or(presenceErr, failuresErr, claimsErr)
}

type sessionList struct {
	Sessions []view.Session `json:"sessions"`
}

func (c *console) sessions(r *http.Request) (sessionList, error) {
	all, err := c.Sessions.List(r.Context())
	return sessionList{formsOf(all, view.SessionOf)}, err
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
	// Earlier counts the steps before those shown.
	Earlier int
}

func (c *console) transcriptPage(r *http.Request) (transcriptPage, error) {
	session, sessionErr := c.session(r)
	through, throughErr := number(r, "through")
	end := min(cmp.Or(int(through), len(session.Steps)), len(session.Steps))
	start := max(0, end-stepsShown)
	shown := session.Steps[start:end]
	session.Steps = nil
	for i, step := range shown {
		if step.Type != "reply" || i == 0 || strings.TrimSpace(shown[i-1].Text) != step.Text {
			session.Steps = append(session.Steps, step)
		}
	}
	return transcriptPage{Session: session, Earlier: start}, cmp.Or(sessionErr, throughErr)
}

type projectList struct {
	Projects []view.Sharer `json:"projects"`
}

func (c *console) projects(r *http.Request) (list projectList, err error) {
	list.Projects, err = c.Status.Sharers(r.Context())
	return list, err
}
