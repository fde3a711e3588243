package web

import (
	"cmp"
	"net/http"
	"net/url"
)

type threadsPage struct {
	threadList
	Query    url.Values
	Projects []string
	Filtered bool
}

func (c *console) threadsPage(w http.ResponseWriter, r *http.Request) error {
	return c.show(w, r, "threads", func() (string, any, error) {
		query := r.URL.Query()
		// A plan's tasks are on its own page, and there may be hundreds. A search still finds them.
		list, listErr := c.findThreads(r, query.Get("tasks")+query.Get("q") != "")
		offering, offeringErr := c.Console.AvailableAgents(r.Context())
		return "Threads", threadsPage{
			threadList: list,
			Query:      query,
			Projects:   offering.Projects,
			Filtered:   query.Get("q")+query.Get("status")+query.Get("project") != "",
		}, cmp.Or(listErr, offeringErr)
	})
}

// part makes a route for a piece that a page loads later.
func part[Data any](name string, read func(*http.Request) (Data, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		data, err := read(r)
		if err != nil {
			return err
		}
		return render(w, http.StatusOK, name, data)
	}
}
