package web

import (
	"context"
	"net/http"
	"time"

	"github.com/rota-agents/rota/internal/domain/names"
	"github.com/rota-agents/rota/internal/ops"
	"github.com/rota-agents/rota/internal/view"
	"github.com/rota-agents/rota/internal/view/advice"
)

func (c *console) addInboxTo(routes *router) {
	routes.alias("GET /inbox", showing(c, "inbox", "Inbox", c.inbox))
	routes.add("GET /api/needs", reading(c.needs))
	routes.add("POST /api/needs/{id}/aside", steering(c.putAside))
	routes.add("POST /api/threads/{id}/continue", c.ifNeeded(steering(c.carryOn)))
	routes.add("POST /api/plans/{id}/merge", c.ifNeeded(steering(c.mergePlan)))
	routes.add("GET /api/requests", reading(c.requests))
	routes.add("POST /api/requests/{id}", changing(c.answer))
	routes.add("POST /api/allowed/remove", changing(c.disallow))
}

func (c *console) needs(r *http.Request) (view.Needs, error) { return c.listNeeds(r.Context()) }

// listNeeds also brings the count up to date.
func (c *console) listNeeds(ctx context.Context) (view.Needs, error) {
	began := time.Now()
	needs, err := c.Status.Needs(ctx)
	if err == nil {
		c.tally.note(needs.Open, began)
	}
	return needs, err
}

const cardsShown = 100

type inboxPage struct {
	view.Needs
	// More counts the open needs that have no card yet.
	More    int
	Allowed []string
	// Problem says why the list may lack something.
	Problem string
}

func (c *console) inbox(r *http.Request) (page inboxPage, err error) {
	// An agent that waits can be answered although something else cannot be read.
	if page.Needs, err = c.needs(r); err != nil {
		page.Problem = c.App.Redact(advice.Console(err))
	}
	page.More = max(0, len(page.Open)-cardsShown)
	page.Open = page.Open[:len(page.Open)-page.More]
	page.Allowed, err = c.Approvals.Always.All()
	return page, err
}

type asideForm struct {
	Back bool `json:"back"`
}

func (c *console) putAside(ctx context.Context, key string, f asideForm) (okForm, error) {
	return okForm{true}, c.Status.PutAside(ctx, ops.AsideRequest{Key: key, Back: f.Back})
}

// ifNeeded lets a request name the need that it is to deal with. It then acts only if that is as its card showed it, and only once.
func (c *console) ifNeeded(act handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		key := r.URL.Query().Get("need")
		if key == "" {
			return act(w, r)
		}
		if _, isTaken := c.dealtWith.LoadOrStore(key, true); isTaken {
			return refuse(http.StatusConflict, "that is being dealt with already, so nothing more was done")
		}
		defer c.dealtWith.Delete(key)
		if _, err := c.Status.Need(r.Context(), key); err != nil {
			return err
		}
		return act(w, r)
	}
}

func (c *console) mergePlan(ctx context.Context, plan string, _ struct{}) (view.Plan, error) {
	return c.Plans.Merge(ctx, ops.PlanRequest{Plan: plan, As: names.User})
}
