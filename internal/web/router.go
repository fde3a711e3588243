package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// A handler either replies or returns an error, which becomes the reply.
type handler func(http.ResponseWriter, *http.Request) error

// A router is an [http.ServeMux] that knows its routes, and whose errors are all JSON.
type router struct {
	mux      http.ServeMux
	patterns []string
}

func (t *router) add(pattern string, h handler) {
	t.patterns = append(t.patterns, pattern)
	t.alias(pattern, h)
}

// alias adds a route that is not listed.
func (t *router) alias(pattern string, h handler) {
	t.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			replyErrorTo(w, r, err)
		}
	})
}

func (t *router) names() []string {
	names := slices.Clone(t.patterns)
	for i, pattern := range names {
		names[i] = strings.NewReplacer("{$}", "", "...}", "}").Replace(pattern)
	}
	return names
}

func (t *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := t.mux.Handler(r); pattern == "" {
		w = &jsonErrors{ResponseWriter: w, hint: ": GET / lists the routes"}
	}
	t.mux.ServeHTTP(w, r)
}

// jsonErrors rewrites what a library says with [http.Error].
type jsonErrors struct {
	http.ResponseWriter
	hint string
}

func (w *jsonErrors) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		w.Header().Set("Content-Type", jsonType)
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *jsonErrors) Write(text []byte) (int, error) {
	return len(text), json.NewEncoder(w.ResponseWriter).Encode(errorForm{strings.TrimSpace(string(text)) + w.hint})
}

// Unwrap lets a WebSocket take over the connection.
func (w *jsonErrors) Unwrap() http.ResponseWriter { return w.ResponseWriter }
