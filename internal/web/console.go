package web

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/rota-agents/rota/bus"
	"github.com/rota-agents/rota/internal/app"
	"github.com/rota-agents/rota/internal/ops"
)

// A Project is what the console shows and steers.
type Project struct {
	App *app.App
	*app.Connection
	Console ops.Console
}

// A console is the pages, and the API for what they do. It acts as the user.
type console struct {
	*Project
	tabs  *tabs
	tally tally
	// dealtWith has the keys of the needs that a request is dealing with.
	dealtWith sync.Map
}

func (c *console) addTo(routes *router) {
	routes.alias("GET /new", showing(c, "new", "New thread", c.offering))
	routes.alias("GET /threads/{id}", c.threadPage)
	routes.alias("GET /threads/{id}/turns", part("turns", c.earlierTurns))
	routes.alias("GET /threads/{id}/calls", part("calls", c.calls))
	routes.alias("GET /threads/{id}/diff", part("patch", c.diff))
	routes.alias("GET /threads/{id}/timeline", c.timelinePage)
	notebook{console: c, writeUps: &writeUps{}}.addTo(routes)

	c.addChangesTo(routes)

	routes.add("GET /api/threads", reading(c.listThreads))
	routes.add("POST /api/threads", changing(c.start))
	routes.add("GET /api/threads/{id}", reading(c.thread))
	routes.add("GET /api/threads/{id}/calls", reading(c.calls))
	routes.add("GET /api/threads/{id}/diff", reading(c.diff))
	routes.add("POST /api/threads/{id}/post", c.ifNeeded(steering(c.post)))
	routes.add("POST /api/threads/{id}/pause", steering(c.pause))
	routes.add("POST /api/threads/{id}/resume", steering(c.resume))
	routes.add("POST /api/threads/{id}/try", steering(c.tryNow))
	routes.add("POST /api/threads/{id}/stop", steering(c.stop))
	routes.add("POST /api/threads/{id}/resolve", steering(c.resolve))
	routes.add("POST /api/threads/{id}/fork", steering(c.fork))
	routes.add("POST /api/threads/{id}/undo", steering(c.undo))
	routes.add("POST /api/threads/{id}/merge", c.ifNeeded(steering(c.merge)))
	routes.add("POST /api/threads/{id}/discard", c.ifNeeded(steering(c.discard)))
	routes.add("POST /api/threads/{id}/tick", steering(c.tick))
	routes.add("POST /api/threads/{id}/read", steering(c.markRead))
	c.addPlanRoutes(routes)
	routes.add("GET /api/offering", reading(c.offering))
	c.addInboxTo(routes)
	c.addSessionsTo(routes)
	c.addProjectTo(routes)
	routes.add("GET /api/events", c.serveEvents)
	routes.add("GET /healthz", c.health)
	routes.add("GET /metrics", c.metrics)
}

func reading[Out any](read func(*http.Request) (Out, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		out, err := read(r)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, out)
	}
}

func answering[In, Out any](act func(*http.Request, In) (Out, error)) handler {
	return reading(func(r *http.Request) (none Out, err error) {
		var in In
		if err := readJSON(r, &in); err != nil {
			return none, err
		}
		return act(r, in)
	})
}

func changing[In, Out any](act func(*http.Request, In) (Out, error)) handler {
	return finishing(answering(act))
}

// number reads a query's parameter, which is zero if it is not there.
func number(r *http.Request, name string) (uint64, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.ParseUint(text, 10, 53)
	if text != "" && err != nil {
		return 0, bus.ErrInvalid.With("%s must be a whole number, not %.40q", name, text)
	}
	return n, nil
}
